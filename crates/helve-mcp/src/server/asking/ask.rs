//! One question of the pipeline's, as requests to the client and their responses so far.

use std::collections::BTreeMap;

use helve_core::{Answer, Context, Question};
use serde_json::{Map, Value, json};

use super::state;
use crate::protocol::{ClientCapabilities, InputKind, InputRequest};

tokio::task_local! {
    /// What a `Peer` wants sent in place of the question that it is asking. It is no part of the question, so that a
    /// form relayed from another server cannot pass for it.
    pub(super) static STAGED: BTreeMap<String, InputRequest>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Approval,
    Question,
    /// Under keys of the handler's choosing.
    Peer,
}

pub(super) struct Ask {
    pub(super) purpose: Purpose,
    /// The requests that have no response yet.
    pub(super) open: BTreeMap<String, InputRequest>,
    responses: Map<String, Value>,
    /// For an approval, the digest of the call. Its message would not do: that follows the order of the arguments.
    approves: Option<String>,
}

impl Ask {
    pub(super) fn of(question: &Question) -> Self {
        let form = |key: &str| {
            [(key.into(), InputRequest::form(question.message(), question.schema().clone()))].into()
        };
        let (purpose, open) = match STAGED.try_with(Clone::clone) {
            _ if question.is_approval() => (Purpose::Approval, form("approval")),
            Ok(staged) => (Purpose::Peer, staged),
            Err(_) => (Purpose::Question, form("question")),
        };
        let approves = Context::current().filter(|_| question.is_approval()).map(|call| {
            state::digest(json!([
                call.tool().name(),
                call.tool().effect().to_string(),
                call.arguments()
            ]))
        });
        Self { purpose, open, responses: Map::new(), approves }
    }

    /// The kinds that this needs and the client does not take.
    pub(super) fn lacking(&self, client: ClientCapabilities) -> impl Iterator<Item = InputKind> {
        self.open.values().map(InputRequest::kind).filter(move |kind| !client.take(*kind))
    }

    /// Whether this only asks for a yes, as an approval does, and one that is relayed from another server.
    pub(super) fn is_confirmation(&self) -> bool {
        let has_fields = |request: &InputRequest| {
            request.params["requestedSchema"]["properties"]
                .as_object()
                .is_some_and(|all| !all.is_empty())
        };
        self.purpose != Purpose::Peer && !self.open.values().any(has_fields)
    }

    /// Tells each open request from any other that a call might make.
    pub(super) fn digests(&self) -> Vec<(String, InputKind, String)> {
        let digest = |(key, request): (&String, &InputRequest)| {
            let whole = || json!([self.purpose == Purpose::Approval, key, request.to_json()]);
            (
                key.clone(),
                request.kind,
                self.approves.clone().unwrap_or_else(|| state::digest(whole())),
            )
        };
        self.open.iter().map(digest).collect()
    }

    /// Takes `response` if it answers the open request `key`.
    pub(super) fn fill(&mut self, key: &str, response: Value) -> bool {
        let fits = self.open.get(key).is_some_and(|request| request.kind.fits(&response));
        if fits {
            self.open.remove(key);
            self.responses.insert(key.to_owned(), response);
        }
        fits
    }

    /// The `inputRequests` of a round.
    pub(super) fn to_json(&self) -> Value {
        self.open.iter().map(|(key, request)| (key.clone(), request.to_json())).collect()
    }

    pub(super) fn into_answer(self) -> Answer {
        if self.purpose == Purpose::Peer {
            return Answer::Accept(self.responses.into());
        }
        let response = self.responses.into_values().next().unwrap_or_default();
        match response["action"].as_str() {
            Some("accept") => {
                Answer::Accept(response["content"].as_object().cloned().unwrap_or_default().into())
            }
            Some("decline") => Answer::Decline,
            _ => Answer::Cancel,
        }
    }
}
