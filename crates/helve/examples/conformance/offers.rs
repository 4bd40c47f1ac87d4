//! Resources, prompts and completion.

use helve::mcp::{Message, Prompt, Resource, ResourceTemplate, ResourceUpdates, Server};
use helve::prelude::*;

use crate::PNG;

#[data]
struct Item {
    id: String,
}

#[data]
struct Pair {
    /// The first argument.
    arg1: String,
    /// The second argument.
    arg2: String,
}

#[data]
#[serde(rename_all = "camelCase")]
struct Embedding {
    /// The resource to embed.
    resource_uri: String,
}

#[data]
struct Background {
    context: String,
}

pub(crate) fn add(server: Server) -> Server {
    let text = Resource::new("test://static-text", "static-text", |_| async { "Static text." });
    let binary = Resource::new("test://static-binary", "static-binary", |_| async { PNG });
    let watched = Resource::new("test://watched-resource", "watched", |_| async { "Watched." });
    let item =
        ResourceTemplate::new("test://template/{id}/data", "item", |Item { id }, _| async move {
            json!({ "id": id }).to_string()
        });
    let server = server
        .resource(text.description("Some text.").mime_type("text/plain"))
        .resource(binary.description("An image.").mime_type("image/png"))
        .resource(watched.description("Text to subscribe to.").mime_type("text/plain"))
        .resource_template(item.description("An item, by its id.").mime_type("application/json"))
        .resource_updates(&ResourceUpdates::new());
    prompts().into_iter().fold(server, Server::prompt)
}

fn prompts() -> [Prompt; 5] {
    [
        Prompt::new("test_simple_prompt", |(): (), _| async { "A simple prompt." })
            .description("Text alone."),
        Prompt::new("test_prompt_with_arguments", |Pair { arg1, arg2 }, _| async move {
            format!("Prompt with arguments: arg1='{arg1}', arg2='{arg2}'")
        })
        .description("Text with two arguments.")
        .complete("arg1", |partial, _| async move {
            Ok(partial.matching(["paris", "park", "party", "test"]))
        }),
        Prompt::new("test_prompt_with_embedded_resource", |Embedding { resource_uri }, _| async {
            let resource = Content::resource_text(resource_uri, "Embedded text.");
            vec![Message::user(resource.with("mimeType", "text/plain")), Message::user("Read it.")]
        })
        .description("A resource, then text."),
        Prompt::new("test_prompt_with_image", |(): (), _| async {
            vec![Message::user(Content::image(PNG, "image/png")), Message::user("Describe it.")]
        })
        .description("An image, then text."),
        Prompt::new("test_input_required_result_prompt", |(): (), context: Context| async move {
            let answer = context.ask::<Background>("What context should the prompt use?").await?;
            ToolResult::Ok(answer.map_or_else(|| "No context.".to_owned(), |it| it.context))
        })
        .description("Text that the user is asked for."),
    ]
}
