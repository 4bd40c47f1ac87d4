//! Schemas and patterns that stand for more work than there is time for.

use helve_core::{Call, Value, json, schema::imported};

use crate::fixtures::mirror;

const TOO_COSTLY: &str = "cannot be checked against the schema within the limit on work.";

/// The problems of `value` as the argument `v`. The schemas under `/parts` can be referred to.
fn problems(v: Value, parts: Value, value: Value) -> String {
    let toolset = mirror(imported(json!({"properties": {"v": v}, "parts": parts})));
    let error = toolset.check(Call::new("t", json!({"v": value}))).err();
    error.map_or(String::new(), |error| error.message().to_owned())
}

fn part(n: usize) -> Value {
    json!({"$ref": format!("#/parts/{n}")})
}

#[test]
fn closed_objects_nested_thirty_deep_are_checked() {
    let nested = (0..30).fold(
        json!({"properties": {"a": {"type": "boolean"}}}),
        |inner, _| json!({"allOf": [inner], "unevaluatedProperties": false}),
    );
    let of = |value| problems(nested.clone(), json!([]), value);
    assert_eq!(of(json!({"a": true})), "");
    assert!(
        of(json!({"a": true, "b": 1}))
            .ends_with("1 problem.\n- v.b: unknown key. Accepted keys: a.")
    );
}

#[test]
fn a_recursive_union_with_no_tag_takes_no_longer_for_being_deep() {
    let branch = |last| json!({"properties": {"of": part(0), "z": {"type": last}}});
    let parts = json!([{"anyOf": [branch("null"), branch("boolean"), branch("array")]}]);
    let deep = (0..60).fold(json!({}), |of, _| json!({"of": of, "z": []}));
    assert_eq!(problems(part(0), parts, deep), "");
}

#[test]
fn work_that_doubles_with_each_line_of_a_schema_is_given_up() {
    for (keyword, value) in [("anyOf", json!("x")), ("allOf", json!(1))] {
        let mut parts: Vec<_> = (1..=60).map(|n| json!({keyword: [part(n), part(n)]})).collect();
        parts.push(json!({"type": "integer"}));
        let said = problems(part(0), parts.into(), value);
        assert!(said.contains(&format!("\n- v: {TOO_COSTLY}")), "{said}");
    }
}

#[test]
fn a_long_chain_of_references_does_not_overflow_the_stack() {
    let links: [fn(Value) -> Value; 3] = [
        |next| next,
        |next| json!({"if": next, "then": false, "else": false}),
        |next| json!({"oneOf": [next], "unevaluatedProperties": false}),
    ];
    for link in links {
        let parts: Vec<_> = (1..5_000).map(|n| link(part(n))).chain([json!(true)]).collect();
        assert!(problems(part(0), parts.into(), json!({"a": 1})).contains(TOO_COSTLY));
    }
}

#[test]
fn problems_hold_no_copy_of_a_long_key_or_value() {
    let forms: Vec<_> = (0..50).map(|n| json!({"required": [n.to_string()]})).collect();
    let long = "k".repeat(1 << 20);
    for (schema, value, count) in [
        (
            json!({"additionalProperties": {"items": {"type": "integer"}}}),
            json!({&long: vec![true; 200]}),
            "200 problems",
        ),
        (
            json!({"additionalProperties": {"items": false}}),
            json!({&long: vec![true; 200]}),
            "200 problems",
        ),
        (json!({"anyOf": forms}), json!({"text": long}), "1 problem"),
    ] {
        let said = problems(schema, json!([]), value);
        assert!(said.contains(&format!("have {count}.")) && said.len() < 5_000, "{said}");
    }
}

#[test]
fn a_large_class_may_be_repeated() {
    for most in [127, 255, 4_000] {
        let name = json!({"pattern": format!(r"^\p{{L}}[\p{{L}}\p{{N}}_-]{{0,{most}}}$")});
        let of = |text: String| problems(name.clone(), json!([]), text.into());
        assert_eq!(of(format!("ж{}", "é".repeat(most))), "");
        for wrong in [format!("ж{}", "é".repeat(most + 1)), "1a".into(), "a b".into()] {
            assert!(of(wrong).contains("- v: must match the pattern"));
        }
    }
    for (pattern, length) in [(r"^\p{L}{255}$", 255), (r"^[\p{L}\s]{1,65535}$", 65_535)] {
        assert_eq!(problems(json!({"pattern": pattern}), json!([]), "é".repeat(length).into()), "");
    }
}

#[test]
fn a_pattern_reads_a_long_text_unless_that_is_too_costly() {
    let long = "ab".repeat(1 << 20);
    for (pattern, text, is_costly) in [
        ("^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$", &*long, false),
        (r"^(?!\s*$).+", &long, false),
        ("a[ab]{1000}c|b[ab]{900}[^ab]x", &long, true),
        (r"^(a|a|a)*\1(?=b)", &"a".repeat(60), true),
    ] {
        let said = problems(json!({"pattern": pattern}), json!([]), text.into());
        assert_eq!(
            (said.is_empty(), said.contains(TOO_COSTLY)),
            (!is_costly, is_costly),
            "{pattern}"
        );
    }
}

#[test]
fn text_that_nests_without_end_is_no_danger_to_a_format_or_a_pattern() {
    let open = "(".repeat(100_000);
    assert!(
        problems(json!({"format": "regex"}), json!([]), open.clone().into())
            .contains("must have the format")
    );
    assert!(
        problems(json!({"pattern": open}), json!([]), "".into())
            .contains("is not a regular expression")
    );
}

#[test]
fn many_long_names_are_matched_by_one_built_pattern() {
    let name = json!({"pattern": r"^\p{L}[\p{L}\p{N}_-]{0,255}$"});
    assert_eq!(problems(json!({"items": name}), json!([]), json!(vec!["é".repeat(30); 2_000])), "");
}

#[test]
fn a_costly_check_keeps_no_other_task_from_the_only_worker() {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
    let mut parts: Vec<_> = (1..=60).map(|n| json!({"allOf": [part(n), part(n)]})).collect();
    parts.push(json!({"type": "integer"}));
    let checking = runtime.spawn(async move {
        let other = tokio::spawn(async {});
        // It never yields, so the other task can run only if a check gives up the worker.
        (0..20).any(|_| {
            problems(part(0), parts.clone().into(), json!(1));
            other.is_finished()
        })
    });
    assert!(runtime.block_on(checking).unwrap());
}
