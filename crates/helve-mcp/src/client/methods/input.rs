//! A server's questions: in the result of a round, or as a legacy server's own request.

use std::time::Duration;

use futures_util::future::BoxFuture;
use helve_core::text::{quote, sanitize_text};
use helve_core::{Answer, Question, ToolResult};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::call::{Call, Stop};
use crate::client::call_events::Asked;
use crate::client::link::Link;
use crate::client::{ClientError, ErrorKind};

/// One round may hold this many questions, or it would be a way round the limit on rounds.
const QUESTIONS: usize = 32;
/// A round with no question means "not yet", and is not sent again at once.
const BREATH: Duration = Duration::from_millis(50);

pub(crate) type Handler = Box<dyn FnMut(Question) -> BoxFuture<'static, ToolResult<Answer>> + Send>;

pub(crate) struct Input {
    handler: Option<Handler>,
    rounds: usize,
    max_rounds: usize,
}

/// Answers a legacy server's request when dropped, so that no way out leaves it waiting.
struct Owed<'a> {
    link: &'a Link,
    id: Value,
    result: Value,
}

impl Drop for Owed<'_> {
    fn drop(&mut self) {
        self.link.tell(json!({"jsonrpc": "2.0", "id": self.id, "result": self.result}));
    }
}

impl Input {
    pub(crate) fn new(handler: Option<Handler>, max_rounds: usize) -> Self {
        Self { handler, rounds: 0, max_rounds }
    }

    pub(crate) fn can_ask(&self) -> bool {
        self.handler.is_some()
    }

    pub(crate) async fn answer_request(&mut self, asked: Asked, link: &Link) -> Result<(), Stop> {
        let mut owed = Owed { link, id: asked.id, result: json!({"action": "cancel"}) };
        self.count_round(1)?;
        owed.result = self.ask(&asked.params).await?;
        Ok(())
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

    /// From the parameters of `elicitation/create` to its result.
    async fn ask(&mut self, params: &Value) -> Result<Value, Stop> {
        let message = sanitize_text(params["message"].as_str().unwrap_or_default());
        if params["mode"].as_str().is_some_and(|mode| mode != "form") {
            return Err(unanswerable(&format!("{} in a way other than a form", quote(&message))));
        }
        let Some(handler) = &mut self.handler else {
            return Err(unanswerable(&format!("{} where nobody can be asked", quote(&message))));
        };
        let form = params.get("requestedSchema").filter(|form| form.is_object()).cloned();
        let form = form.unwrap_or_else(|| json!({"type": "object", "properties": {}}));
        Ok(match handler(Question::new(message, form.clone())).await.map_err(Stop::Unanswered)? {
            Answer::Accept(reply) => json!({"action": "accept", "content": filled(reply, &form)}),
            Answer::Decline => json!({"action": "decline"}),
            _ => json!({"action": "cancel"}),
        })
    }
}

impl Call {
    /// Turns `params` into those of the round that follows an `input_required` result.
    pub(crate) async fn next_round(
        &mut self,
        result: &Value,
        params: &mut Value,
    ) -> Result<(), Stop> {
        let responses = self.answer_all(result["inputRequests"].as_object().into_iter().flatten());
        let responses = responses.await?;
        if responses.is_empty() {
            self.in_time(tokio::time::sleep(BREATH)).await?;
        }
        let responses = Some(responses).filter(|all| !all.is_empty()).map(Value::Object);
        let state = result.get("requestState").filter(|state| !state.is_null()).cloned();
        if let Value::Object(params) = params {
            for (key, value) in [("inputResponses", responses), ("requestState", state)] {
                params.shift_remove(key);
                params.extend(value.map(|value| (key.to_owned(), value)));
            }
        }
        Ok(())
    }

    /// Answers one round of requests, under their keys.
    pub(crate) async fn answer_all<'a>(
        &mut self,
        requests: impl IntoIterator<Item = (&'a String, &'a Value)>,
    ) -> Result<Map<String, Value>, Stop> {
        let requests: Vec<_> = requests.into_iter().collect();
        self.input.count_round(requests.len())?;
        let (paused, mut responses) = (Instant::now(), Map::new());
        for (key, request) in requests {
            let method = request["method"].as_str().unwrap_or_default();
            if method != "elicitation/create" {
                return Err(unanswerable(&format!("for {}, which is not offered", quote(method))));
            }
            responses.insert(key.clone(), self.input.ask(&request["params"]).await?);
        }
        self.deadline.resume(paused);
        Ok(responses)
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
