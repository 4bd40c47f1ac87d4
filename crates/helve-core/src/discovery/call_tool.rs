//! `tool_call`: an envelope around a call to a deferred tool.

use serde_json::{Value, json};

use crate::{Call, Context, Effect, Outcome, Tool, pipeline::envelope::unwrap, schema};

pub(super) fn define(name: &str, search: &str, effect: Effect, open_world: bool) -> Tool {
    let arguments = schema::raw(json!({"type": "object", "additionalProperties": {}}))
        .description("Its arguments, as its inputSchema describes them.");
    Tool::builder(name, effect)
        .description(format!("Run a tool that {search} found."))
        .open_world(open_world)
        .input(schema::object([
            ("name", schema::string().description("The tool's exact name.")),
            ("arguments", schema::optional(arguments)),
        ]))
        .positional("name")
        .positional("arguments")
        .handler(forward)
}

/// The pipeline opens the envelope itself. This runs only in a copy of the tool that someone has
/// added to a toolset as an ordinary one.
async fn forward(mut envelope: Value, context: Context) -> Outcome {
    match unwrap(context.toolset(), context.tool().name(), &mut envelope, context.caller()) {
        Ok(name) => context.call(Call::new(name, envelope)).await,
        Err(error) => error.into(),
    }
}
