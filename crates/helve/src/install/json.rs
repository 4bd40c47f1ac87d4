//! Editing an entry in JSON with comments. `None` is no change, and an error is its cause.

use helve_core::text::quote;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};

use super::entry::{Entry, EntryId, malformed};

pub(super) fn set(
    text: &str,
    section: &str,
    id: EntryId<'_>,
    entry: &Entry<'_>,
) -> Result<Option<String>, String> {
    let root = parse(text)?;
    let servers = object(&root.object_value_or_create().ok_or(NOT_AN_OBJECT)?, section)?;
    if let Some(old) = only(&servers, id.name)? {
        claim(id, &old)?;
    }
    let server = object(&servers, id.name)?;
    let transport = entry.host.names_transport().then_some(("type", "stdio"));
    for (key, value) in transport.into_iter().chain([("command", entry.command)]) {
        put(&server, key, value.into(), |old| string(old).as_deref() == Some(value))?;
    }
    let args = CstInputValue::Array(entry.args.iter().copied().map(Into::into).collect());
    put(&server, "args", args, |old| {
        let old = old.as_array().and_then(|old| old.elements().iter().map(string).collect());
        old.is_some_and(|old: Vec<String>| old == entry.args)
    })?;
    for variable in entry.variables {
        if let Some(reference) = entry.host.reference(variable) {
            // The user may have their own way to supply it, such as an editor's prompt.
            put(&object(&server, "env")?, variable, reference.into(), |_| true)?;
        }
    }
    Ok(Some(root.to_string()).filter(|edited| edited != text))
}

pub(super) fn remove(text: &str, section: &str, id: EntryId<'_>) -> Result<Option<String>, String> {
    let root = parse(text)?;
    let servers = object(&root.object_value_or_create().ok_or(NOT_AN_OBJECT)?, section)?;
    let Some(server) = only(&servers, id.name)? else { return Ok(None) };
    claim(id, &server)?;
    server.remove();
    Ok(Some(root.to_string()))
}

const NOT_AN_OBJECT: &str = "it is not a JSON object";

/// What no host reads is an error here too, or the entry would be written and never seen.
fn parse(text: &str) -> Result<CstRootNode, String> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    CstRootNode::parse(text, &options)
        .map_err(|error| malformed("JSON", text, error.range().start, &error.kind().to_string()))
}

fn claim(id: EntryId<'_>, server: &CstObjectProp) -> Result<(), String> {
    let command = server.object_value().and_then(|server| string(&server.get("command")?.value()?));
    id.claim(command.as_deref())
}

/// Hosts differ on which of two equal keys counts.
fn only(parent: &CstObject, key: &str) -> Result<Option<CstObjectProp>, String> {
    let mut found = parent.properties();
    found.retain(|property| property.decoded_name().as_deref() == Some(key));
    if found.len() > 1 {
        return Err(format!("it has the key {} twice; remove one", quote(key)));
    }
    Ok(found.pop())
}

/// The object under `key`, which is made if that is absent or null.
fn object(parent: &CstObject, key: &str) -> Result<CstObject, String> {
    match only(parent, key)?.and_then(|property| property.value()) {
        Some(value) if value.as_null_keyword().is_none() => {
            value.as_object().ok_or_else(|| format!("its {} is not an object", quote(key)))
        }
        _ => Ok(parent.object_value_or_set(key)),
    }
}

fn put(
    parent: &CstObject,
    key: &str,
    value: CstInputValue,
    will_do: impl FnOnce(&CstNode) -> bool,
) -> Result<(), String> {
    match only(parent, key)? {
        Some(old) if old.value().as_ref().is_some_and(will_do) => {}
        Some(old) => old.set_value(value),
        None => drop(parent.append(key, value)),
    }
    Ok(())
}

fn string(node: &CstNode) -> Option<String> {
    node.as_string_lit()?.decoded_value().ok()
}
