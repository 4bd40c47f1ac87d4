//! One call from start to outcome, however many requests that takes.

use std::pin::pin;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use helve_core::text::quote;
use helve_core::{Level, Outcome, Ran, ToolError};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::deadline::Deadline;
use super::input::Input;
use super::param_headers;
use crate::client::call_events::{Asked, CallEvents};
use crate::client::error::HEADER_MISMATCH;
use crate::client::link::Mirrored;
use crate::client::router::Reply;
use crate::client::session::Extras;
use crate::client::{Client, ClientError, Definition, ErrorKind, Request, ToolRef};
use crate::protocol::outcome;

/// Why a call ends without a result.
pub(crate) enum Stop {
    Failed(ClientError),
    /// The caller's own input handler gave this error.
    Unanswered(ToolError),
}

impl From<ClientError> for Stop {
    fn from(error: ClientError) -> Self {
        Self::Failed(error)
    }
}

pub(crate) struct Call {
    pub(crate) client: Client,
    pub(crate) mailbox: Arc<CallEvents>,
    pub(crate) deadline: Deadline,
    pub(crate) input: Input,
    questions: mpsc::Receiver<Asked>,
    /// Whether the server has taken up the call, so that no later refusal means "never ran".
    has_begun: bool,
}

impl Call {
    /// `level` is that of the logs to keep, if anybody reads events.
    pub(crate) fn start(
        request: Request,
        level: Option<Level>,
    ) -> (Arc<CallEvents>, BoxFuture<'static, Result<Outcome, ClientError>>) {
        let Request { client, tool, arguments, settings, handler, log_level } = request;
        let redactor = client.0.session.link.router().redaction.current();
        let (mailbox, questions) = CallEvents::new(&tool.name, level, handler.is_some(), redactor);
        let mailbox = Arc::new(mailbox);
        let shared = Arc::clone(&mailbox);
        let outcome = async move {
            let link = client.0.session.link.clone();
            let deadline = Deadline::start(link, settings.timeout, settings.max_timeout);
            let input = Input::new(handler, settings.max_rounds);
            let mut call = Self { client, mailbox, deadline, input, questions, has_begun: false };
            let ending = call.run(tool, arguments, level.and(log_level)).await;
            call.conclude(ending)
        };
        (shared, outcome.boxed())
    }

    async fn run(
        &mut self,
        tool: ToolRef,
        arguments: Value,
        log_level: Option<Level>,
    ) -> Result<Value, Stop> {
        let arguments = if arguments.is_null() { json!({}) } else { arguments };
        if !arguments.is_object() {
            let message = format!("the arguments for {} must be an object.", quote(&tool.name));
            return Err(ClientError::new(ErrorKind::Invalid, message).into());
        }
        let ToolRef { name, definition } = tool;
        let mut definition = definition.or_else(|| self.client.known().get(&name).cloned());
        if definition.is_none() && self.needs_definition() {
            definition = self.relist(&name).await?;
        }
        self.prepare_legacy(log_level).await?;

        let mut params = json!({"name": name});
        params["arguments"] = arguments;
        let is_modern = self.client.0.session.is_modern;
        let execution = definition.as_ref().map(|tool| &tool.as_json()["execution"]);
        if !is_modern && execution.is_some_and(|execution| execution["taskSupport"] == "required") {
            params["task"] = json!({});
        }
        let mut may_relist = self.client.mirrors();
        loop {
            let mirrored = match definition.as_ref().filter(|_| self.client.mirrors()) {
                Some(tool) => param_headers::headers(tool, &params["arguments"])?,
                None => Vec::new(),
            };
            let result = match self.request("tools/call", params.clone(), mirrored).await {
                Err(Stop::Failed(e)) if may_relist && e.rpc_code() == Some(HEADER_MISMATCH) => {
                    may_relist = false;
                    definition = self.relist(&name).await?;
                    continue;
                }
                result => result?,
            };
            self.has_begun = true;
            match result["resultType"].as_str() {
                Some("input_required") => self.next_round(&result, &mut params).await?,
                Some("task") => return self.follow_task(result).await,
                None if result["task"]["taskId"].is_string() => {
                    return self.follow_task(result["task"].clone()).await;
                }
                Some("complete") | None => return Ok(result),
                Some(kind) => {
                    let message =
                        format!("the server's result has the unknown type {}.", quote(kind));
                    return Err(ClientError::new(ErrorKind::Protocol, message).into());
                }
            }
        }
    }

    /// Whether the definition can change how the call is sent: by its headers, or as a legacy task.
    fn needs_definition(&self) -> bool {
        self.client.mirrors()
            || self.client.0.greeting.capability("tasks")["requests"]["tools"]["call"].is_object()
    }

    /// A tool that is not listed is still called: servers may take more names than they list.
    async fn relist(&mut self, name: &str) -> Result<Option<Definition>, ClientError> {
        let client = self.client.clone();
        match self.in_time(client.look_up(name)).await? {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Rpc) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Before 2026-07-28, the level of logs and the channel for questions belong to the connection.
    async fn prepare_legacy(&mut self, log_level: Option<Level>) -> Result<(), ClientError> {
        let client = self.client.clone();
        let session = &client.0.session;
        if session.is_modern {
            return Ok(());
        }
        if let Some(level) = log_level
            && !client.0.greeting.capability("logging").is_null()
        {
            let set =
                session.request("logging/setLevel", json!({"level": level}), Extras::default());
            // The call is worth making without its logs.
            let _ = self.in_time(set).await?;
        }
        if let Some(http) = session.link.http().filter(|_| self.input.can_ask()) {
            self.in_time(http.listen_for_questions()).await?;
        }
        Ok(())
    }

    /// Awaits something that runs no tool, under the deadline.
    pub(crate) async fn in_time<T>(
        &mut self,
        work: impl Future<Output = T>,
    ) -> Result<T, ClientError> {
        tokio::select! {
            biased;
            done = work => Ok(done),
            late = self.deadline.passed(&self.mailbox) => Err(late.with_ran(Ran::No)),
        }
    }

    /// One request of this call, under the deadline, answering a legacy server's questions meanwhile.
    pub(crate) async fn request(
        &mut self,
        method: &str,
        params: Value,
        mirrored: Mirrored,
    ) -> Result<Value, Stop> {
        let session = Arc::clone(&self.client.0.session);
        let mailbox = Some(Arc::clone(&self.mailbox));
        let extras = Extras { mailbox, mirrored, can_ask: self.input.can_ask() };
        let mut reply = pin!(session.request(method, params, extras));
        let reply: Reply = loop {
            let asked = tokio::select! {
                biased;
                reply = &mut reply => break reply,
                late = self.deadline.passed(&self.mailbox) => break Err(late),
                Some(asked) = self.questions.recv() => asked,
            };
            self.has_begun = true;
            let paused = Instant::now();
            tokio::select! {
                biased;
                reply = &mut reply => break reply,
                answered = self.input.answer_request(asked, &session.link) => answered?,
            }
            self.deadline.resume(paused);
        };
        Ok(reply?)
    }

    fn conclude(&self, ending: Result<Value, Stop>) -> Result<Outcome, ClientError> {
        match ending {
            Ok(result) => {
                let mut outcome = outcome::from_result(result);
                // A success is the user's data, in which a password may be an ordinary word.
                if outcome.is_error() {
                    self.client.0.session.link.router().redaction.current().redact(&mut outcome);
                }
                Ok(outcome)
            }
            Err(Stop::Unanswered(error)) => Ok(error.with_ran(Ran::Maybe).into()),
            Err(Stop::Failed(error)) => {
                if let Some(outcome) = error.rpc_data().and_then(outcome::from_error_data) {
                    return Ok(outcome);
                }
                let error = if self.has_begun { error.with_ran(Ran::Maybe) } else { error };
                Err(self.client.0.session.explain(error))
            }
        }
    }
}
