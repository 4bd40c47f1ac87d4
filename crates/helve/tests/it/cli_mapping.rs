//! Tools to subcommands, schemas to flags, and flags to arguments.

use std::collections::HashSet;

use helve::cli::{Flags, subcommands};
use helve::{Effect, Tool, ToolBuilder, Toolset, Value, json, schema};
use helve_testkit::seeded;
use proptest::prelude::*;

fn tool(name: &str, input: Value, edit: impl FnOnce(ToolBuilder) -> ToolBuilder) -> Tool {
    let builder =
        Tool::builder(name, Effect::Read).description("A tool.").input(schema::imported(input));
    edit(builder).handler(|_: Value, _| async {})
}

fn closed(properties: Value) -> Value {
    json!({"type": "object", "properties": properties, "additionalProperties": false})
}

fn read(flags: &Flags, line: &str) -> Value {
    flags.arguments(line.split(' ')).unwrap_or_else(|error| panic!("{line}: {error}"))
}

#[test]
fn a_reference_may_be_percent_encoded() {
    let mut input = closed(json!({"lot": {"$ref": "#/$defs/Id%3CLot%3E"}}));
    input["$defs"] = json!({"Id<Lot>": {"type": "string"}});
    assert_eq!(read(&Flags::of(&tool("t", input, |tool| tool)), "--lot 42"), json!({"lot": "42"}));
}

#[test]
fn flags_that_refer_to_one_large_schema_do_not_all_copy_it() {
    let keys = (0..200).map(|n| (format!("k{n}"), json!({"$ref": "#/$defs/large"})));
    let mut input = closed(keys.collect());
    input["$defs"] = json!({"large": {"description": "x".repeat(1 << 20)}});
    let flags = Flags::of(&tool("t", input, |tool| tool));
    assert_eq!(flags.iter().filter(|flag| !flag.description().is_empty()).count(), 64);
    assert_eq!(read(&flags, "--k199 7"), json!({"k199": 7}));
}

#[test]
fn the_schema_decides_what_a_value_is() {
    let list = |items: Value| json!({"type": "array", "items": items});
    let (text, integer) = (json!({"type": "string"}), json!({"type": "integer"}));
    for (schema, line, value) in [
        (text.clone(), "--x 0042", json!("0042")),
        (text.clone(), "--x null", json!("null")),
        (text.clone(), "--x -rf", json!("-rf")),
        (text.clone(), "--x=a=b", json!("a=b")),
        (integer.clone(), "--x -7", json!(-7)),
        (integer.clone(), "--x 007", json!(7)),
        (integer.clone(), "--x 18446744073709551615", json!(u64::MAX)),
        (integer.clone(), "--x abc", json!("abc")),
        (json!({"type": "number"}), "--x .5", json!(0.5)),
        (json!({"type": "number"}), "--x inf", json!("inf")),
        (json!({"type": "boolean"}), "--x", json!(true)),
        (json!({"type": "boolean"}), "--x --no-x", json!(false)),
        (json!({"type": "boolean"}), "--x false", json!(false)),
        (json!({"type": ["boolean", "null"]}), "--x=null", json!(null)),
        (json!({"type": ["string", "integer"]}), "--x 42", json!(42)),
        (json!({"type": ["string", "number"]}), "--x 1.10", json!("1.10")),
        (json!({"anyOf": [text, {"type": "null"}]}), "--x null", json!(null)),
        (json!({"anyOf": [text, {"type": "null"}]}), "--x 42", json!("42")),
        (json!({"enum": ["1", 2]}), "--x 1", json!("1")),
        (json!({"enum": ["1", 2]}), "--x 2", json!(2)),
        (json!({"$ref": "#/$defs/lot"}), "--x 42", json!("42")),
        (json!({"$ref": "#/properties/x"}), "--x 42", json!(42)),
        (json!(true), "--x 0042", json!("0042")),
        (json!({"type": "object"}), r#"--x {"a":1}"#, json!({"a": 1})),
        (list(text.clone()), "--x 1", json!(["1"])),
        (list(text.clone()), "--x [1] --x b", json!(["[1]", "b"])),
        (list(text.clone()), r#"--x ["a","b"]"#, json!(["a", "b"])),
        (list(text.clone()), "--x []", json!([])),
        (list(integer.clone()), "--x 1 --x -2", json!([1, -2])),
        (list(list(integer)), "--x [1,2]", json!([[1, 2]])),
        (list(json!({"type": "object"})), r#"--x {"a":1}"#, json!([{"a": 1}])),
        (json!({"oneOf": [text, list(text.clone())]}), "--x a", json!("a")),
        (json!({"oneOf": [text, list(text.clone())]}), "--x a --x b", json!(["a", "b"])),
    ] {
        let input = json!({"type": "object", "properties": {"x": schema}, "$defs": {"lot": text}});
        assert_eq!(
            read(&Flags::of(&tool("t", input, |t| t)), line),
            json!({"x": value}),
            "{schema} {line}"
        );
    }
}

#[test]
fn odd_and_colliding_keys_each_get_a_flag() {
    let switch = json!({"type": "boolean"});
    let keys = ["maxAge", "perPage", "per_page", "help", "json", "x", "no_x", "$filter", "", "-"];
    let properties = keys.iter().map(|key| (*key, switch.clone())).collect();
    let flags = Flags::of(&tool("t", closed(properties), |t| t));
    let longs: Vec<_> = flags.iter().map(|flag| flag.long()).collect();
    assert_eq!(
        longs,
        [
            "max-age", "perPage", "per_page", "arg-help", "json", "x", "no-x", "filter", "arg",
            "arg-1"
        ]
    );
    assert_eq!(
        read(&flags, "--maxAge --json --arg-help --no-x --x=false"),
        json!({"maxAge": true, "help": true, "json": true, "x": false, "no_x": true})
    );
}

#[test]
fn an_unknown_flag_becomes_an_unknown_key() {
    let input = closed(json!({"pattern": {"type": "string"}, "ignore_case": {"type": "boolean"}}));
    let flags = Flags::of(&tool("t", input, |t| t.positional("pattern")));
    assert_eq!(read(&flags, "--ignore-cse a"), json!({"pattern": "a", "ignore_cse": true}));
    assert_eq!(read(&flags, "a --depth -3 -i"), json!({"pattern": "a", "depth": -3, "i": true}));

    let map = json!({"type": "object", "additionalProperties": {"type": "string"}});
    assert_eq!(read(&Flags::of(&tool("t", map, |t| t)), "--x-id 7"), json!({"x-id": "7"}));
}

#[test]
fn a_list_of_positionals_leaves_enough_for_the_required_ones_after_it() {
    let mut input = closed(json!({"to": {"type": "string"}, "from": {"type": "array"}}));
    input["required"] = json!(["from", "to"]);
    let flags = Flags::of(&tool("t", input, |t| t.positional("from").positional("to")));
    assert_eq!(read(&flags, "a b c"), json!({"from": ["a", "b"], "to": "c"}));
    assert_eq!(read(&flags, "--to c a b"), json!({"from": ["a", "b"], "to": "c"}));
    assert_eq!(read(&flags, "a"), json!({"from": ["a"]}));
}

#[test]
fn a_tools_own_parser_reads_its_flag() {
    let hex = |text: &str| u8::from_str_radix(text, 16).map(Value::from);
    let input = closed(json!({"bytes": {"type": "array", "items": {"type": "integer"}}}));
    let flags = Flags::of(&tool("t", input, |t| t.cli_parser("bytes", hex)));
    assert_eq!(read(&flags, "--bytes ff --bytes 10"), json!({"bytes": [255, 16]}));
    let refusal = flags.arguments(["--bytes", "zz"]).unwrap_err();
    assert_eq!(refusal.message(), "--bytes cannot take \"zz\": invalid digit found in string");
}

#[test]
fn a_subcommand_is_the_shortest_form_that_is_its_own() {
    let cases = [
        ("readFile", None, Some("read-file")),
        ("git_log", Some("git"), Some("log")),
        ("git_show", Some("git"), Some("git-show")),
        ("hg_show", Some("hg"), Some("hg-show")),
        ("git_test", Some("git"), Some("git-test")),
        ("git_status", Some("git"), Some("git-status")),
        ("status", None, Some("status")),
        ("a_b", None, Some("a_b")),
        ("a.b", None, Some("a.b")),
        ("export", None, None),
        ("self", None, None),
    ];
    let tools = cases.map(|(name, namespace, _)| {
        tool(name, closed(json!({})), |t| namespace.into_iter().fold(t, |t, n| t.namespace(n)))
    });
    let toolset = Toolset::builder("t").tools(tools).build().unwrap();
    let found = subcommands(&toolset);
    let found: Vec<_> = found.iter().map(|(word, tool)| (tool.name(), word.as_str())).collect();
    let expected: Vec<_> =
        cases.iter().filter_map(|&(name, _, word)| Some((name, word?))).collect();
    assert_eq!(found, expected);
}

proptest! {
    #![proptest_config(seeded(1, 256))]

    #[test]
    fn every_key_is_reached_by_its_own_flag_and_no_other(
        keys in prop::collection::btree_set("(no|arg|help|json|a|A|1|é|İ|[-_ =$]){0,3}", 1..12),
    ) {
        let properties = keys.iter().map(|key| (key.as_str(), json!({"type": "boolean"}))).collect();
        let flags = Flags::of(&tool("t", closed(properties), |t| t));
        let mut names = HashSet::new();
        prop_assert_eq!(flags.iter().count(), keys.len());
        for flag in flags.iter() {
            for (name, value) in [(Some(flag.long()), true), (flag.negation(), false)] {
                let Some(name) = name else { continue };
                prop_assert!(names.insert(name));
                prop_assert_eq!(read(&flags, &format!("--{name}")), json!({flag.key(): value}));
            }
        }
    }
}
