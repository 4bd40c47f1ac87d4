//! What a resource, a template and a prompt have in common.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use helve_core::text::quote;
use helve_core::{Caller, Context, Tool, ToolBuilder, ToolResult};
use serde_json::Value;

use super::completion::Completer;
use super::errand;

type Gate = Arc<dyn Fn(Option<&Caller>) -> bool + Send + Sync>;

#[derive(Clone)]
pub(super) struct Offer {
    /// The member of the definition that requests name it by.
    key: &'static str,
    /// As it is listed.
    pub(super) definition: Value,
    /// The handler. Its data is the request's result.
    pub(super) tool: Tool,
    pub(super) gates: Vec<Gate>,
    pub(super) completers: Vec<(String, Completer)>,
    pub(super) needs: Vec<fn(ToolBuilder) -> ToolBuilder>,
}

impl Offer {
    pub(super) fn new(key: &'static str, definition: Value, tool: Tool) -> Self {
        Self { key, definition, tool, gates: Vec::new(), completers: Vec::new(), needs: Vec::new() }
    }

    pub(super) fn key(&self) -> &str {
        self.definition[self.key].as_str().unwrap_or_default()
    }

    /// A gate that panics is shut.
    pub(super) fn allows(&self, caller: Option<&Caller>) -> bool {
        let all_open = || self.gates.iter().all(|gate| gate(caller));
        catch_unwind(AssertUnwindSafe(all_open)).unwrap_or(false)
    }

    /// Each argument's name and schema, in written order.
    pub(super) fn arguments(&self) -> impl Iterator<Item = (&str, &Value)> {
        let properties = self.tool.input_schema()["properties"].as_object();
        properties.into_iter().flatten().map(|(name, schema)| (name.as_str(), schema))
    }

    pub(super) fn requires(&self, argument: &str) -> bool {
        let required = self.tool.input_schema()["required"].as_array();
        required.into_iter().flatten().any(|name| name == argument)
    }

    /// Whether the handler takes this argument. A map takes any.
    pub(super) fn takes(&self, argument: &str) -> bool {
        self.tool.input_schema()["additionalProperties"] != false
            || self.arguments().any(|(name, _)| name == argument)
    }

    pub(super) fn completes(&self) -> bool {
        !self.completers.is_empty() || self.arguments().any(|(_, schema)| schema["enum"].is_array())
    }

    /// Other work of this offer's than its handler's, under the same name and deadline.
    pub(super) fn job<F>(&self, work: impl Fn(Context) -> F + Send + Sync + 'static) -> Tool
    where
        F: Future<Output = ToolResult<Value>> + Send + 'static,
    {
        let timeout = self.tool.timeout().into_iter();
        self.with_needs(errand::job(self.tool.name(), work))
            .edit(|job| timeout.fold(job, ToolBuilder::timeout))
    }

    /// `job`, with the lazy state that this offer declared.
    pub(super) fn with_needs(&self, job: Tool) -> Tool {
        job.edit(|job| self.needs.iter().fold(job, |job, need| need(job)))
    }

    pub(super) fn mistakes(&self) -> Vec<String> {
        let mut mistakes = self.tool.verify();
        if self.definition["name"] == "" {
            mistakes.push("it has no name".to_owned());
        }
        let strays = self.completers.iter().filter(|(argument, _)| !self.takes(argument));
        mistakes.extend(
            strays.map(|(stray, _)| format!("it completes {}, which is no argument", quote(stray))),
        );
        mistakes
    }
}

impl fmt::Debug for Offer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.key().fmt(formatter)
    }
}

/// The setters of every type that has an `offer`.
macro_rules! setters {
    () => {
        /// The name for people.
        pub fn title(self, title: impl Into<String>) -> Self {
            self.with("title", title.into())
        }

        /// What it is for.
        pub fn description(self, text: impl Into<String>) -> Self {
            self.with("description", text.into())
        }

        /// Sets another field of its listing, such as `icons`, `annotations` or `_meta`.
        pub fn with(mut self, key: &str, value: impl Into<serde_json::Value>) -> Self {
            self.offer.definition[key] = value.into();
            self
        }

        /// Offers it only to some callers. For the others it does not exist.
        pub fn allow_if(
            mut self,
            allows: impl Fn(Option<&helve_core::Caller>) -> bool + Send + Sync + 'static,
        ) -> Self {
            self.offer.gates.push(std::sync::Arc::new(allows));
            self
        }

        /// The handler's own deadline, in place of the toolset's default. Zero means none.
        pub fn timeout(mut self, timeout: std::time::Duration) -> Self {
            self.offer.tool = self.offer.tool.edit(|tool| tool.timeout(timeout));
            self
        }

        /// Declares that its handlers use the toolset's lazy state `T`, which is then made before they run.
        pub fn needs<T: Send + Sync + 'static>(mut self) -> Self {
            self.offer.tool = self.offer.tool.edit(|tool| tool.needs::<T>());
            self.offer.needs.push(helve_core::ToolBuilder::needs::<T>);
            self
        }
    };
    (arguments) => {
        $crate::server::offers::offer::setters!();

        /// The schema of the arguments, in place of the one that the handler's type gives.
        pub fn input(mut self, schema: impl Into<helve_core::Schema>) -> Self {
            self.offer.tool = self.offer.tool.edit(|tool| tool.input(schema));
            self
        }

        /// Suggests values for one argument, the best first. The client gets the first 100.
        ///
        /// An enum needs none of this: its values are suggested as they are typed.
        pub fn complete<F>(
            mut self,
            argument: impl Into<String>,
            suggest: impl Fn($crate::Partial, helve_core::Context) -> F + Send + Sync + 'static,
        ) -> Self
        where
            F: Future<Output = helve_core::ToolResult<Vec<String>>> + Send + 'static,
        {
            self.offer.completers.push((
                argument.into(),
                std::sync::Arc::new(move |partial, context| Box::pin(suggest(partial, context))),
            ));
            self
        }
    };
}
pub(super) use setters;
