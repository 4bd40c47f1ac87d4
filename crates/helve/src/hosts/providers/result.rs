//! An outcome as a provider's tool result.

use helve_core::{Content, Outcome, Value, json};

use super::Target;
use super::call::Address;

/// Bedrock needs a block, and refuses a blank one.
const NO_OUTPUT: &str = "(no output)";
/// The most Base64 in one image for Claude, at Anthropic and on Bedrock.
const CLAUDE_IMAGE_BYTES: usize = 5 << 20;

enum Part<'a> {
    Text(String),
    Image { mime_type: &'a str, base64: &'a str },
}

/// An id or a name that the call lacked is `null`.
pub(super) fn write(target: Target, Address { id, name }: Address, outcome: &Outcome) -> Value {
    let parts = parts(target, outcome);
    match target {
        Target::OpenAi => {
            let output = text_or_blocks(parts, |part| match part {
                Part::Text(text) => json!({"type": "input_text", "text": text}),
                Part::Image { mime_type, base64 } => {
                    let url = format!("data:{mime_type};base64,{base64}");
                    json!({"type": "input_image", "image_url": url})
                }
            });
            json!({"type": "function_call_output", "call_id": id, "output": output})
        }
        Target::OpenAiChat => json!({"role": "tool", "tool_call_id": id, "content": text(&parts)}),
        Target::Anthropic => {
            let content = text_or_blocks(without_blanks(parts), |part| match part {
                Part::Text(text) => json!({"type": "text", "text": text}),
                Part::Image { mime_type, base64 } => {
                    let source = json!({"type": "base64", "media_type": mime_type, "data": base64});
                    json!({"type": "image", "source": source})
                }
            });
            json!({
                "type": "tool_result",
                "tool_use_id": id,
                "content": content,
                "is_error": outcome.is_error(),
            })
        }
        Target::Gemini | Target::GeminiOpenApi => gemini(id, name, &parts, outcome.is_error()),
        Target::Bedrock => bedrock(id, without_blanks(parts), outcome.is_error()),
    }
}

fn gemini(id: Option<String>, name: Option<String>, parts: &[Part<'_>], is_error: bool) -> Value {
    let mut response = id.map_or_else(|| json!({}), |id| json!({"id": id}));
    response["name"] = name.into();
    // Always text: in a structured result, Gemini takes a `$ref` key for a pointer to a part.
    response["response"][if is_error { "error" } else { "output" }] = text(parts).into();
    let images: Vec<_> = (parts.iter())
        .filter_map(|part| match part {
            Part::Text(_) => None,
            Part::Image { mime_type, base64 } => {
                Some(json!({"inlineData": {"mimeType": mime_type, "data": base64}}))
            }
        })
        .collect();
    if !images.is_empty() {
        response["parts"] = images.into();
    }
    json!({"functionResponse": response})
}

fn bedrock(id: Option<String>, mut parts: Vec<Part<'_>>, is_error: bool) -> Value {
    if parts.is_empty() {
        parts.push(Part::Text(NO_OUTPUT.to_owned()));
    }
    let content: Value = (parts.into_iter())
        .map(|part| match part {
            Part::Text(text) => json!({"text": text}),
            Part::Image { mime_type, base64 } => {
                let format = mime_type.trim_start_matches("image/");
                json!({"image": {"format": format, "source": {"bytes": base64}}})
            }
        })
        .collect();
    let status = if is_error { "error" } else { "success" };
    json!({"toolResult": {"toolUseId": id, "content": content, "status": status}})
}

/// The images that the target takes, and one text for all that lies between two of them.
fn parts(target: Target, outcome: &Outcome) -> Vec<Part<'_>> {
    if !outcome.has_media() {
        return vec![Part::Text(outcome.text().to_owned())];
    }
    let mut parts = Vec::new();
    for block in outcome.content() {
        match (image(target, block, outcome.is_error()), parts.last_mut()) {
            (Some(image), _) => parts.push(image),
            (None, Some(Part::Text(text))) => text.extend(["\n", &block.summary()]),
            (None, _) => parts.push(Part::Text(block.summary())),
        }
    }
    without_blanks(parts)
}

/// The block as an image, if the target takes it. One that it refuses fails the whole request, and
/// every later one of the conversation.
fn image(target: Target, block: &Content, is_error: bool) -> Option<Part<'_>> {
    let (mime_type, base64) = (block.mime_type()?, block.base64()?);
    let is_still = matches!(mime_type, "image/png" | "image/jpeg" | "image/webp");
    let is_common = is_still || mime_type == "image/gif";
    let is_taken = match target {
        Target::OpenAi => is_common,
        Target::OpenAiChat => false,
        Target::Gemini | Target::GeminiOpenApi => is_still,
        // Claude takes only text in a result that is marked as an error.
        Target::Anthropic | Target::Bedrock => {
            is_common && !is_error && base64.len() <= CLAUDE_IMAGE_BYTES
        }
    };
    (is_taken && !base64.is_empty()).then_some(Part::Image { mime_type, base64 })
}

fn without_blanks(mut parts: Vec<Part<'_>>) -> Vec<Part<'_>> {
    parts.retain(|part| !matches!(part, Part::Text(text) if text.trim().is_empty()));
    parts
}

fn text(parts: &[Part<'_>]) -> String {
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text(text) => Some(text.as_str()),
        Part::Image { .. } => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

/// A plain string, unless there is an image.
fn text_or_blocks<'a>(parts: Vec<Part<'a>>, block: impl Fn(Part<'a>) -> Value) -> Value {
    if parts.iter().all(|part| matches!(part, Part::Text(_))) {
        return text(&parts).into();
    }
    parts.into_iter().map(block).collect()
}
