//! The calls of one script, each nested in the call of `run_code`.

use helve_core::{
    __private::replace_lone_surrogates, Call, CancellationToken, Content, Context, Outcome, Ran,
    Value, code, json,
};
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::engine::{Reply, Request};

/// The largest whole number that JavaScript tells from its neighbours.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// The extension of every call that a script makes, and so of those nested in them.
pub(crate) struct InScript;

/// What became of a call.
pub(crate) struct Made {
    pub(crate) name: String,
    /// `ok`, or the code of its error.
    pub(crate) code: String,
    pub(crate) ran: Ran,
    /// Whether the script was given its outcome.
    pub(crate) is_awaited: bool,
}

pub(crate) struct Calls {
    context: Context,
    /// No larger reply fits in the script's memory.
    max_reply_bytes: usize,
    cancel: CancellationToken,
    running: JoinSet<(usize, Outcome)>,
    made: Vec<Made>,
}

impl Calls {
    pub(crate) fn new(context: &Context, max_reply_bytes: usize) -> Self {
        let (cancel, running, made) = Default::default();
        Self { context: context.clone(), max_reply_bytes, cancel, running, made }
    }

    pub(crate) fn count(&self) -> usize {
        self.made.len()
    }

    pub(crate) fn start(&mut self, Request { name, arguments }: Request) {
        let mended = replace_lone_surrogates(arguments.as_bytes());
        let arguments = mended.and_then(|json| String::from_utf8(json).ok()).unwrap_or(arguments);
        let call = Call::from_text(&name, arguments)
            .result_limit(0)
            .cancellation(self.cancel.clone())
            .extension(InScript)
            // Tasks start in any order, and calls on one file must keep the script's.
            .__turn(self.context.toolset().__take_turn(&name));
        let (id, context) = (self.made.len(), self.context.clone());
        self.made.push(Made {
            name,
            code: code::INTERNAL.to_owned(),
            ran: Ran::Maybe,
            is_awaited: false,
        });
        self.running.spawn(async move { (id, context.call(call).await) }.in_current_span());
    }

    /// The reply to the next call that ends. `None` if its task was lost.
    pub(crate) async fn reply(&mut self) -> Option<Reply> {
        let (id, outcome) = self.running.join_next().await?.ok()?;
        self.note(id, &outcome).is_awaited = true;
        let json = for_script(&outcome).to_string();
        if json.len() <= self.max_reply_bytes {
            return Some((id, json));
        }
        let (name, code, bytes) = (&self.made[id].name, code::OUTPUT_LIMIT, json.len());
        let message = format!(
            "{code}: {name} did run, but its result of {bytes} bytes is too large for a script. Narrow the call."
        );
        Some((id, json!({"code": code, "message": message}).to_string()))
    }

    /// Cancels the calls that are under way, and waits for them.
    pub(crate) async fn close(mut self) -> Vec<Made> {
        self.cancel.cancel();
        while let Some(ended) = self.running.join_next().await {
            if let Ok((id, outcome)) = ended {
                self.note(id, &outcome);
            }
        }
        self.made
    }

    fn note(&mut self, id: usize, outcome: &Outcome) -> &mut Made {
        let made = &mut self.made[id];
        let (code, ran) =
            outcome.error().map_or(("ok", Ran::Yes), |error| (error.code(), error.ran()));
        (made.code, made.ran) = (code.to_owned(), ran);
        made
    }
}

/// What the call's promise gives, or the fields of its error.
fn for_script(outcome: &Outcome) -> Value {
    let mut reply = match outcome.error() {
        Some(error) => {
            json!({"code": error.code(), "message": outcome.text(), "details": error.details()})
        }
        None => {
            let content: Vec<_> = outcome.content().iter().map(Content::as_json).collect();
            json!({"text": outcome.text(), "content": content})
        }
    };
    if let Some(data) = outcome.data() {
        reply["data"] = data.clone();
    }
    quote_large_integers(&mut reply);
    reply
}

/// JavaScript would round them, and an id that is rounded names something else.
fn quote_large_integers(value: &mut Value) {
    let mut values = vec![value];
    while let Some(value) = values.pop() {
        let size = value.as_u64().or(value.as_i64().map(i64::unsigned_abs));
        match value {
            Value::Array(items) => values.extend(items),
            Value::Object(fields) => values.extend(fields.values_mut()),
            _ if size > Some(MAX_SAFE_INTEGER) => *value = value.to_string().into(),
            _ => {}
        }
    }
}
