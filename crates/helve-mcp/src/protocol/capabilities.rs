//! What each side declares that it can do.

use helve_core::__private::ContentCapabilities;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{InputKind, Params, Revision};

/// Which kinds of request a client takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ClientCapabilities {
    form: bool,
    sampling: bool,
    roots: bool,
}

impl ClientCapabilities {
    /// What is malformed counts as not declared.
    pub(crate) fn read(declared: Option<&RawValue>, revision: Revision) -> Self {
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

    pub(crate) fn take(self, kind: InputKind) -> bool {
        match kind {
            InputKind::Form => self.form,
            InputKind::Sampling => self.sampling,
            InputKind::Roots => self.roots,
        }
    }

    pub(crate) fn take_any(self) -> bool {
        self != Self::default()
    }
}

/// What a server offers beside tools and logs, which it always has.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ServerCapabilities {
    pub(crate) tools_change: bool,
    pub(crate) content: ContentCapabilities,
}

impl ServerCapabilities {
    pub(crate) fn to_json(self) -> Value {
        let flags = |flags: &[(&str, bool)]| -> Value {
            flags.iter().filter(|(_, is_set)| *is_set).copied().collect()
        };
        let resources =
            [("subscribe", self.content.subscribe), ("listChanged", self.content.resources_change)];
        let all = [
            ("logging", true, json!({})),
            ("completions", self.content.completions, json!({})),
            ("prompts", self.content.prompts, json!({})),
            ("resources", self.content.resources, flags(&resources)),
            ("tools", true, flags(&[("listChanged", self.tools_change)])),
        ];
        all.into_iter().filter(|(_, has, _)| *has).map(|(name, _, value)| (name, value)).collect()
    }
}
