//! A job on a remote Helve server, followed to its end as a job of the call that started it.
//!
//! So the host has one `job` tool for all servers, and the callers of a gateway, who share its connection, never see
//! each other's jobs.

use std::convert::Infallible;
use std::future::pending;

use helve_core::{Context, Level, Outcome, Ran, ToolError, ToolResult, code};
use serde_json::{Value, json};

use crate::client::backoff::Backoff;
use crate::client::{Client, ClientError};
use crate::protocol::JobMark;

type Ended = Result<Option<Outcome>, ClientError>;

/// Cancels the job if it is dropped before the end.
pub(super) struct RemoteJob {
    client: Client,
    /// The server's tool for following it.
    tool: String,
    id: String,
    is_over: bool,
}

impl RemoteJob {
    /// The job that `outcome` hands over, if it does. Jobs that take no input come as tasks, which the client follows.
    pub(super) fn of(outcome: &Outcome, mark: &JobMark, client: &Client) -> Option<Self> {
        let data = outcome.data()?.as_object().filter(|data| data.len() == 1)?;
        let id = data.get("job")?.as_str().filter(|_| mark.input && !outcome.is_error())?;
        Some(Self {
            client: client.clone(),
            tool: mark.tool.clone(),
            id: id.into(),
            is_over: false,
        })
    }

    /// Passes output, input and cancellation on, until the job ends. `call` makes one call of a server's tool.
    pub(super) async fn follow<F: Future<Output = Ended>>(
        mut self,
        context: &Context,
        call: impl Fn(&str, Value) -> F,
    ) -> ToolResult<Ended> {
        if context.__is_nested() {
            let message = "a script or another tool cannot start a background job, so this one is being cancelled. Call the tool directly.";
            return Err(ToolError::new(code::INVALID_INPUT, message).with_ran(Ran::Maybe));
        }
        context.start_job().await?;
        let ended = tokio::select! {
            ended = self.read(context, &call) => ended,
            never = self.write(context, &call) => match never {},
            () = context.cancelled() => call(&self.tool, self.arguments("cancel")).await,
        };
        // A refusal is the answer to the wait, and a replica that is unavailable may still be running the job.
        let is_final =
            |error: &ToolError| error.ran() != Ran::No && error.code() != code::UNAVAILABLE;
        let is_own = |outcome: &Outcome| outcome.error().is_none_or(is_final);
        self.is_over = matches!(&ended, Ok(Some(outcome)) if is_own(outcome));
        Ok(ended)
    }

    /// Calls the server's `job`, and again after a passing failure. Input is not sent if it may have arrived.
    async fn persist<F: Future<Output = Ended>>(
        &self,
        call: &impl Fn(&str, Value) -> F,
        arguments: Value,
    ) -> Ended {
        let is_repeatable = arguments.get("input").is_none();
        let is_passing = |error: &ToolError| {
            error.ran() == Ran::No && [code::UNAVAILABLE, code::BUSY].contains(&error.code())
        };
        let mut backoff = Backoff::new();
        for _ in 0..Backoff::RETRIES {
            match call(&self.tool, arguments.clone()).await {
                Err(error)
                    if self.client.may_retry(&error)
                        && (is_repeatable || error.ran() == Ran::No) => {}
                Ok(Some(outcome)) if outcome.error().is_some_and(is_passing) => {}
                ended => return ended,
            }
            backoff.wait().await;
        }
        call(&self.tool, arguments).await
    }

    async fn read<F: Future<Output = Ended>>(
        &self,
        context: &Context,
        call: &impl Fn(&str, Value) -> F,
    ) -> Ended {
        loop {
            let outcome = self.persist(call, self.arguments("wait")).await?;
            match outcome.as_ref().and_then(Outcome::data) {
                Some(data) if data["job"] == *self.id && data["output"].is_string() => {
                    context.output(data["output"].as_str().unwrap_or_default());
                }
                _ => return Ok(outcome),
            }
        }
    }

    async fn write<F: Future<Output = Ended>>(
        &self,
        context: &Context,
        call: &impl Fn(&str, Value) -> F,
    ) -> Infallible {
        // With no wait, a write leaves the output to the reader.
        let write = |key: &str, value: Value| {
            self.persist(
                call,
                json!({ "action": "write", "id": self.id, "wait_ms": 0, key: value }),
            )
        };
        while let Some(input) = context.input().await {
            let why = match write("input", input.into()).await {
                Ok(Some(outcome)) if outcome.is_error() => outcome.text().to_owned(),
                Err(error) => error.to_string(),
                Ok(_) => continue,
            };
            context.log(Level::Warning, format!("The server did not take the input: {why}"));
        }
        // If this fails, the job has ended or the server has gone, and the wait says so.
        drop(write("close", true.into()).await);
        pending().await
    }

    fn arguments(&self, action: &str) -> Value {
        json!({ "action": action, "id": self.id })
    }
}

impl Drop for RemoteJob {
    fn drop(&mut self) {
        if !self.is_over
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(self.client.request(self.tool.as_str(), self.arguments("cancel")).send());
        }
    }
}
