//! Which kinds of request a client takes.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::InputKind;
use crate::server::message::Params;
use crate::server::revision::Revision;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::server) struct Capabilities {
    form: bool,
    sampling: bool,
    roots: bool,
}

impl Capabilities {
    /// What is malformed counts as not declared.
    pub(in crate::server) fn read(declared: Option<&RawValue>, revision: Revision) -> Self {
        #[derive(Default, Deserialize)]
        struct Declared<'a> {
            #[serde(borrow)]
            elicitation: Option<&'a RawValue>,
            #[serde(borrow)]
            sampling: Option<&'a RawValue>,
            #[serde(borrow)]
            roots: Option<&'a RawValue>,
        }
        #[derive(Deserialize)]
        struct Modes {
            form: Option<IgnoredAny>,
            url: Option<IgnoredAny>,
        }
        let is_object = |raw: Option<&RawValue>| raw.is_some_and(|raw| raw.get().starts_with('{'));
        let declared: Declared = Params(declared).read("capabilities").unwrap_or_default();
        // A client that names no mode takes forms.
        let has_form = |Modes { form, url }| form.is_some() || url.is_none();
        Self {
            form: revision.has_elicitation()
                && is_object(declared.elicitation)
                && Params(declared.elicitation).read("elicitation").is_ok_and(has_form),
            sampling: is_object(declared.sampling),
            roots: is_object(declared.roots),
        }
    }

    pub(super) fn take(self, kind: InputKind) -> bool {
        match kind {
            InputKind::Form => self.form,
            InputKind::Sampling => self.sampling,
            InputKind::Roots => self.roots,
        }
    }

    pub(in crate::server) fn take_any(self) -> bool {
        self != Self::default()
    }
}
