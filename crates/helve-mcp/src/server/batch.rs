//! JSON-RPC batches, which the two oldest revisions allow.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use helve_core::__private::Unread;
use serde::de::{Deserializer, Error, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::outbox::{Outbox, SharedOutbox};
use super::session::Pending;
use crate::protocol::{Revision, RpcError, frame};

/// A batch's answers are held until its last, so their number has a limit.
const MESSAGES: usize = 100;

pub(super) fn start(
    json: &str,
    revision: Option<Revision>,
    outbox: &SharedOutbox,
    receive: &dyn Fn(&[u8], &SharedOutbox) -> Option<Pending>,
) -> Result<Option<Pending>, RpcError> {
    let invalid = |why: &str| RpcError::invalid_request(why);
    if !revision.is_some_and(Revision::has_batches) {
        return Err(invalid(
            "a batch needs a session of revision 2025-03-26 or older; send its messages one by one",
        ));
    }
    let messages = serde_json::Deserializer::from_str(json).deserialize_seq(Messages).ok();
    let messages = messages
        .ok_or_else(|| invalid(&format!("a batch must hold from 1 to {MESSAGES} messages")))?;

    let gathered: SharedOutbox =
        Arc::new(Gathered { answers: Mutex::default(), outbox: Arc::clone(outbox) });
    let mut pending = Vec::new();
    for message in messages {
        if message.get().starts_with('[') {
            gathered.respond(frame::failure(None, &invalid("a batch cannot hold a batch")));
        } else {
            pending.extend(receive(message.get().as_bytes(), &gathered));
        }
    }
    Ok((!pending.is_empty()).then(|| -> Pending {
        Box::pin(async {
            tokio::task::JoinSet::from_iter(pending).join_all().await;
        })
    }))
}

struct Messages;

impl<'de> Visitor<'de> for Messages {
    type Value = Vec<&'de RawValue>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "from 1 to {MESSAGES} messages")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Self::Value, A::Error> {
        let elements = std::iter::from_fn(|| elements.next_element().transpose());
        let messages: Self::Value = elements.take(MESSAGES + 1).collect::<Result<_, _>>()?;
        match messages.len() {
            1..=MESSAGES => Ok(messages),
            length => Err(A::Error::invalid_length(length, &self)),
        }
    }
}

/// Sends its answers as one array when the last request lets go of it. Answers that are too large to keep until then
/// go ahead in arrays of their own, since they would hold back the very calls that they wait for.
struct Gathered {
    answers: Mutex<Unread>,
    outbox: SharedOutbox,
}

impl Gathered {
    /// Adds an answer, and gives the array so far if it has to go.
    fn add(&self, message: Vec<u8>) -> Option<Vec<u8>> {
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let separator = if answers.as_ref().is_empty() { b"[" } else { b"," };
        answers.push(separator);
        answers.push(&message);
        (!answers.may_be_kept()).then(|| close(&mut answers))
    }
}

fn close(answers: &mut Unread) -> Vec<u8> {
    answers.push(b"]");
    std::mem::take(answers).into_vec()
}

impl Outbox for Gathered {
    fn respond(&self, message: Vec<u8>) {
        self.add(message).into_iter().for_each(|array| self.outbox.notify(array));
    }

    fn deliver(&self, message: Vec<u8>) {
        self.add(message).into_iter().for_each(|array| self.outbox.deliver_early(array));
    }

    fn notify(&self, message: Vec<u8>) {
        self.outbox.notify(message);
    }

    fn is_congested(&self) -> bool {
        self.outbox.is_congested()
    }

    fn is_closed(&self) -> bool {
        self.outbox.is_closed()
    }
}

impl Drop for Gathered {
    fn drop(&mut self) {
        let answers = self.answers.get_mut().unwrap_or_else(PoisonError::into_inner);
        if !answers.as_ref().is_empty() {
            self.outbox.respond(close(answers));
        }
    }
}
