use std::{fmt, sync::Arc, time::Instant};

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{call::CallOptions, call_state::CallState, rename::Renaming};
use crate::{
    Call, Caller, Event, Keep, Level, Outcome, Run, Secret, State, Tool, ToolError, ToolResult,
    Toolset, code, govern::secret::Secrets, text,
};

/// The longest progress or log message.
const EVENT_CHARS: usize = 16_384;

tokio::task_local! {
    pub(crate) static CURRENT: Context;
}

/// What a handler knows of its call, and its way back to the host. Clones are cheap.
#[derive(Clone)]
pub struct Context(
    Arc<CallState>,
    /// How many of the tool's renamings came after the code that holds this was added.
    usize,
);

impl Context {
    pub(crate) fn new(state: CallState) -> Self {
        Self(Arc::new(state), 0)
    }

    /// The call with the names that its caller uses.
    pub(crate) fn public_view(&self) -> Self {
        Self(self.0.clone(), 0)
    }

    /// The call with the names that its handler was written for.
    pub(crate) fn own_view(&self) -> Self {
        Self(self.0.clone(), self.0.entry().tool.formers().count())
    }

    /// The call as it is seen by a rule that is older than `renaming`.
    pub(super) fn before(self, renaming: &Arc<Renaming>) -> Self {
        let steps = self.1 + usize::from(self.tool().before(renaming).is_some());
        Self(self.0, steps)
    }

    /// Runs `work` with this view, which [`current`](Self::current) then gives too.
    pub(crate) async fn enter<F: Future>(self, work: impl FnOnce(Self) -> F) -> F::Output {
        CURRENT.scope(self.clone(), async move { work(self).await }).await
    }

    pub(crate) fn call_state(&self) -> &CallState {
        &self.0
    }

    pub(crate) fn set_secrets(&self, secrets: Secrets) {
        self.0.set_secrets(secrets);
    }

    /// The context of the call that this task or thread is handling, for code that a handler
    /// calls. Tasks that a handler spawns have none.
    pub fn current() -> Option<Self> {
        CURRENT.try_with(Self::clone).ok()
    }

    /// The tool being called, under the name that it has in the toolset to which this handler or
    /// rule was added.
    pub fn tool(&self) -> &Tool {
        let called = &self.0.entry().tool;
        called.formers().take(self.1).last().map_or(called, |former| &former.tool)
    }

    /// The name by which the caller knows the tool that this toolset calls `name`: `x_name` after
    /// [`namespaced("x")`](Toolset::namespaced). Use it in text for the model.
    pub fn public_name<'a>(&'a self, name: &'a str) -> &'a str {
        let renamings: Vec<_> = self.0.entry().tool.formers().take(self.1).collect();
        renamings.into_iter().rfold(name, |name, former| former.renaming.apply(name))
    }

    /// The name by which the caller knows this tool.
    #[doc(hidden)]
    pub fn __called_name(&self) -> &str {
        self.0.entry().tool.name()
    }

    /// The toolset that the call came through, with its policy applied and its
    /// [public names](Self::public_name).
    pub fn toolset(&self) -> &Toolset {
        self.0.toolset()
    }

    /// The arguments, repaired and validated.
    pub fn arguments(&self) -> &Value {
        self.0.arguments()
    }

    /// The call's id.
    pub fn call_id(&self) -> &str {
        self.0.options().id()
    }

    /// The id of the [`Run`], if the call is in one.
    pub fn run_id(&self) -> Option<&str> {
        self.0.options().run.as_ref().map(Run::id)
    }

    /// The request's session id, else `HELVE_SESSION_ID`.
    pub fn session_id(&self) -> Option<&str> {
        self.0.options().session_id()
    }

    /// Who is calling, if the host authenticated anyone.
    pub fn caller(&self) -> Option<&Caller> {
        self.0.options().caller.as_ref()
    }

    /// The names of the tools that the agent has: the host's list, else this toolset's. For
    /// describing, never for authorising.
    pub fn available_tools(&self) -> Vec<&str> {
        match &self.0.options().available_tools {
            Some(names) => names.iter().map(String::as_str).collect(),
            None => self.0.toolset().allowed(self.caller()).map(Tool::name).collect(),
        }
    }

    /// The names of the toolsets that the agent has. `None` means unknown, not empty.
    pub fn available_toolsets(&self) -> Option<&[String]> {
        self.0.options().available_toolsets.as_deref()
    }

    /// A secret that the tool declared.
    ///
    /// # Errors
    /// `internal` if the tool did not declare it.
    pub fn secret(&self, name: &str) -> ToolResult<&Secret> {
        self.0.own_secrets().and_then(|secrets| secrets.get(name)).ok_or_else(|| {
            let (tool, name) = (self.__called_name(), text::quote(name));
            ToolError::new(code::INTERNAL, format!("{tool} did not declare the secret {name}."))
        })
    }

    /// `text` with the secrets of this call, and of those that it is nested in, masked: for what
    /// leaves by another way than the result.
    pub fn redact(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secrets in self.0.all_secrets() {
            secrets.redact_text(&mut text);
        }
        text
    }

    /// `text` with the secrets of every call under way masked: for a thread that has no context.
    #[doc(hidden)]
    pub fn __redact_all(text: &str) -> String {
        let calls = CallState::with_secrets().map(|call| Self(call, 0));
        calls.fold(text.to_owned(), |text, context| context.redact(&text))
    }

    /// The toolset's state of type `T`.
    ///
    /// # Errors
    /// `internal` if there is none, or if it is lazy and the tool did not declare it with
    /// [`needs`](crate::ToolBuilder::needs).
    pub fn state<T: ?Sized + Send + Sync + 'static>(&self) -> ToolResult<State<T>> {
        let cell = self.0.entry().state(std::any::TypeId::of::<T>());
        cell.and_then(|cell| cell.get()).ok_or_else(|| {
            let (tool, name) = (self.__called_name(), std::any::type_name::<T>());
            ToolError::new(code::INTERNAL, format!("{tool} has no state of type {name}."))
        })
    }

    /// A value that the host put on the call with [`Call::extension`].
    pub fn extension<T: 'static>(&self) -> Option<&T> {
        self.0.lineage().find_map(|call| call.options().extensions.get())
    }

    /// How many characters of result will reach the caller. A tool that pages fits its page to it.
    pub fn result_limit(&self) -> Option<usize> {
        self.0.toolset().result_limit(Some(&self.0.entry().tool), self.0.options())
    }

    /// When the call times out. It moves on while the user is being asked.
    pub fn deadline(&self) -> Instant {
        let own = self.0.clock().deadline();
        self.0.options().parent.as_ref().map_or(own, |parent| own.min(parent.deadline()))
    }

    /// Whether the call was cancelled or has timed out. Long sync handlers check it now and then.
    pub fn is_cancelled(&self) -> bool {
        self.0.check_deadlines();
        self.0.is_cancelled()
    }

    /// Ends when the call is cancelled or times out.
    pub async fn cancelled(&self) {
        async fn fired(token: Option<&CancellationToken>) -> Option<()> {
            token?.cancelled().await;
            Some(())
        }
        let CallOptions { cancel, run, .. } = self.0.options();
        tokio::select! {
            biased;
            () = self.0.cancellation().cancelled() => {}
            Some(()) = fired(cancel.as_ref()) => {}
            Some(()) = fired(run.as_ref().map(Run::cancellation)) => {}
        }
    }

    /// The token behind [`cancelled`](Self::cancelled), to hand to other code.
    pub fn cancellation(&self) -> &CancellationToken {
        self.0.cancellation()
    }

    /// From here on the call is answered only by its handler, even after the grace period. Check
    /// for cancellation after this, and before changing anything.
    #[doc(hidden)]
    pub fn __begin_commit(&self) {
        self.0.begin_commit();
    }

    /// For a handler that only makes calls: it gives up its slot, and each of them takes its own.
    /// A call that runs in another's slot stays there, with its calls.
    #[doc(hidden)]
    pub fn __vacate_slot(&self) {
        self.0.vacate();
    }

    /// Whether another call made this one.
    #[doc(hidden)]
    pub fn __is_nested(&self) -> bool {
        self.0.parent().is_some()
    }

    /// Whom limits for one caller count this call against, as they do its job.
    #[doc(hidden)]
    pub fn __owner(&self) -> Option<String> {
        self.0.options().job_owner().name().map(str::to_owned)
    }

    /// Reports progress. A report whose `done` does not rise is dropped.
    pub fn progress(&self, done: f64, total: Option<f64>, message: impl AsRef<str>) {
        if done.is_finite() && self.0.has_listener() {
            let total = total.filter(|total| total.is_finite());
            self.0.emit(Event::progress(done, total, self.clean(message.as_ref())));
        }
    }

    /// Sends a log line to the host.
    pub fn log(&self, level: Level, message: impl AsRef<str>) {
        if self.0.has_listener() {
            self.0.emit(Event::log(level, self.clean(message.as_ref())));
        }
    }

    /// Calls another tool of the toolset, under that tool's own policy and in this call's slot.
    /// The name is the one in this handler's own toolset, whatever namespace that was given since.
    pub async fn call(&self, mut call: Call) -> Outcome {
        if self.1 > 0 {
            call.name = self.public_name(&call.name).to_owned();
        }
        call.options.nest_in(self.clone());
        self.0.toolset().call(call).await
    }

    /// Leaves work for [`Run::close`], such as stopping a process. Returns `false`, and drops the
    /// work, if the call is in no open run.
    pub fn on_close(&self, cleanup: impl Future<Output = ()> + Send + 'static) -> bool {
        self.0.options().run.as_ref().is_some_and(|run| run.on_close(Box::pin(cleanup)))
    }

    fn clean(&self, message: &str) -> String {
        let message = self.redact(&text::sanitize_text(message));
        text::cap(&message, EVENT_CHARS, Keep::Head).into_text()
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("tool", &self.tool().name()).finish_non_exhaustive()
    }
}
