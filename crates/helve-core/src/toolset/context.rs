use std::{
    fmt,
    sync::{
        Arc, LazyLock, Mutex, OnceLock, PoisonError, Weak,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::Instant,
};

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{
    Call, Caller, Event, Keep, Level, Outcome, Run, Secret, State, Tool, ToolError, ToolResult,
    Toolset, code,
    govern::{clock::Clock, secret::Secrets},
    text,
    toolset::{Entry, call::Origin, capacity::Slot},
};

/// The longest progress or log message.
const EVENT_CHARS: usize = 16_384;

/// The calls that have been given secrets. Those that have ended are cleared out by the next.
static WITH_SECRETS: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

tokio::task_local! {
    pub(crate) static CURRENT: Context;
}

/// What a handler knows of its call, and its way back to the host. Clones are cheap.
#[derive(Clone)]
pub struct Context(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) toolset: Toolset,
    pub(crate) entry: Arc<Entry>,
    pub(crate) arguments: Value,
    pub(crate) origin: Origin,
    pub(crate) cancel: CancellationToken,
    pub(crate) clock: Clock,
    pub(crate) secrets: OnceLock<Secrets>,
    /// Weak, so that a handler which keeps its context does not keep its slot.
    pub(crate) slot: OnceLock<Weak<Slot>>,
    pub(crate) started: AtomicBool,
    /// A handler that is not idempotent has started, in this call or in one nested in it.
    pub(crate) committed: AtomicBool,
    /// The handler is making a change that must not be left half made.
    pub(crate) committing: AtomicBool,
    pub(crate) suspended: AtomicBool,
    pub(crate) questions: AtomicUsize,
    /// The last progress, or `None` once the call has ended.
    progress: Mutex<Option<f64>>,
}

impl Context {
    pub(crate) fn new(
        toolset: Toolset,
        entry: Arc<Entry>,
        arguments: Value,
        origin: Origin,
    ) -> Self {
        let cancel = match (&origin.parent, &origin.cancel) {
            (Some(parent), _) => parent.0.cancel.child_token(),
            (None, Some(token)) => token.child_token(),
            (None, None) => CancellationToken::new(),
        };
        let timeout = origin.timeout.or(entry.tool.spec().timeout);
        let clock = Clock::new(timeout.unwrap_or(toolset.limits().timeout), entry.tool.cost());
        Self(Arc::new(Shared {
            toolset,
            entry,
            arguments,
            origin,
            cancel,
            clock,
            secrets: OnceLock::new(),
            slot: OnceLock::new(),
            started: AtomicBool::new(false),
            committed: AtomicBool::new(false),
            committing: AtomicBool::new(false),
            suspended: AtomicBool::new(false),
            questions: AtomicUsize::new(0),
            progress: Mutex::new(Some(f64::NEG_INFINITY)),
        }))
    }

    /// The context of the call that this task or thread is handling, for code that a handler
    /// calls. Tasks that a handler spawns have none.
    pub fn current() -> Option<Self> {
        CURRENT.try_with(Self::clone).ok()
    }

    /// The tool being called.
    pub fn tool(&self) -> &Tool {
        &self.0.entry.tool
    }

    /// The toolset that the call came through, with its policy applied.
    pub fn toolset(&self) -> &Toolset {
        &self.0.toolset
    }

    /// The arguments, repaired and validated.
    pub fn arguments(&self) -> &Value {
        &self.0.arguments
    }

    /// The call's id.
    pub fn call_id(&self) -> &str {
        self.0.origin.id()
    }

    /// The id of the [`Run`], if the call is in one.
    pub fn run_id(&self) -> Option<&str> {
        self.0.origin.run.as_ref().map(Run::id)
    }

    /// The request's session id, else `HELVE_SESSION_ID`.
    pub fn session_id(&self) -> Option<&str> {
        session_id(&self.0.origin)
    }

    /// Who is calling, if the host authenticated anyone.
    pub fn caller(&self) -> Option<&Caller> {
        self.0.origin.caller.as_ref()
    }

    /// The names of the tools that the agent has: the host's list, else this toolset's. For
    /// describing, never for authorising.
    pub fn available_tools(&self) -> Vec<&str> {
        match &self.0.origin.available_tools {
            Some(names) => names.iter().map(String::as_str).collect(),
            None => self.0.toolset.allowed(self.caller()).map(Tool::name).collect(),
        }
    }

    /// The names of the toolsets that the agent has. `None` means unknown, not empty.
    pub fn available_toolsets(&self) -> Option<&[String]> {
        self.0.origin.available_toolsets.as_deref()
    }

    /// A secret that the tool declared.
    ///
    /// # Errors
    /// `internal` if the tool did not declare it.
    pub fn secret(&self, name: &str) -> ToolResult<&Secret> {
        self.0.secrets.get().and_then(|secrets| secrets.get(name)).ok_or_else(|| {
            let (tool, name) = (self.tool().name(), text::quote(name));
            ToolError::new(code::INTERNAL, format!("{tool} did not declare the secret {name}."))
        })
    }

    /// `text` with the secrets of this call, and of those that it is nested in, masked: for what
    /// leaves by another way than the result.
    pub fn redact(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secrets in self.lineage().filter_map(|context| context.0.secrets.get()) {
            secrets.redact_text(&mut text);
        }
        text
    }

    /// `text` with the secrets of every call under way masked: for a thread that has no context.
    #[doc(hidden)]
    pub fn __redact_all(text: &str) -> String {
        let calls = WITH_SECRETS.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let calls = calls.iter().filter_map(Weak::upgrade).map(Self);
        calls.fold(text.to_owned(), |text, context| context.redact(&text))
    }

    pub(crate) fn note_secrets(&self) {
        let mut calls = WITH_SECRETS.lock().unwrap_or_else(PoisonError::into_inner);
        calls.retain(|call| call.strong_count() > 0);
        calls.push(Arc::downgrade(&self.0));
    }

    /// The toolset's state of type `T`.
    ///
    /// # Errors
    /// `internal` if there is none, or if it is lazy and the tool did not declare it with
    /// [`needs`](crate::ToolBuilder::needs).
    pub fn state<T: Send + Sync + 'static>(&self) -> ToolResult<State<T>> {
        let cell = self.0.entry.state(std::any::TypeId::of::<T>());
        cell.and_then(|cell| cell.get()).ok_or_else(|| {
            let (tool, name) = (self.tool().name(), std::any::type_name::<T>());
            ToolError::new(code::INTERNAL, format!("{tool} has no state of type {name}."))
        })
    }

    /// A value that the host put on the call with [`Call::extension`].
    pub fn extension<T: 'static>(&self) -> Option<&T> {
        self.lineage().find_map(|context| context.0.origin.extensions.get())
    }

    /// How many characters of result will reach the caller. A tool that pages fits its page to it.
    pub fn result_limit(&self) -> Option<usize> {
        self.0.toolset.result_limit(Some(self.tool()), &self.0.origin)
    }

    /// When the call times out. It moves on while the user is being asked.
    pub fn deadline(&self) -> Instant {
        let own = self.0.clock.deadline();
        self.0.origin.parent.as_ref().map_or(own, |parent| own.min(parent.deadline()))
    }

    /// Whether the call was cancelled or has timed out. Long sync handlers check it now and then.
    pub fn is_cancelled(&self) -> bool {
        let Origin { cancel, run, .. } = &self.0.origin;
        self.0.cancel.is_cancelled()
            || cancel.as_ref().is_some_and(CancellationToken::is_cancelled)
            || run.as_ref().is_some_and(|run| run.0.cancel.is_cancelled())
    }

    /// Ends when the call is cancelled or times out.
    pub async fn cancelled(&self) {
        async fn fired(token: Option<&CancellationToken>) -> Option<()> {
            token?.cancelled().await;
            Some(())
        }
        let Origin { cancel, run, .. } = &self.0.origin;
        tokio::select! {
            biased;
            () = self.0.cancel.cancelled() => {}
            Some(()) = fired(cancel.as_ref()) => {}
            Some(()) = fired(run.as_ref().map(|run| &run.0.cancel)) => {}
        }
    }

    /// The token behind [`cancelled`](Self::cancelled), to hand to other code.
    pub fn cancellation(&self) -> &CancellationToken {
        &self.0.cancel
    }

    /// From here on the call is answered only by its handler, even after the grace period. Check
    /// for cancellation after this, and before changing anything.
    #[doc(hidden)]
    pub fn __begin_commit(&self) {
        self.0.committing.store(true, Ordering::SeqCst);
    }

    /// Reports progress. A report whose `done` does not rise is dropped.
    pub fn progress(&self, done: f64, total: Option<f64>, message: impl AsRef<str>) {
        if done.is_finite() && self.is_heard() {
            let total = total.filter(|total| total.is_finite());
            self.emit(Event::progress(done, total, self.clean(message.as_ref())));
        }
    }

    /// Sends a log line to the host.
    pub fn log(&self, level: Level, message: impl AsRef<str>) {
        if self.is_heard() {
            self.emit(Event::log(level, self.clean(message.as_ref())));
        }
    }

    /// Calls another tool of the toolset, under that tool's own policy and in this call's slot.
    pub async fn call(&self, mut call: Call) -> Outcome {
        call.origin.nest_in(self.clone());
        self.0.toolset.call(call).await
    }

    /// Leaves work for [`Run::close`], such as stopping a process. Returns `false`, and drops the
    /// work, if the call is in no open run.
    pub fn on_close(&self, cleanup: impl Future<Output = ()> + Send + 'static) -> bool {
        self.0.origin.run.as_ref().is_some_and(|run| run.on_close(Box::pin(cleanup)))
    }

    /// This call, then those that it is nested in.
    pub(crate) fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |context| context.0.origin.parent.as_ref())
    }

    /// Drops every later event, so that none trails the outcome.
    pub(crate) fn end(&self) {
        *self.0.progress.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    fn is_heard(&self) -> bool {
        self.lineage().any(|context| context.0.origin.listener.is_some())
    }

    fn clean(&self, message: &str) -> String {
        let message = self.redact(&text::sanitize_text(message));
        text::cap(&message, EVENT_CHARS, Keep::Head).into_text()
    }

    fn emit(&self, event: Event) {
        // The lock is held through delivery, which keeps events from several threads in order.
        let mut last = self.0.progress.lock().unwrap_or_else(PoisonError::into_inner);
        match (&mut *last, &event) {
            (None, _) => return,
            (Some(last), Event::Progress { done, .. }) if *done <= *last => return,
            (Some(last), Event::Progress { done, .. }) => *last = *done,
            _ => {}
        }
        match (&self.0.origin.listener, &self.0.origin.parent) {
            (Some(listener), _) => listener(event),
            (None, Some(parent)) => parent.emit(event),
            (None, None) => {}
        }
    }
}

pub(crate) fn session_id(origin: &Origin) -> Option<&str> {
    static FROM_ENV: LazyLock<Option<String>> =
        LazyLock::new(|| std::env::var("HELVE_SESSION_ID").ok().filter(|id| !id.is_empty()));
    origin.session_id.as_deref().or_else(|| FROM_ENV.as_deref())
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("tool", &self.tool().name()).finish_non_exhaustive()
    }
}
