//! Polling, when a server answers a call with a task.

use std::collections::HashSet;
use std::time::Duration;

use helve_core::text::quote;
use serde_json::{Value, json};

use super::call::Call;
use super::input::Stop;
use crate::client::backoff::Backoff;
use crate::client::connection::Connection;
use crate::client::server_message::Task;
use crate::client::{Client, ClientError, ErrorKind};

/// Between polls, in milliseconds: if the server suggests nothing, and the least and most it may.
const INTERVAL: u64 = 500;
const INTERVALS: (u64, u64) = (10, 30_000);

/// Cancels a task that is dropped before its end.
struct TaskGuard {
    connection: Connection,
    id: String,
    is_over: bool,
}

impl Drop for TaskGuard {
    fn drop(&mut self) {
        if !self.is_over {
            self.connection.request_detached("tasks/cancel", json!({"taskId": self.id}));
        }
    }
}

impl Client {
    /// Whether a request that does no harm twice is worth sending again after `error`.
    pub(crate) fn may_retry(&self, error: &ClientError) -> bool {
        error.is_transient() && !self.0.connection.router.closed.is_cancelled()
    }
}

impl Call {
    /// Follows `task` to the call's result. A new status or message counts as progress.
    pub(crate) async fn follow_task(&mut self, mut task: Task) -> Result<Value, Stop> {
        let connection = self.client.0.connection.clone();
        let is_modern = connection.revision.is_modern();
        let id = task.id.ok_or_else(|| invalid("has no id"))?;
        let about = json!({"taskId": id});
        let mut running = TaskGuard { connection, id, is_over: false };
        let (mut status, mut message, mut answered) = (String::new(), None, HashSet::new());
        // The task in the call's own result is a summary, without a result, an error or questions.
        let mut is_summary = true;
        loop {
            if task.status != status || task.message != message {
                self.events.advance();
            }
            if let Some(line) = task.message.as_ref().filter(|_| task.message != message) {
                self.events.step(line);
            }
            (status, message) = (task.status, task.message);
            running.is_over = matches!(&*status, "completed" | "failed" | "cancelled");
            match &*status {
                "cancelled" => {
                    let message = "the server cancelled the task that ran the call.";
                    return Err(ClientError::new(ErrorKind::Cancelled, message).into());
                }
                // On 2025-11-25, this waits for the end, and questions come while it does.
                "completed" | "failed" | "input_required" if !is_modern => {
                    let result = self.persist("tasks/result", &about).await?;
                    running.is_over = true;
                    return Ok(result);
                }
                "completed" | "failed" | "input_required" if is_summary => {}
                "completed" if task.result.is_object() => return Ok(task.result),
                "completed" => return Err(invalid("is complete but has no result")),
                "failed" => {
                    let redactor = running.connection.router.redaction.current();
                    return Err(ClientError::rpc(task.error, &redactor).into());
                }
                "input_required" => {
                    // A question may still be shown for a while after it was answered.
                    let mut requests = task.requests;
                    requests.retain(|(key, _)| answered.insert(key.clone()));
                    if requests.is_empty() {
                        self.wait(task.poll_interval_ms).await?;
                    } else {
                        let responses = self.answer_round(requests).await?;
                        let update = json!({"taskId": running.id, "inputResponses": responses});
                        self.persist("tasks/update", &update).await?;
                    }
                }
                "working" => self.wait(task.poll_interval_ms).await?,
                other => return Err(invalid(&format!("has the unknown status {}", quote(other)))),
            }
            task = Task::read(self.persist("tasks/get", &about).await?);
            is_summary = false;
        }
    }

    /// A request about a task. The task goes on through a passing failure, so the request is sent again.
    async fn persist(&mut self, method: &'static str, params: &Value) -> Result<Value, Stop> {
        // The JSON-RPC error of `tasks/result` is the task's own.
        let is_result = |error: &ClientError| {
            method == "tasks/result" && error.rpc_code().is_some() && error.http_status().is_none()
        };
        let mut backoff = Backoff::new();
        for _ in 0..Backoff::RETRIES {
            match self.request(method, params.clone(), Vec::new()).await {
                Err(Stop::Failed(error)) if self.client.may_retry(&error) && !is_result(&error) => {
                }
                ended => return ended,
            }
            self.in_time(backoff.wait()).await?;
        }
        self.request(method, params.clone(), Vec::new()).await
    }

    async fn wait(&mut self, suggested: Option<u64>) -> Result<(), ClientError> {
        let interval = suggested.unwrap_or(INTERVAL).clamp(INTERVALS.0, INTERVALS.1);
        let closed = self.client.0.connection.router.closed.clone();
        let pause = tokio::time::timeout(Duration::from_millis(interval), closed.cancelled());
        self.in_time(pause).await.map(drop)
    }
}

fn invalid(fault: &str) -> Stop {
    ClientError::new(ErrorKind::Protocol, format!("the server's task {fault}.")).into()
}
