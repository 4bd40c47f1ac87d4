//! Tools' signatures. `tsc` judges them in the interop tests.

use helve_core::__private::typescript::signature;
use helve_core::{Effect, Tool, Value, json, schema};

fn tool(input: Value) -> Tool {
    let builder = Tool::builder("t", Effect::Read).input(schema::imported(input));
    builder.handler(|_: Value, _| async { "" })
}

#[test]
fn a_signature_types_the_data_of_the_outcome_and_not_of_a_job() {
    let tool = Tool::builder("count", Effect::Read)
        .description("Count.")
        .background(true)
        .input(schema::object([("of", schema::string().description("What."))]))
        .output(schema::object([("n", schema::integer())]))
        .handler(|_: Value, _| async { "" });
    assert_eq!(
        signature(&tool),
        "/** Count. */\ntools.count(args: {/** What. */ of: string}): \
         Promise<{text: string; data: {n: number}; content: unknown[]}>;"
    );
}

#[test]
fn a_schema_that_doubles_at_each_level_is_written_once() {
    let level = |n: u32| {
        let next = json!({"$ref": format!("#/$defs/L{}", (n + 1) % 40)});
        (format!("L{n}"), json!({"type": "object", "properties": {"a": next, "b": next}}))
    };
    let levels: Value = (0..40).map(level).collect();
    let properties = json!({"top": {"$ref": "#/$defs/L0"}});
    let input = json!({"type": "object", "properties": properties, "$defs": levels});
    let text = signature(&tool(input));
    assert!(text.ends_with("\ntype $L39 = {a?: $L0; b?: $L0};"), "{text}");
    assert_eq!(text.lines().count(), 41);
}

#[test]
fn a_property_that_is_referred_to_is_written_once() {
    let inner = json!({"type": "object", "properties": {"leaf": {"type": "string"}}});
    let properties = json!({"a": inner, "b": {"$ref": "#/properties/a"}});
    let text = signature(&tool(json!({"type": "object", "properties": properties})));
    assert!(text.contains("{a?: $a; b?: $a}") && text.matches("leaf").count() == 1, "{text}");
}
