//! The ids of requests.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// A request id or a progress token: a string or a number, held as JSON text so that it goes back as it came.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Id(Arc<str>);

impl Id {
    pub(crate) fn new(raw: &RawValue) -> Option<Self> {
        let json = raw.get();
        match json.as_bytes().first()? {
            // One spelling for each string, so that a cancellation finds its request.
            b'"' if json.contains('\\') => {
                Some(Self(serde_json::to_string(&string(raw)?).ok()?.into()))
            }
            b'"' | b'-' | b'0'..=b'9' => Some(Self(json.into())),
            _ => None,
        }
    }

    /// The id of the server's own request `number`.
    pub(crate) fn own(number: u64) -> Self {
        Self(format!(r#""helve-{number}""#).into())
    }

    pub(crate) fn as_json(&self) -> &str {
        &self.0
    }
}

impl From<serde_json::Value> for Id {
    fn from(id: serde_json::Value) -> Self {
        Self(id.to_string().into())
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(&self.0)
            .map_err(serde::ser::Error::custom)?
            .serialize(serializer)
    }
}

/// The value as a string, if it is one; borrowed unless it has escapes.
pub(crate) fn string(raw: &RawValue) -> Option<Cow<'_, str>> {
    let inner = raw.get().strip_prefix('"')?.strip_suffix('"')?;
    if inner.contains('\\') {
        serde_json::from_str(raw.get()).ok().map(Cow::Owned)
    } else {
        Some(inner.into())
    }
}
