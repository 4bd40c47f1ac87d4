//! Tools that show each kind of result and of notification.

use std::time::Duration;

use helve::prelude::*;
use helve::{Level, ToolsetHandle, Value, schema};

use crate::PNG;

/// A header, and no samples.
const WAV: &[u8] =
    b"RIFF\x24\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0\x40\x1f\0\0\x40\x1f\0\0\x01\0\x08\0data\0\0\0\0";
const PAUSE: Duration = Duration::from_millis(50);

pub(crate) fn all() -> Vec<Tool> {
    vec![
        test_simple_text_tool(),
        test_image_content_tool(),
        test_audio_content_tool(),
        test_embedded_resource_tool(),
        test_multiple_content_types_tool(),
        test_error_handling_tool(),
        test_tool_with_logging_tool(),
        test_logging_tool_tool(),
        test_tool_with_progress_tool(),
        test_trigger_tool_change_tool(),
        routed(),
    ]
}

/// Return text.
#[tool(effect = read)]
fn test_simple_text() -> &'static str {
    "This is a simple text response for testing."
}

/// Return an image.
#[tool(effect = read)]
fn test_image_content() -> Content {
    Content::image(PNG, "image/png")
}

/// Return a sound.
#[tool(effect = read)]
fn test_audio_content() -> Content {
    Content::audio(WAV, "audio/wav")
}

/// Return an embedded resource.
#[tool(effect = read)]
fn test_embedded_resource() -> Content {
    Content::resource_text("test://embedded-resource", "Embedded text.")
        .with("mimeType", "text/plain")
}

/// Return text, an image and a resource.
#[tool(effect = read)]
fn test_multiple_content_types() -> Vec<Content> {
    vec![Content::text("Three kinds:"), test_image_content(), test_embedded_resource()]
}

/// Fail.
#[tool(effect = read)]
fn test_error_handling() -> Result<(), &'static str> {
    Err("this tool always fails.")
}

/// Log three lines, with pauses.
#[tool(effect = read)]
async fn test_tool_with_logging(context: Context) -> &'static str {
    for line in ["Tool execution started", "Tool processing data", "Tool execution completed"] {
        context.log(Level::Info, line);
        tokio::time::sleep(PAUSE).await;
    }
    "Logged."
}

/// Log one line.
#[tool(effect = read)]
async fn test_logging_tool(context: Context) -> &'static str {
    context.log(Level::Error, "Only a client that asked for logs sees this.");
    "Logged."
}

/// Report progress three times, with pauses.
#[tool(effect = read)]
async fn test_tool_with_progress(context: Context) -> &'static str {
    for done in [0.0, 50.0, 100.0] {
        context.progress(done, Some(100.0), "");
        tokio::time::sleep(PAUSE).await;
    }
    "Done."
}

/// Add a spare tool, or take it away again.
#[tool(effect = write)]
async fn test_trigger_tool_change(handle: State<ToolsetHandle>) -> ToolResult<&'static str> {
    let toolset = handle.current();
    let spare = test_simple_text_tool().edit(|tool| tool.name("spare"));
    handle.replace(match toolset.get("spare") {
        Some(_) => toolset.filter(|tool| tool.name() != "spare"),
        None => toolset.to_builder().tool(spare).build()?,
    });
    Ok("Changed.")
}

fn routed() -> Tool {
    Tool::builder("test_routed", Effect::Read)
        .description("Repeat an argument that also travels in a header.")
        .input(schema::object([("region", schema::string().keyword("x-mcp-header", "Region"))]))
        .handler(|arguments: Value, _| async { arguments })
}
