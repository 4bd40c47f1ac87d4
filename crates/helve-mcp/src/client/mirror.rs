//! `x-mcp-header`: arguments that a tool wants copied into HTTP headers.
//!
//! rmcp does this too, but privately, and only for tools listed on the same connection.

use base64::prelude::{BASE64_STANDARD, Engine};
use helve_core::text::quote;
use reqwest::header::HeaderName;
use serde_json::Value;

use super::link::Mirrored;
use super::{ClientError, Definition, ErrorKind};

const MARK: &str = "x-mcp-header";

pub(super) struct Mark<'a> {
    path: Vec<&'a str>,
    header: &'a str,
}

/// The marks in an input schema, or why they are not valid.
pub(super) fn marks(schema: &Value) -> Result<Vec<Mark<'_>>, String> {
    let mut marks = Vec::new();
    collect(schema, Some(&[]), &mut marks)?;
    let mut names: Vec<_> = marks.iter().map(|mark| mark.header.to_ascii_lowercase()).collect();
    names.sort_unstable();
    match names.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(format!("names {} twice", quote(&pair[0]))),
        None => Ok(marks),
    }
}

/// `path` is `None` once anything but `properties` has led here.
fn collect<'a>(
    schema: &'a Value,
    path: Option<&[&'a str]>,
    marks: &mut Vec<Mark<'a>>,
) -> Result<(), String> {
    let fields = match schema {
        Value::Object(fields) => fields,
        Value::Array(items) => return items.iter().try_for_each(|item| collect(item, None, marks)),
        _ => return Ok(()),
    };
    for (keyword, value) in fields {
        let members = value.as_object().into_iter().flatten();
        match keyword.as_str() {
            MARK => marks.push(mark(schema, path)?),
            "properties" => {
                for (name, property) in members {
                    let path = path.map(|path| [path, &[name.as_str()]].concat());
                    collect(property, path.as_deref(), marks)?;
                }
            }
            "$defs" | "definitions" | "dependencies" | "dependentSchemas" | "patternProperties" => {
                for (_, member) in members {
                    collect(member, None, marks)?;
                }
            }
            // These hold data, not schemas.
            "const" | "default" | "dependentRequired" | "enum" | "examples" => {}
            _ => collect(value, None, marks)?,
        }
    }
    Ok(())
}

fn mark<'a>(property: &'a Value, path: Option<&[&'a str]>) -> Result<Mark<'a>, String> {
    let Some(path) = path.filter(|path| !path.is_empty()) else {
        return Err("is not on a plain property".to_owned());
    };
    let place = quote(&path.join("."));
    let header = property[MARK].as_str().filter(|name| name.parse::<HeaderName>().is_ok());
    let header = header.ok_or_else(|| format!("on {place} is no name for a header"))?;
    let is_plain = |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean"));
    let fits = match &property["type"] {
        Value::Array(kinds) => kinds.iter().all(|kind| is_plain(kind) || kind == "null"),
        kind => is_plain(kind),
    };
    if !fits {
        return Err(format!("is on {place}, which is no string, integer or boolean"));
    }
    Ok(Mark { path: path.to_vec(), header })
}

pub(super) fn uncallable(tool: &str, reason: &str) -> ClientError {
    let message = format!("the tool {} cannot be used: its {MARK} {reason}.", quote(tool));
    ClientError::new(ErrorKind::Protocol, message)
}

/// The headers for a call of `tool`.
pub(super) fn headers(tool: &Definition, arguments: &Value) -> Result<Mirrored, ClientError> {
    let marks = marks(tool.input_schema()).map_err(|reason| uncallable(tool.name(), &reason))?;
    let header = |mark: Mark| {
        let value = match mark.path.iter().try_fold(arguments, |value, key| value.get(key))? {
            Value::String(text) => encode(text),
            Value::Bool(flag) => flag.to_string(),
            // A float's `Display` writes 30.0 as 30, which is what the server compares with.
            Value::Number(number) if number.is_f64() => number.as_f64()?.to_string(),
            Value::Number(number) => number.to_string(),
            _ => return None,
        };
        Some((format!("Mcp-Param-{}", mark.header), value))
    };
    Ok(marks.into_iter().filter_map(header).collect())
}

/// Text as a header's value: itself if it would arrive unchanged, else in Base64.
pub(super) fn encode(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    if is_plain { text.to_owned() } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(text)) }
}
