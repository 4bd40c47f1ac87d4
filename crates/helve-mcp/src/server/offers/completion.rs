//! `completion/complete`: suggestions for an argument of a prompt or a template.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use helve_core::text::quote;
use helve_core::{Context, ToolError, ToolResult, code};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::incoming::{Incoming, Started};
use super::resources::NOT_FOUND;
use super::{Mounted, Offer, errand};
use crate::protocol::RpcError;

/// The protocol's limit.
const MOST_VALUES: usize = 100;
/// Of a request's parameters, which are read whole.
const MOST_BYTES: usize = 1024 * 1024;

pub(super) type Completer =
    Arc<dyn Fn(Partial, Context) -> BoxFuture<'static, ToolResult<Vec<String>>> + Send + Sync>;

/// An argument that the user is still typing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partial {
    typed: String,
    others: BTreeMap<String, String>,
}

impl Partial {
    /// What has been typed so far.
    pub fn typed(&self) -> &str {
        &self.typed
    }

    /// Another argument, if the client says that it is filled in. It has not been validated.
    pub fn other(&self, name: &str) -> Option<&str> {
        self.others.get(name).map(String::as_str)
    }

    /// The candidates that start with what has been typed, whatever their case.
    pub fn matching(&self, candidates: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
        let typed = self.typed.to_lowercase();
        let candidates = candidates.into_iter().map(Into::<String>::into);
        candidates.filter(|candidate| candidate.to_lowercase().starts_with(&typed)).collect()
    }
}

#[derive(Deserialize, Serialize)]
struct Complete {
    #[serde(rename = "ref")]
    target: Target,
    argument: Argument,
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<Filled>,
}

#[derive(Deserialize, Serialize)]
#[serde(tag = "type")]
enum Target {
    #[serde(rename = "ref/prompt")]
    Prompt { name: String },
    #[serde(rename = "ref/resource")]
    Template { uri: String },
}

#[derive(Deserialize, Serialize)]
struct Argument {
    name: String,
    value: String,
}

#[derive(Deserialize, Serialize)]
struct Filled {
    #[serde(default)]
    arguments: BTreeMap<String, String>,
}

pub(super) fn complete(incoming: Incoming) -> Started {
    if incoming.bytes > MOST_BYTES {
        return Err(RpcError::invalid_params(format_args!(
            "a completion takes at most {MOST_BYTES} bytes"
        )));
    }
    let complete: Complete = incoming.request.params.read("params")?;
    let (offers, caller) = (incoming.offers, incoming.caller);
    let offer = match &complete.target {
        Target::Prompt { name } => offers.prompt(name, caller),
        Target::Template { uri } => {
            let templates = offers.templates.iter().map(|template| &template.offer);
            let mut all = templates.chain(offers.resources.iter().map(|resource| &resource.offer));
            let Some(offer) = all.find(|offer| offer.key() == uri && offer.allows(caller)) else {
                return pass_on(incoming, uri, json!(complete));
            };
            Ok(offer)
        }
    };
    match offer {
        Ok(offer) => suggest(incoming, offer, complete),
        Err(error) => incoming.reply(Err(error), None),
    }
}

fn suggest(incoming: Incoming, offer: &Offer, complete: Complete) -> Started {
    let Argument { name, value } = complete.argument;
    let others = complete.context.map(|filled| filled.arguments).unwrap_or_default();
    let partial = Partial { typed: value, others };
    if !offer.takes(&name) {
        let message = format!("{} has no argument {}.", quote(offer.key()), quote(&name));
        return incoming.reply(Err(ToolError::new(code::INVALID_INPUT, message)), None);
    }
    let Some((_, completer)) = offer.completers.iter().rfind(|(argument, _)| *argument == name)
    else {
        let choices = offer.tool.input_schema()["properties"][&name]["enum"].as_array();
        let spell = |choice: &Value| choice.as_str().map_or_else(|| choice.to_string(), Into::into);
        let values = partial.matching(choices.into_iter().flatten().map(spell));
        return incoming.reply(Ok(result(values)), None);
    };
    let (completer, wanted) = (Arc::clone(completer), incoming.wanted());
    let job = offer.job(move |context| {
        let values = completer(partial.clone(), context);
        async { values.await.map(result) }
    });
    incoming.run(job, String::new(), wanted)
}

/// Asks the mounted server that lists the template.
fn pass_on(incoming: Incoming, template: &str, params: Value) -> Started {
    let mounts = Mounted::allowed(&incoming.toolset, incoming.caller);
    let (template, wanted) = (template.to_owned(), incoming.wanted());
    let job = errand::job("completion", move |context| {
        let (mounts, template, params) = (mounts.clone(), template.clone(), params.clone());
        async move {
            for mount in mounts {
                let listed = mount.templates(&context).await?;
                if listed.iter().any(|listed| listed["uriTemplate"] == template) {
                    let completion = mount.complete(params, &context).await?;
                    return Ok(completion.unwrap_or_else(|| result(Vec::new())));
                }
            }
            Err(ToolError::new(NOT_FOUND, format!("there is no template {}.", quote(&template))))
        }
    });
    incoming.run(job, String::new(), wanted)
}

fn result(mut values: Vec<String>) -> Value {
    let total = values.len();
    values.truncate(MOST_VALUES);
    json!({ "completion": { "values": values, "total": total, "hasMore": total > MOST_VALUES } })
}
