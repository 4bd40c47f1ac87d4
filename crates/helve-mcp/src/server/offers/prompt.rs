//! Prompts: their definition, `prompts/list` and `prompts/get`.

use helve_core::text::{nearest, quote};
use helve_core::{Caller, Context, Input, ToolError, ToolResult};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::errand::{self, Wanted};
use super::incoming::{Incoming, Started};
use super::offer::{Offer, setters};
use super::resources::NOT_FOUND;
use super::{IntoMessages, Offers};
use crate::protocol::Revision;

/// Messages that a user picks from the client's menu, often as a slash command.
///
/// ```
/// use helve_mcp::{Message, Prompt};
///
/// let tidy = Prompt::new("tidy", |(): (), _| async {
///     vec![Message::user("Tidy my notes."), Message::assistant("Which ones?")]
/// })
/// .description("Start tidying.");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Prompt {
    pub(super) offer: Offer,
}

impl Prompt {
    /// A prompt whose arguments are the fields of `A`, or `()` for none.
    ///
    /// Clients send each argument as a string. They are repaired and validated as a tool's are, so a field may be a
    /// number or an enum.
    pub fn new<A, F>(
        name: impl Into<String>,
        handler: impl Fn(A, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: Input,
        F: Future<Output: IntoMessages> + Send + 'static,
    {
        let name = name.into();
        let tool = errand::tool(&name, move |arguments, context: Context| {
            let wanted = context.extension::<Wanted>();
            let revision = wanted.map_or(Revision::NEWEST_LEGACY, |wanted| wanted.revision);
            let messages = handler(arguments, context);
            async move {
                let messages = messages.await.into_messages()?.into_iter();
                Ok(
                    json!({ "messages": messages.map(|it| it.into_json(revision)).collect::<Value>() }),
                )
            }
        });
        Self { offer: Offer::new("name", json!({ "name": name }), tool) }
    }

    setters!(arguments);

    fn definition(&self) -> Value {
        let argument = |(name, schema): (&str, &Value)| {
            let mut argument = json!({ "name": name, "required": self.offer.requires(name) });
            for key in ["title", "description"].into_iter().filter(|key| schema[key].is_string()) {
                argument[key] = schema[key].clone();
            }
            argument
        };
        let mut definition = self.offer.definition.clone();
        definition["arguments"] = self.offer.arguments().map(argument).collect();
        definition
    }
}

impl Offers {
    /// One that is hidden from the caller is answered as one that does not exist.
    pub(super) fn prompt(&self, name: &str, caller: Option<&Caller>) -> ToolResult<&Offer> {
        let allowed = || self.prompts.iter().map(|it| &it.offer).filter(|it| it.allows(caller));
        allowed().find(|offer| offer.key() == name).ok_or_else(|| {
            let advice = nearest(name, allowed().map(Offer::key))
                .map(|near| format!(" Did you mean {}?", quote(near)))
                .unwrap_or_default();
            ToolError::new(NOT_FOUND, format!("there is no prompt named {}.{advice}", quote(name)))
        })
    }
}

pub(super) fn list(incoming: Incoming) -> Started {
    let prompts = incoming.offers.prompts.iter().filter(|it| it.offer.allows(incoming.caller));
    let page = incoming.page("prompts", "name")?.of(prompts.map(Prompt::definition));
    incoming.reply(page, None)
}

pub(super) fn get(incoming: Incoming) -> Started {
    #[derive(Deserialize)]
    struct Get<'a> {
        name: String,
        #[serde(borrow)]
        arguments: Option<&'a RawValue>,
    }
    let Get { name, arguments } = incoming.request.params.read("params")?;
    match incoming.offers.prompt(&name, incoming.caller) {
        Ok(offer) => {
            let (arguments, wanted) = (arguments.map_or("{}", RawValue::get), incoming.wanted());
            incoming.run(offer.tool.clone(), arguments.to_owned(), wanted)
        }
        Err(error) => incoming.reply(Err(error), None),
    }
}
