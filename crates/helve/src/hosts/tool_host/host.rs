//! From a message to a call, and from its outcome to a reply.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use helve_core::__private::Turn;
use helve_core::{Call, CancellationToken, Ran, Run, ToolsetHandle, Value, code, json};

use super::catalog::Catalog;
use super::runs::Runs;
use super::{Manifest, Message, PROTOCOL, Reply, Request, output, parse_line};

/// Offers a toolset over the Tool Host protocol, in process or on standard input and output.
///
/// Cheap to clone. Given a [`ToolsetHandle`], it follows the replacements.
#[derive(Clone, Debug)]
pub struct ToolHost {
    pub(super) toolset: ToolsetHandle,
    catalog: Arc<Mutex<Option<Arc<Catalog>>>>,
    pub(super) runs: Arc<Runs>,
    pub(super) drain_timeout: Duration,
    pub(super) shutdown: CancellationToken,
}

impl ToolHost {
    /// A host for a toolset, or for a handle to one.
    pub fn new(toolset: impl Into<ToolsetHandle>) -> Self {
        Self {
            toolset: toolset.into(),
            catalog: Arc::default(),
            runs: Arc::new(Runs::under(&Run::new())),
            drain_timeout: Duration::from_secs(2),
            shutdown: CancellationToken::new(),
        }
    }

    /// Makes every call spend this run's budget and be cancelled with it, whatever its `run_id`.
    #[must_use]
    pub fn in_run(self, run: &Run) -> Self {
        Self { runs: Arc::new(Runs::under(run)), ..self }
    }

    /// How long calls may go on after the end of input before they are cancelled. The default is
    /// 2 seconds.
    #[must_use]
    pub fn drain_timeout(self, timeout: Duration) -> Self {
        Self { drain_timeout: timeout, ..self }
    }

    /// Stops [serving](Self::serve) when `token` is cancelled. Running calls are cancelled at once,
    /// and answered.
    #[must_use]
    pub fn shutdown_on(self, token: CancellationToken) -> Self {
        Self { shutdown: token, ..self }
    }

    /// The manifests of the listed tools, by name.
    pub fn manifests(&self) -> Vec<Manifest> {
        self.catalog().manifests().to_vec()
    }

    /// Runs one call in process, exactly as if it had come over the wire.
    pub async fn invoke(&self, request: Request) -> Reply {
        self.invoke_in_turn(request, None).await
    }

    async fn invoke_in_turn(&self, request: Request, turn: Option<Turn>) -> Reply {
        let began = Instant::now();
        let Request { invoke_id, run_id, tool, input, timeout, cancel, envelope } = request;
        let (catalog, run) = (self.catalog(), self.runs.enter(&run_id));
        let name = catalog.names.own(&tool);
        let mut call = Call::from_text(name, input).id(&invoke_id).in_run(&run).extension(envelope);
        call = call.__jobs_of(run_id);
        if let Some(timeout) = timeout {
            call = call.__request_timeout(timeout);
        }
        if let Some(token) = cancel {
            call = call.cancellation(token);
        }
        let outcome = catalog.toolset.call(call.__turn(turn)).await;
        let used = u64::try_from(began.elapsed().as_millis()).unwrap_or(u64::MAX);
        let Some(error) = outcome.error() else {
            let output = output::wrap(catalog.toolset.get(name), &outcome);
            return Reply::success(invoke_id, output).with_used(Some(used));
        };
        let is_unknown = error.code() == code::UNKNOWN_TOOL && error.ran() == Ran::No;
        Reply::failure(Some(invoke_id), outcome.text()).with_used((!is_unknown).then_some(used))
    }

    /// Answers one line of the protocol in process: a call, an operation, or a bad line.
    pub async fn answer(&self, line: impl AsRef<[u8]>) -> Reply {
        match parse_line(line.as_ref()) {
            Ok(message) => self.reply_to(message, None).await,
            Err(refusal) => refusal,
        }
    }

    /// Cancels the calls under way, refuses later ones, and stops what tools left running.
    pub async fn close(&self) {
        self.runs.close().await;
    }

    pub(super) async fn reply_to(&self, message: Message, turn: Option<Turn>) -> Reply {
        match message {
            Message::Call(request) => self.invoke_in_turn(*request, turn).await,
            Message::Handshake(id) => {
                let tools: Value = self.catalog().manifests().iter().map(summary).collect();
                Reply::operation(id, json!({"protocol": PROTOCOL, "tools": tools}))
            }
            Message::Health(id) => {
                let tools = self.catalog().manifests().len();
                Reply::operation(id, json!({"ready": true, "tools": tools}))
            }
        }
    }

    fn catalog(&self) -> Arc<Catalog> {
        let mut held = self.catalog.lock().unwrap_or_else(PoisonError::into_inner);
        let current = self.toolset.current();
        held.take_if(|catalog| !catalog.source.is_same_snapshot(&current));
        Arc::clone(held.get_or_insert_with(|| Arc::new(Catalog::new(current))))
    }
}

fn summary(manifest: &Manifest) -> Value {
    json!({
        "name": manifest.name(),
        "version": manifest.version(),
        "manifest_ref": manifest.manifest_ref(),
    })
}
