//! `x-mcp-header`: the mark on an argument that MCP clients are to copy into an HTTP header.

use serde_json::Value;

use super::view::{Form, Types};
use crate::sort::sort_by;
use crate::text::quote;

/// The keyword.
pub const HEADER_KEYWORD: &str = "x-mcp-header";

/// One marked argument.
#[derive(Debug)]
pub struct ParamHeader {
    /// The keys that lead to it.
    pub path: Vec<String>,
    /// What follows `Mcp-Param-` in the header's name.
    pub header: String,
}

/// The marks in an input schema, or why they are not valid.
pub fn headers_of(schema: &Value) -> Result<Vec<ParamHeader>, String> {
    let mut headers = Vec::new();
    collect(schema, Some(&[]), &mut headers)?;
    let mut names: Vec<_> = headers.iter().map(|mark| mark.header.to_ascii_lowercase()).collect();
    sort_by(&mut names, Ord::cmp);
    match names.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(format!("names {} twice", quote(&pair[0]))),
        None => Ok(headers),
    }
}

/// `path` is `None` once anything but `properties` has led here.
fn collect<'a>(
    schema: &'a Value,
    path: Option<&[&'a str]>,
    headers: &mut Vec<ParamHeader>,
) -> Result<(), String> {
    let fields = match schema {
        Value::Object(fields) => fields,
        Value::Array(items) => {
            return items.iter().try_for_each(|item| collect(item, None, headers));
        }
        _ => return Ok(()),
    };
    for (keyword, value) in fields {
        let members = value.as_object().into_iter().flatten();
        match keyword.as_str() {
            HEADER_KEYWORD => headers.push(mark(schema, path)?),
            "properties" => {
                for (name, property) in members {
                    let path = path.map(|path| [path, &[name.as_str()]].concat());
                    collect(property, path.as_deref(), headers)?;
                }
            }
            _ if Form::of(keyword) == Some(Form::SchemaMap) => {
                for (_, member) in members {
                    collect(member, None, headers)?;
                }
            }
            // These hold data, not schemas.
            "const" | "default" | "dependentRequired" | "enum" | "examples" => {}
            _ => collect(value, None, headers)?,
        }
    }
    Ok(())
}

fn mark(property: &Value, path: Option<&[&str]>) -> Result<ParamHeader, String> {
    let Some(path) = path.filter(|path| !path.is_empty()) else {
        return Err("is not on a plain property".to_owned());
    };
    let place = quote(&path.join("."));
    let header = property[HEADER_KEYWORD].as_str().filter(|name| is_token(name));
    let header = header.ok_or_else(|| format!("on {place} is no name for a header"))?;
    let is_plain =
        |types: Types| !types.intersects(Types::FRACTION.or(Types::ARRAY).or(Types::OBJECT));
    if property["type"] == "null" || !Types::declared(&property["type"]).is_some_and(is_plain) {
        return Err(format!("is on {place}, which is no string, integer or boolean"));
    }
    Ok(ParamHeader {
        path: path.iter().map(|&key| key.to_owned()).collect(),
        header: header.to_owned(),
    })
}

/// RFC 9110's grammar for the name of a header.
fn is_token(name: &str) -> bool {
    !name.is_empty()
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c))
}
