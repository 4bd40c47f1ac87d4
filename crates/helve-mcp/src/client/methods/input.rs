//! A server's questions: in the result of a round, or as a legacy server's own request.

use futures_util::future::BoxFuture;
use helve_core::text::quote;
use helve_core::{Answer, Question, ToolError, ToolResult};
use serde_json::{Map, Value, json};

use crate::client::call_events::Asked;
use crate::client::server_message::{Elicitation, InputRequests};
use crate::client::transport::Transport;
use crate::client::{ClientError, ErrorKind};
use crate::protocol::{Id, frame};

/// One round may hold this many questions, or it would be a way round the limit on rounds.
const QUESTIONS: usize = 32;

pub(crate) type Handler = Box<dyn FnMut(Question) -> BoxFuture<'static, ToolResult<Answer>> + Send>;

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

pub(crate) struct Input {
    handler: Option<Handler>,
    rounds: usize,
    max_rounds: usize,
}

/// Answers a legacy server's request when dropped, so that no way out leaves it waiting.
struct AnswerGuard<'a> {
    transport: &'a dyn Transport,
    id: Id,
    result: Value,
}

impl Drop for AnswerGuard<'_> {
    fn drop(&mut self) {
        self.transport.send_detached(frame::success(&self.id, &self.result).into());
    }
}

impl Input {
    pub(crate) fn new(handler: Option<Handler>, max_rounds: usize) -> Self {
        Self { handler, rounds: 0, max_rounds }
    }

    pub(crate) fn can_ask(&self) -> bool {
        self.handler.is_some()
    }

    pub(crate) async fn answer_request(
        &mut self,
        (id, question): Asked,
        transport: &dyn Transport,
    ) -> Result<(), Stop> {
        let mut answer = AnswerGuard { transport, id, result: json!({"action": "cancel"}) };
        self.count_round(1)?;
        answer.result = self.ask(question).await?;
        Ok(())
    }

    /// Answers one round of requests, under their keys.
    pub(crate) async fn answer_round(
        &mut self,
        requests: InputRequests,
    ) -> Result<Map<String, Value>, Stop> {
        self.count_round(requests.len())?;
        let mut responses = Map::new();
        for (key, request) in requests {
            let question = request.map_err(|method| {
                unanswerable(&format!("for {}, which is not offered", quote(&method)))
            })?;
            responses.insert(key, self.ask(question).await?);
        }
        Ok(responses)
    }

    fn count_round(&mut self, questions: usize) -> Result<(), ClientError> {
        self.rounds += 1;
        let limit = if self.rounds > self.max_rounds {
            format!("{} rounds", self.max_rounds)
        } else if questions > QUESTIONS {
            format!("{QUESTIONS} questions a round")
        } else {
            return Ok(());
        };
        let message = format!("the server asked for more input than the limit of {limit}.");
        Err(ClientError::midway(ErrorKind::Limit, message))
    }

    /// Gives the result of `elicitation/create`.
    async fn ask(&mut self, Elicitation { message, form }: Elicitation) -> Result<Value, Stop> {
        let Some(form) = form else {
            return Err(unanswerable(&format!("{} in a way other than a form", quote(&message))));
        };
        let Some(handler) = &mut self.handler else {
            return Err(unanswerable(&format!("{} where nobody can be asked", quote(&message))));
        };
        Ok(match handler(Question::new(message, form.clone())).await.map_err(Stop::Unanswered)? {
            Answer::Accept(reply) => json!({"action": "accept", "content": filled(reply, &form)}),
            Answer::Decline => json!({"action": "decline"}),
            _ => json!({"action": "cancel"}),
        })
    }
}

fn unanswerable(what: &str) -> Stop {
    ClientError::midway(ErrorKind::InputRequired, format!("the server asked {what}.")).into()
}

/// The reply, with the form's defaults for what it leaves out.
fn filled(reply: Value, form: &Value) -> Value {
    let mut reply = match reply {
        Value::Object(fields) => fields,
        Value::Null => Map::new(),
        other => return other,
    };
    for (name, field) in form["properties"].as_object().into_iter().flatten() {
        if let Some(default) = field.get("default").filter(|default| !default.is_null()) {
            reply.entry(name).or_insert_with(|| default.clone());
        }
    }
    reply.into()
}
