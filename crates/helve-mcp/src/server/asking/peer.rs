//! A handler's way to what only an MCP client can give.

use std::collections::BTreeMap;

use helve_core::text::quote;
use helve_core::{Answer, Context, ToolError, ToolResult, code};
use serde_json::{Map, Value};

use super::ask::to_payload;
use crate::protocol::{ClientCapabilities, InputKind, InputRequest, input};

/// The MCP client that made a call. A handler gets it from `context.extension::<Peer>()`; on other hosts there is none.
///
/// Prefer [`Context::ask`], which works on every host. This is for sampling, roots and URLs, and for several requests at once.
#[derive(Clone, Debug)]
pub struct Peer {
    pub(crate) capabilities: ClientCapabilities,
    pub(crate) is_modern: bool,
}

impl Peer {
    /// Whether the client declared that it takes this kind of request.
    pub fn supports(&self, kind: InputKind) -> bool {
        self.capabilities.take(kind)
    }

    /// Sends `requests` in one round, and returns the client's result for each under its key. A result has the shape
    /// that its kind demands; a form's `content` is not checked against the form.
    ///
    /// The call waits as in [`Context::ask`], and this counts as one of its questions.
    ///
    /// # Errors
    ///
    /// Those of [`Context::ask`]: `denied` if the client does not take one of the kinds. `internal` if a key is repeated.
    pub async fn request<K: Into<String>>(
        &self,
        context: &Context,
        requests: impl IntoIterator<Item = (K, InputRequest)>,
    ) -> ToolResult<Map<String, Value>> {
        let (tool, mut keyed) = (context.__called_name(), BTreeMap::new());
        for (key, mut request) in requests {
            let key = key.into();
            if keyed.contains_key(&key) {
                let message = format!("{tool} gave two requests the key {}.", quote(&key));
                return Err(ToolError::new(code::INTERNAL, message));
            }
            request.redact(context);
            if let (true, Value::Object(params)) = (self.is_modern, &mut request.params) {
                params.shift_remove(input::ELICITATION_ID);
            }
            keyed.insert(key, request);
        }
        if keyed.is_empty() {
            return Ok(Map::new());
        }
        // Through the pipeline, which parks the call and counts its questions.
        match context.__ask_host(to_payload(&keyed)).await? {
            Answer::Accept(Value::Object(results))
                if keyed.keys().all(|key| results.contains_key(key)) =>
            {
                Ok(results)
            }
            _ => {
                Err(ToolError::new(code::DENIED, format!("{tool} got no answer from the client.")))
            }
        }
    }
}
