//! Polling, when a server answers a call with a task.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use helve_core::Level;
use helve_core::text::quote;
use serde_json::{Value, json};

use super::call::{Call, Stop};
use crate::client::session::Session;
use crate::client::{ClientError, ErrorKind};

/// Between polls, in milliseconds: if the server suggests nothing, and the least and most it may.
const INTERVAL: u64 = 500;
const INTERVALS: (u64, u64) = (10, 30_000);

/// Cancels a task that is dropped before its end.
struct Running {
    session: Arc<Session>,
    id: Value,
    is_over: bool,
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.is_over {
            self.session.tell("tasks/cancel", json!({"taskId": self.id}));
        }
    }
}

impl Call {
    /// Follows `task` to the call's result. A new status or message counts as progress.
    pub(crate) async fn follow_task(&mut self, mut task: Value) -> Result<Value, Stop> {
        let session = Arc::clone(&self.client.0.session);
        let is_modern = session.is_modern;
        if !task["taskId"].is_string() {
            return Err(invalid("has no id"));
        }
        let mut running = Running { session, id: task["taskId"].clone(), is_over: false };
        let about = json!({"taskId": running.id});
        let (mut last, mut answered) = ((Value::Null, Value::Null), HashSet::new());
        // The task in the call's own result is a summary, without a result, an error or questions.
        let mut is_summary = true;
        loop {
            let now = (task["status"].clone(), task["statusMessage"].clone());
            if now != last {
                self.mailbox.advance();
                if let Some(message) = now.1.as_str().filter(|_| now.1 != last.1) {
                    self.mailbox.say(Level::Info, message);
                }
                last = now;
            }
            let status = last.0.as_str().unwrap_or_default();
            running.is_over = matches!(status, "completed" | "failed" | "cancelled");
            match status {
                "cancelled" => {
                    let message = "the server cancelled the task that ran the call.";
                    return Err(ClientError::new(ErrorKind::Cancelled, message).into());
                }
                // On 2025-11-25, this waits for the end, and questions come while it does.
                "completed" | "failed" | "input_required" if !is_modern => {
                    let result = self.request("tasks/result", about, Vec::new()).await?;
                    running.is_over = true;
                    return Ok(result);
                }
                "completed" | "failed" | "input_required" if is_summary => {}
                "completed" if task["result"].is_object() => return Ok(task["result"].take()),
                "completed" => return Err(invalid("is complete but has no result")),
                "failed" => {
                    let redactor = running.session.link.router().redaction.current();
                    return Err(ClientError::rpc(task["error"].take(), &redactor).into());
                }
                "input_required" => {
                    // A question may still be shown for a while after it was answered.
                    let mut requests =
                        task["inputRequests"].as_object().cloned().unwrap_or_default();
                    requests.retain(|key, _| answered.insert(key.clone()));
                    if requests.is_empty() {
                        self.wait(&task).await?;
                    } else {
                        let responses = self.answer_all(&requests).await?;
                        let update = json!({"taskId": running.id, "inputResponses": responses});
                        self.request("tasks/update", update, Vec::new()).await?;
                    }
                }
                "working" => self.wait(&task).await?,
                other => return Err(invalid(&format!("has the unknown status {}", quote(other)))),
            }
            task = self.request("tasks/get", about.clone(), Vec::new()).await?;
            is_summary = false;
        }
    }

    async fn wait(&mut self, task: &Value) -> Result<(), ClientError> {
        let suggested = task["pollIntervalMs"].as_u64().or(task["pollInterval"].as_u64());
        let interval = suggested.unwrap_or(INTERVAL).clamp(INTERVALS.0, INTERVALS.1);
        let closed = self.client.0.session.link.router().closed.clone();
        let pause = tokio::time::timeout(Duration::from_millis(interval), closed.cancelled());
        self.in_time(pause).await.map(drop)
    }
}

fn invalid(fault: &str) -> Stop {
    ClientError::new(ErrorKind::Protocol, format!("the server's task {fault}.")).into()
}
