use std::{collections::HashSet, fmt, sync::Arc};

use super::include::{self, ContentItem, Include, Included};
use super::{Entry, Layer, Settings, Snapshot, Table, Toolset, content::ContentSource};
use crate::{
    AuditLog, Caller, Context, IntoOutcome, Limits, Next, PromptContext, Record, Tool, ToolError,
    ToolResult, Verdict, definition::state::StateCell, text, toolset::capacity::Capacity,
};

/// A toolset under way.
#[must_use]
pub struct ToolsetBuilder {
    settings: Settings,
    layer: Layer,
    /// Each with the layers of the toolsets that it was merged from.
    entries: Vec<Entry>,
    /// Set where this adds to a built toolset, whose limits are already resolved.
    capacity: Option<Arc<Capacity>>,
}

impl ToolsetBuilder {
    pub(super) fn new(name: String) -> Self {
        let settings = Settings { name, ..Settings::default() };
        Self { settings, layer: Layer::default(), entries: Vec::new(), capacity: None }
    }

    pub(super) fn of(toolset: &Toolset) -> Self {
        let Snapshot { settings, layer, capacity, table } = &*toolset.0;
        let inner = |entry: &Arc<Entry>| Entry {
            tool: entry.tool.clone(),
            layers: entry.layers[1..].to_vec(),
        };
        Self {
            settings: settings.clone(),
            layer: Layer::clone(layer),
            entries: table.entries.iter().map(inner).collect(),
            capacity: Some(capacity.clone()),
        }
    }

    /// The program's version.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.settings.version = Some(version.into());
        self
    }

    /// What the toolset is for, in a line for people.
    pub fn description(mut self, text: impl Into<String>) -> Self {
        self.settings.description = Some(text.into());
        self
    }

    /// Adds fixed advice to the model on using these tools.
    pub fn instructions(mut self, text: impl Into<String>) -> Self {
        let text = text.into();
        if !text.trim().is_empty() && !self.settings.instructions.contains(&text) {
            self.settings.instructions.push(text);
        }
        self
    }

    /// Adds sections to the system prompt, worked out each time that one is made. See
    /// [`Toolset::prompt`].
    pub fn prompt<F>(
        mut self,
        contributor: impl Fn(PromptContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = ToolResult<Vec<String>>> + Send + 'static,
    {
        self.settings.contributors.push(Arc::new(move |context| Box::pin(contributor(context))));
        self
    }

    /// Adds a tool.
    pub fn tool(self, tool: Tool) -> Self {
        self.tools([tool])
    }

    /// Adds tools.
    pub fn tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.entries.extend(tools.into_iter().map(|tool| Entry { tool, layers: Vec::new() }));
        self
    }

    /// Adds the members of a `#[tools]` block, a tool, a resource, a prompt, or a tuple of these.
    ///
    /// Resources and prompts keep this toolset's state through a merge. A caller who is left none of
    /// its tools is not offered them. If it has no tools, those of the toolset that merges it count.
    pub fn include(self, parts: impl Include) -> Self {
        parts.add_to(self)
    }

    /// Adds a resource, a template or a prompt.
    #[doc(hidden)]
    pub fn content_item(mut self, item: Arc<dyn ContentItem>) -> Self {
        self.settings.included.push(Included::new(item));
        self
    }

    /// Adds another toolset's tools. They keep its state, middleware, observers, approvers and
    /// secrets, inside those of this one. Limits are this one's.
    pub fn merge(mut self, other: &Toolset) -> Self {
        self.entries.extend(other.0.table.entries.iter().map(|entry| Entry::clone(entry)));
        self.settings.hidden_secrets.extend(other.0.settings.hidden_secrets.iter().cloned());
        if self.settings.jobs.is_empty() && !other.jobs().is_empty() {
            self.settings.jobs = other.jobs().clone();
        }
        self.settings.scripts = self.settings.scripts.or_else(|| other.0.settings.scripts.clone());
        self.settings.meaning = self.settings.meaning.or_else(|| other.0.settings.meaning.clone());
        self.settings.content.extend_from_slice(&other.0.settings.content);
        let included = other.0.settings.included.iter();
        self.settings.included.extend(included.map(|item| item.leaving(&other.0.layer)));
        self.settings.contributors.extend_from_slice(&other.0.settings.contributors);
        self.settings.withheld.0.extend_from_slice(&other.0.settings.withheld.0);
        other.0.settings.instructions.iter().fold(self, Self::instructions)
    }

    /// Has the toolset derive its [`script_tool`](Toolset::script_tool) from `template`.
    #[doc(hidden)]
    pub fn __scripts(mut self, template: Tool) -> Self {
        self.settings.scripts = Some(template);
        self
    }

    /// Has a call to each of these names, which no tool has, refused with its reason.
    #[doc(hidden)]
    pub fn __withhold(mut self, tools: impl IntoIterator<Item = (String, String)>) -> Self {
        self.settings.withheld.0.extend(tools.into_iter().map(|(name, why)| (name, why.into())));
        self
    }

    /// Shares a value with the handlers, which take it as [`State<T>`](crate::State).
    pub fn state<T: Send + Sync + 'static>(self, value: T) -> Self {
        self.shared_state(Arc::new(value))
    }

    /// State that other code holds too, or a trait object. Handlers take it as `State<T>`.
    pub fn shared_state<T: ?Sized + Send + Sync + 'static>(mut self, value: Arc<T>) -> Self {
        self.layer.state.push(Arc::new(StateCell::ready(value)));
        self
    }

    /// State that is made when a call first needs it, so listing and checking never do. If that
    /// fails the call answers `unavailable`, and the next one tries again.
    pub fn lazy_state<T, E, F>(mut self, make: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        T: Send + Sync + 'static,
        E: Into<ToolError>,
        F: Future<Output = Result<T, E>> + Send + 'static,
    {
        self.layer.state.push(Arc::new(StateCell::lazy(move || {
            let made = make();
            Box::pin(async move { made.await.map_err(Into::into) })
        })));
        self
    }

    /// Wraps every handler; the first added is outermost. Middleware reads the arguments from the
    /// context and cannot change them. It may answer without running `next`.
    pub fn middleware<F>(
        mut self,
        middleware: impl Fn(Context, Next) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output: IntoOutcome> + Send + 'static,
    {
        self.layer.middleware.push(Arc::new(move |context, next| {
            let future = middleware(context, next);
            Box::pin(async move { future.await.into_outcome() })
        }));
        self
    }

    /// Hears of every call as it ends, refused ones too. It holds up the answer, so keep it quick.
    pub fn observer(mut self, observer: impl Fn(&Record<'_>) + Send + Sync + 'static) -> Self {
        self.layer.observers.push(Arc::new(observer));
        self
    }

    /// Writes a line to `log` for every call. A call that it cannot record fails.
    pub fn audit(mut self, log: AuditLog) -> Self {
        self.layer.audit_logs.push(log);
        self
    }

    /// Judges each valid call before it runs. Of several approvers, the strictest wins.
    pub fn approver<F>(mut self, approver: impl Fn(Context) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Verdict> + Send + 'static,
    {
        self.layer.approvers.push(Arc::new(move |context| Box::pin(approver(context))));
        self
    }

    /// Varies the surface by caller. A tool that `allows` is false of is neither listed nor found.
    pub fn allow_if(
        mut self,
        allows: impl Fn(&Tool, Option<&Caller>) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.layer.gates.push(Arc::new(allows));
        self
    }

    /// Supplies declared secrets by name and caller, in place of the environment. `None` answers
    /// `missing_secret`.
    pub fn secret_provider<E, F>(
        mut self,
        provider: impl Fn(String, Option<Caller>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        E: Into<ToolError>,
        F: Future<Output = Result<Option<String>, E>> + Send + 'static,
    {
        self.layer.secrets = Some(Arc::new(move |name, caller| {
            let found = provider(name, caller);
            Box::pin(async move { found.await.map_err(Into::into) })
        }));
        self
    }

    /// Adds the resources and prompts that come with the tools added so far, each of which has no
    /// other source. Whoever is kept from all of those tools is kept from `source`.
    #[doc(hidden)]
    pub fn content_source(mut self, source: Arc<dyn ContentSource>) -> Self {
        for entry in &mut self.entries {
            entry.tool = entry.tool.edit(|tool| tool.extension(source.clone()));
        }
        self.settings.content.extend(self.entries.is_empty().then_some(source));
        self
    }

    #[cfg(feature = "source")]
    pub(crate) fn roster(mut self, roster: super::roster::Roster) -> Self {
        self.settings.roster = roster;
        self
    }

    /// Changes limits: `.limits(|limits| limits.running = 8)`.
    pub fn limits(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        change(&mut self.settings.limits);
        self
    }

    /// Checks every definition and makes the snapshot. Validators compile later, on first use.
    ///
    /// # Errors
    /// All the mistakes at once.
    pub fn build(self) -> Result<Toolset, BuildError> {
        let Self { mut settings, layer, mut entries, capacity } = self;
        let mut mistakes =
            if capacity.is_none() { settings.limits.read_environment() } else { Vec::new() };
        mistakes.extend(settings.limits.mistakes());
        include::tie(&mut settings.included, &mut entries);
        mistakes.extend(include::mistakes(&settings.included, &layer));
        let layer = Arc::new(layer);
        entries.iter_mut().for_each(|entry| entry.layers.insert(0, layer.clone()));
        let mut names = HashSet::new();
        for entry in &entries {
            let mut found = entry.tool.mistakes();
            if !names.insert(entry.tool.name()) {
                found.push("another tool has the same name".to_owned());
            }
            for need in entry.tool.spec().needs.iter().filter(|need| entry.state(need.id).is_none())
            {
                found.push(need.unmet());
            }
            mistakes.extend(
                found
                    .iter()
                    .map(|mistake| format!("{}: {mistake}", text::quote(entry.tool.name()))),
            );
        }
        if !mistakes.is_empty() {
            return Err(BuildError { toolset: settings.name, mistakes });
        }
        let capacity = capacity.filter(|capacity| capacity.fits(&settings.limits));
        let capacity = capacity.unwrap_or_else(|| Arc::new(Capacity::new(&settings.limits)));
        let table = Table::new(entries.into_iter().map(Arc::new).collect());
        Ok(Toolset(Arc::new(Snapshot { settings, layer, capacity, table })))
    }
}

impl fmt::Debug for ToolsetBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolsetBuilder").field("name", &self.settings.name).finish_non_exhaustive()
    }
}

/// Everything that is wrong with a toolset's definitions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BuildError {
    toolset: String,
    mistakes: Vec<String>,
}

impl BuildError {
    /// The mistakes, a line each.
    pub fn mistakes(&self) -> &[String] {
        &self.mistakes
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = text::count(self.mistakes.len() as u64, "mistake");
        write!(f, "the toolset {} has {count}.", text::quote(&self.toolset))?;
        self.mistakes
            .iter()
            .try_for_each(|mistake| write!(f, "\n- {}.", mistake.trim_end_matches('.')))
    }
}

impl std::error::Error for BuildError {}
