//! The rewrites of a schema: to its portable form, and for a model API. The input is
//! `[schema, arguments]`.

use helve::providers::{NoteKind, Provider, Target};
use helve::{Toolset, Value, json, schema};

use super::provider::wrap;
use super::tools::{as_given, assert_refusal, block_on, compiles, define, finish, only, pair};

const MAX_BYTES: usize = 16 << 20;
const PLACES: [&str; 6] = [
    "/0/parameters",
    "/0/function/parameters",
    "/0/input_schema",
    "/0/functionDeclarations/0/parameters",
    "/0/functionDeclarations/0/parametersJsonSchema",
    "/0/toolSpec/inputSchema/json",
];

pub fn check(data: &[u8]) {
    let Some((mut written, arguments)) = pair(data) else { return };
    written["type"] = json!("object");
    let Some(toolset) = only(&written) else { return };
    // One rewrite an input keeps runs short. Its length chooses which.
    match Target::ALL.get(data.len() % (Target::ALL.len() + 2)) {
        Some(target) => {
            for strict in [false, true] {
                export(*target, strict, &toolset, &arguments);
            }
        }
        None => make_portable(written, &toolset, &arguments),
    }
}

/// The portable form accepts what the written one does.
fn make_portable(written: Value, toolset: &Toolset, arguments: &Value) {
    // The portable form is of one draft, and its references are pointers from the root.
    let text = written.to_string();
    let is_comparable = !["$schema", "$id", "nchor"].iter().any(|word| text.contains(word));
    // An output, since an input also loses the `null` of what is optional.
    let tool = finish(define(&json!({})).output(schema::raw(written)));
    let portable = tool.output_schema().unwrap();
    assert!(portable.to_string().len() < MAX_BYTES);
    if is_comparable && compiles(toolset) && tool.verify().is_empty() {
        let accepted = only(portable).is_some_and(|other| as_given(&other, arguments).is_ok());
        assert_eq!(accepted, as_given(toolset, arguments).is_ok(), "{portable}");
    }
}

fn export(target: Target, strict: bool, toolset: &Toolset, arguments: &Value) {
    let provider = Provider::new(target, toolset).strict(strict);
    let declarations = provider.declarations();
    assert!(declarations.to_string().len() < MAX_BYTES);
    let is_left_out = provider.notes().iter().any(|note| note.kind() == NoteKind::NotExported);
    assert_eq!(declarations == json!([]), is_left_out);

    if let Some(exported) = PLACES.iter().find_map(|place| declarations.pointer(place)) {
        assert_eq!(exported["type"], "object", "{exported}");
        // A broken pattern is passed on, so the written schema must compile too.
        let is_valid = only(exported).is_some_and(|toolset| compiles(&toolset));
        assert!(is_valid || !compiles(toolset), "{exported}");
        if declarations[0]["strict"] == true {
            assert_closed(exported);
        }
    }
    let calls = [wrap(target, "t", arguments)];
    for reply in block_on(provider.answer_each(&calls, |_, call| call)) {
        if let Some(error) = reply.outcome().error() {
            assert_refusal(error, &["invalid_input", "unavailable"]);
        }
    }
}

/// Strict modes take no open object.
fn assert_closed(schema: &Value) {
    assert!(schema["type"] != "object" || schema["additionalProperties"] == false, "{schema}");
    let named = ["properties", "$defs"].into_iter().filter_map(|word| schema[word].as_object());
    let choices = schema["anyOf"].as_array().into_iter().flatten();
    let named = named.flat_map(|schemas| schemas.values());
    named.chain(choices).chain(schema.get("items")).for_each(assert_closed);
}
