//! What each side declares that it can do.

use helve_core::__private::ContentCapabilities;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::{InputKind, Params, Revision, meta};

/// Which kinds of request a client takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ClientCapabilities {
    form: bool,
    url: bool,
    sampling: bool,
    sampling_tools: bool,
    sampling_context: bool,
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
        #[derive(Default, Deserialize)]
        struct Sampling {
            tools: Option<IgnoredAny>,
            context: Option<IgnoredAny>,
        }
        let is_object = |raw: Option<&RawValue>| raw.is_some_and(|raw| raw.get().starts_with('{'));
        let declared: Declared = Params(declared).read("capabilities").unwrap_or_default();
        let modes = Some(declared.elicitation)
            .filter(|raw| revision.has_elicitation() && is_object(*raw))
            .and_then(|raw| Params(raw).read::<Modes>("elicitation").ok());
        let sampling: Sampling = Params(declared.sampling).read("sampling").unwrap_or_default();
        Self {
            // A client that names no mode takes forms.
            form: modes.as_ref().is_some_and(|modes| modes.form.is_some() || modes.url.is_none()),
            url: modes.is_some_and(|modes| modes.url.is_some()),
            sampling: is_object(declared.sampling),
            sampling_tools: sampling.tools.is_some(),
            sampling_context: sampling.context.is_some(),
            roots: is_object(declared.roots),
        }
    }

    pub(crate) fn of(kinds: impl IntoIterator<Item = InputKind>) -> Self {
        kinds.into_iter().fold(Self::default(), |all, kind| all.with(kind, true))
    }

    pub(crate) fn with(mut self, kind: InputKind, is_taken: bool) -> Self {
        *self.flag(kind) = is_taken;
        self
    }

    pub(crate) fn take(mut self, kind: InputKind) -> bool {
        *self.flag(kind)
    }

    fn flag(&mut self, kind: InputKind) -> &mut bool {
        match kind {
            InputKind::Form => &mut self.form,
            InputKind::Url => &mut self.url,
            InputKind::Sampling => &mut self.sampling,
            InputKind::Roots => &mut self.roots,
        }
    }

    /// The members of a client's capabilities that declare these.
    pub(crate) fn to_json(self) -> Map<String, Value> {
        let parts = |parts: [(&str, bool); 2]| -> Value {
            parts.into_iter().filter(|(_, has)| *has).map(|(name, _)| (name, json!({}))).collect()
        };
        let sampling = [("tools", self.sampling_tools), ("context", self.sampling_context)];
        let all = [
            ("elicitation", self.form || self.url, parts([("form", self.form), ("url", self.url)])),
            ("sampling", self.sampling, parts(sampling)),
            ("roots", self.roots, json!({})),
        ];
        all.into_iter()
            .filter(|(_, has, _)| *has)
            .map(|(name, _, value)| (name.into(), value))
            .collect()
    }

    pub(crate) fn take_any(self) -> bool {
        self != Self::default()
    }
}

/// What a server offers beside tools and logs, which it always has.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ServerCapabilities {
    pub(crate) tools_change: bool,
    pub(crate) tasks: bool,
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
            (
                "prompts",
                self.content.prompts,
                flags(&[("listChanged", self.content.prompts_change)]),
            ),
            ("resources", self.content.resources, flags(&resources)),
            ("tools", true, flags(&[("listChanged", self.tools_change)])),
            ("extensions", self.tasks, json!({ meta::TASKS_EXTENSION: {} })),
        ];
        all.into_iter().filter(|(_, has, _)| *has).map(|(name, _, value)| (name, value)).collect()
    }
}
