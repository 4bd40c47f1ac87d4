//! W3C trace context, as it crosses from one process to another.

use std::borrow::Cow;

use crate::govern::credential::is_credential;

/// A `traceparent` of version 00. Later versions may add to its end.
const PARENT_BYTES: usize = 55;
/// What W3C asks everybody to pass on, of `tracestate` and of `baggage`.
const STATE_BYTES: usize = 512;
const BAGGAGE_BYTES: usize = 8_192;

/// A place in a trace. Each part is short printable ASCII, so it is safe in a header or a variable.
#[derive(Clone, Debug)]
pub struct TraceContext {
    parent: String,
    state: Option<String>,
    baggage: Option<String>,
}

impl TraceContext {
    /// Its variables, in a process's environment.
    pub const VARIABLES: [&str; 3] = ["TRACEPARENT", "TRACESTATE", "BAGGAGE"];

    /// Reads the parts that `get` gives by name. One that is malformed or too long is left out, as
    /// is a member of the baggage that looks like a credential.
    pub fn read<'a>(get: impl Fn(&'static str) -> Option<Cow<'a, str>>) -> Option<Self> {
        let part = |name, most: usize| {
            let is_printable = |text: &str| text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
            get(name).filter(|text| !text.is_empty() && text.len() <= most && is_printable(text))
        };
        let parent = part("traceparent", STATE_BYTES)?.trim().to_owned();
        is_parent(&parent).then(|| Self {
            parent,
            state: part("tracestate", STATE_BYTES).map(Cow::into_owned),
            baggage: part("baggage", BAGGAGE_BYTES).and_then(|baggage| harmless(&baggage)),
        })
    }

    /// The context that this process was started in.
    pub fn from_environment() -> Option<Self> {
        Self::read(|name| std::env::var(name.to_ascii_uppercase()).ok().map(Cow::Owned))
    }

    /// 32 hexadecimal digits.
    pub fn trace_id(&self) -> &str {
        &self.parent[3..35]
    }

    /// `traceparent` and `tracestate`. APIs and programs get no baggage, which may be private.
    pub fn headers(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let state = self.state.as_deref().map(|state| ("tracestate", state));
        std::iter::once(("traceparent", &*self.parent)).chain(state)
    }

    /// Those, and `baggage`.
    pub fn parts(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.headers().chain(self.baggage.as_deref().map(|baggage| ("baggage", baggage)))
    }
}

fn is_parent(text: &str) -> bool {
    let is_hex = |part: &str, digits| {
        part.len() == digits && part.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    };
    let is_id = |part, digits| is_hex(part, digits) && part.bytes().any(|byte| byte != b'0');
    let [version, trace, span, flags, ..] = text.split('-').collect::<Vec<_>>()[..] else {
        return false;
    };
    is_hex(version, 2)
        && version != "ff"
        && (version != "00" || text.len() == PARENT_BYTES)
        && is_id(trace, 32)
        && is_id(span, 16)
        && is_hex(flags, 2)
}

fn harmless(baggage: &str) -> Option<String> {
    let is_harmless = |member: &&str| {
        member.split_once('=').is_some_and(|(name, value)| !is_credential(name.trim(), value))
    };
    let members: Vec<_> = baggage.split(',').filter(is_harmless).collect();
    (!members.is_empty()).then(|| members.join(","))
}
