//! One question of the pipeline's, as requests to the client and their responses so far.

use std::collections::BTreeMap;

use helve_core::{Answer, Context, Question};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::state;
use crate::protocol::{ClientCapabilities, InputKind, InputRequest};

/// The requests of a `Peer`, as the payload of a question. They are no part of its form, so that a form relayed from
/// another server cannot pass for them.
pub(super) fn to_payload(requests: &BTreeMap<String, InputRequest>) -> Value {
    requests
        .iter()
        .map(|(key, request)| (key.clone(), json!([request.kind, request.params])))
        .collect()
}

fn from_payload(payload: &Value) -> Option<BTreeMap<String, InputRequest>> {
    let requests = BTreeMap::<String, (InputKind, Value)>::deserialize(payload).ok()?.into_iter();
    Some(requests.map(|(key, (kind, params))| (key, InputRequest { kind, params })).collect())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Approval,
    Question,
    /// Under keys of the handler's choosing.
    Peer,
}

pub(in crate::server) struct Ask {
    pub(super) purpose: Purpose,
    /// The requests that have no response yet.
    pub(in crate::server) open: BTreeMap<String, InputRequest>,
    responses: Map<String, Value>,
    /// For an approval, the digest of the call. Its message would not do: that follows the order of the arguments.
    approves: Option<String>,
    /// Which of a job's questions this passes on. The job may have moved on to another by the next round.
    relays: Option<String>,
}

impl Ask {
    pub(in crate::server) fn of(question: &Question) -> Self {
        let form = |key: &str| {
            [(key.into(), InputRequest::form(question.message(), question.schema().clone()))].into()
        };
        let (purpose, open) = match question.__payload().and_then(from_payload) {
            _ if question.is_approval() => (Purpose::Approval, form("approval")),
            Some(requests) => (Purpose::Peer, requests),
            None => (Purpose::Question, form("question")),
        };
        let approves = Context::current().filter(|_| question.is_approval()).map(|call| {
            state::digest(json!([
                call.tool().name(),
                call.tool().effect().to_string(),
                call.arguments()
            ]))
        });
        Self {
            purpose,
            open,
            responses: Map::new(),
            approves,
            relays: question.__relays().map(str::to_owned),
        }
    }

    /// The kinds that this needs and the client does not take.
    pub(in crate::server) fn lacking(
        &self,
        client: ClientCapabilities,
    ) -> impl Iterator<Item = InputKind> {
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
            let digest = match (&self.relays, &self.approves) {
                (Some(question), _) => state::digest(json!([question, whole()])),
                (None, Some(call)) => call.clone(),
                (None, None) => state::digest(whole()),
            };
            (key.clone(), request.kind, digest)
        };
        self.open.iter().map(digest).collect()
    }

    /// Takes `response` if it answers the open request `key`.
    pub(in crate::server) fn fill(&mut self, key: &str, response: Value) -> bool {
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

    pub(in crate::server) fn into_answer(self) -> Answer {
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
