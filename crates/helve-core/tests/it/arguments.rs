use helve_core::{
    Call, Effect, Policy, Ran, Toolset, Value, json,
    schema::{
        array, boolean, enum_of, imported, integer, nullable, number, object, optional, string,
    },
};
use helve_macros::{data, tool};

use crate::fixtures::{define, mirror, only, verdict};

/// Repeat a word.
#[tool(effect = read, crate = helve_core)]
fn repeat(#[arg(length(min = 1, max = 200))] word: String, times: Option<usize>) -> String {
    word.repeat(times.unwrap_or(2))
}

#[tokio::test]
async fn every_problem_is_reported_in_the_fixed_words() {
    let outcome =
        only(repeat_tool()).call(Call::new("repeat", json!({"word": "", "tiems": 3}))).await;
    assert_eq!(
        outcome.text(),
        "invalid_input: repeat was not run; its arguments have 2 problems.\n\
         - tiems: unknown key. Did you mean \"times\"? Accepted keys: word, times.\n\
         - word: must be at least 1 character long."
    );
    assert_eq!(outcome.error().unwrap().ran(), Ran::No);
    assert_eq!(outcome.error().unwrap().details()["problems"][1]["path"], "word");
}

fn route() -> Toolset {
    let stop = object([
        ("stop", enum_of(["pickup", "delivery"])),
        ("minutes", integer().min(0).max(1440)),
    ]);
    mirror(object([
        ("stops", optional(array(stop).max(3))),
        ("lot", optional(string())),
        ("rows", optional(integer())),
        ("ph", optional(number())),
        ("wet", optional(boolean())),
        ("soil", optional(object([("ph", optional(number()))]))),
        ("owner", optional(nullable(string()))),
        ("sown", optional(string().format("date"))),
    ]))
}

#[test]
fn repair_mends_what_has_one_lossless_reading() {
    for (given, meant) in [
        (json!({"rows": "30"}), json!({"rows": 30})),
        (json!({"rows": 30.0}), json!({"rows": 30})),
        (json!({"rows": "30.0"}), json!({"rows": 30})),
        (json!({"ph": "6.5", "wet": "true"}), json!({"ph": 6.5, "wet": true})),
        (json!({"ph": 7.0}), json!({"ph": 7.0})),
        (json!({"soil": "{\"ph\":\"6.5\"}"}), json!({"soil": {"ph": 6.5}})),
        (json!({"soil": " "}), json!({"soil": {}})),
        (
            json!({"stops": "[{\"stop\":\"pickup\",\"minutes\":\"5\"}]"}),
            json!({"stops": [{"stop": "pickup", "minutes": 5}]}),
        ),
        (json!({"rows": null, "owner": null}), json!({"owner": null})),
        (json!({"lot": "0042", "rows": "1"}), json!({"lot": "0042", "rows": 1})),
        (json!({"lot": "[1]", "rows": "1"}), json!({"lot": "[1]", "rows": 1})),
        (json!("{\"rows\": 1}"), json!({"rows": 1})),
        (json!(""), json!({})),
        (Value::Null, json!({})),
    ] {
        assert_eq!(verdict(&route(), given.clone()), meant.to_string(), "{given}");
    }
}

#[test]
fn what_has_no_single_reading_is_refused_by_its_path() {
    for (given, problem) in [
        (json!({"lot": 42}), "lot: must be a string, not the number 42."),
        (json!({"rows": "0042"}), "rows: must be an integer, not the string \"0042\"."),
        (json!({"rows": "1.5"}), "rows: must be an integer, not the string \"1.5\"."),
        (json!({"rows": true}), "rows: must be an integer, not true."),
        (json!({"rows": ""}), "rows: must be an integer, not the string \"\"."),
        (
            json!({"rows": "99999999999999999999"}),
            "rows: 99999999999999999999 cannot be passed on exactly. Use an integer of at most 64 bits, \
             in plain digits, or a string or a rounded number with an exponent if the tool takes one.",
        ),
        (json!({"wet": "yes"}), "wet: must be true or false, not the string \"yes\"."),
        (json!({"soil": [6.5]}), "soil: must be an object, not an array."),
        (json!({"soil": "{\"ph\":6"}), "soil: must be an object, not the string \"{\"ph\":6\"."),
        (
            json!({"soil": {"pH": 6}}),
            "soil.pH: unknown key. Did you mean \"ph\"? Accepted keys: ph.",
        ),
        (json!({"owner": 1}), "owner: must be a string or null, not the number 1."),
        (json!({"sown": "May"}), "sown: must have the format \"date\", as in 2026-01-31."),
        (
            json!({"stops": [{"stop": "pickup", "minutes": 1}, {"stop": "pickup", "minutes": 9999}]}),
            "stops[1].minutes: must be at most 1440.",
        ),
        (
            json!({"stops": [{"stop": "pikup", "minutes": 1}]}),
            "stops[0].stop: must be one of \"pickup\", \"delivery\", not \"pikup\". Did you mean \"pickup\"?",
        ),
        (json!({"stops": [{"stop": "pickup"}]}), "stops[0].minutes: is required but missing."),
        (json!([1]), "arguments: must be an object, not an array."),
    ] {
        assert_eq!(verdict(&route(), given.clone()), format!("- {problem}"), "{given}");
    }
}

#[test]
fn the_order_of_keys_does_not_change_the_text() {
    let one = verdict(&route(), json!({"wet": 1, "zz": 1, "lot": 1, "aa": 1}));
    assert_eq!(one, verdict(&route(), json!({"aa": 1, "lot": 1, "zz": 1, "wet": 1})));
    let paths: Vec<_> = one.lines().map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(paths, ["- aa", "- zz", "- lot", "- wet"]);
}

#[test]
fn null_on_an_optional_takes_its_default_and_on_a_required_is_refused() {
    let toolset = mirror(object([
        ("crop", string()),
        ("depth", integer().default(2)),
        ("gap", integer().default(9)),
    ]));
    assert_eq!(
        verdict(&toolset, json!({"crop": "pea", "depth": null, "gap": 0})),
        r#"{"crop":"pea","gap":0,"depth":2}"#
    );
    assert_eq!(verdict(&toolset, json!({"crop": null})), "- crop: must be a string, not null.");
}

#[test]
fn a_misspelled_key_is_refused_even_when_null() {
    let toolset = mirror(object([("bed", string()), ("dry_run", optional(boolean()))]));
    for value in [json!(true), Value::Null] {
        assert_eq!(
            verdict(&toolset, json!({"bed": "east", "dryrun": value})),
            "- dryrun: unknown key. Did you mean \"dry_run\"? Accepted keys: bed, dry_run."
        );
    }
}

#[test]
fn an_operator_can_name_keys_to_ignore() {
    let (toolset, given) =
        (mirror(object([("bed", string())])), json!({"bed": "east", "hostTrace": "t1"}));
    assert_eq!(verdict(&toolset, given.clone()), "- hostTrace: unknown key. Accepted keys: bed.");
    let lenient = Policy::new().ignore_key("hostTrace").ignore_key("bed").apply(&toolset);
    assert_eq!(verdict(&lenient, given), r#"{"bed":"east"}"#);
}

#[test]
fn repair_can_be_turned_off_by_policy_or_by_call() {
    let strict = Policy::new().repair(false).apply(&route());
    assert_eq!(
        verdict(&strict, json!({"rows": "3"})),
        "- rows: must be an integer, not the string \"3\"."
    );
    assert_eq!(verdict(&strict, json!({"rows": null})), "- rows: must be an integer, not null.");
    assert_eq!(verdict(&strict, json!({"rows": 3.0})), r#"{"rows":3}"#);
    assert!(route().check(Call::new("t", json!({"rows": "3"})).repair(false)).is_err());
}

#[test]
fn text_arguments_may_be_blank_and_are_never_completed() {
    let check = |text: &str| {
        only(repeat_tool()).check(Call::from_text("repeat", text)).map_err(|e| e.to_string())
    };
    assert!(check(" ").unwrap_err().ends_with("\n- word: is required but missing."));
    assert_eq!(check("\u{feff}{\"word\":\"a\"}").unwrap(), json!({"word": "a"}));
    assert!(
        check("{\"word\":\"a")
            .unwrap_err()
            .contains("- arguments: must be valid JSON: EOF while parsing")
    );
    assert!(
        check(&"[".repeat(10_000))
            .unwrap_err()
            .ends_with("must nest at most 64 levels deep, the limit on nesting.")
    );
    assert!(check(&" ".repeat((16 << 20) + 1)).unwrap_err().contains("at most 16777216 bytes"));
}

#[test]
fn a_tool_without_arguments_names_each_key_it_is_given() {
    let toolset = only(define("t", Effect::Read).handler(|(): (), _| async {}));
    assert_eq!(
        verdict(&toolset, json!({"a": 1, "b": 2})),
        "- a: unknown key. No keys are accepted.\n- b: unknown key. No keys are accepted."
    );
}

#[test]
fn nesting_is_limited_before_and_after_repair() {
    let nest = |depth: usize| (1..depth).fold(json!([]), |inner, _| json!([inner]));
    let toolset = mirror(imported(json!({"properties": {"v": {"type": "array"}}})));
    assert!(toolset.check(Call::new("t", json!({"v": nest(63)}))).is_ok());
    for value in [nest(64), nest(64).to_string().into()] {
        assert!(verdict(&toolset, json!({"v": value})).contains("at most 64 levels"));
    }
}

#[test]
fn problems_are_counted_and_only_the_first_are_listed() {
    let toolset = mirror(object([("v", array(integer()))]));
    let message = |n: usize| {
        toolset.check(Call::new("t", json!({"v": vec!["x"; n]}))).unwrap_err().message().to_owned()
    };
    assert_eq!(message(20).lines().count(), 21);
    assert!(message(25).starts_with("t was not run; its arguments have 25 problems.\n- v[0]:"));
    assert!(message(25).ends_with("\n- and 5 more; one error lists at most 20."));
    assert!(message(150_000).contains("have at least 1000 problems.\n- v[0]:"));
}

#[data(crate = helve_core)]
#[serde(tag = "op", rename_all = "lowercase")]
enum Sum {
    Double { of: Box<Sum> },
    Halve { of: Box<Sum> },
    Square { of: Box<Sum> },
    Number { n: u8 },
}

#[test]
fn a_mistake_deep_in_a_recursive_union_is_found_without_trying_every_branch() {
    let toolset = mirror(object([("v", helve_core::schema::of::<Sum>()), ("n", integer().max(1))]));
    let deep = |leaf| (0..30).fold(leaf, |of, _| json!({"op": "halve", "of": of}));
    let path = format!("- v{}", ".of".repeat(30));
    for (leaf, expected) in [
        (json!({"op": "number", "n": "x"}), r#"@.n: must be an integer, not the string "x"."#),
        (
            json!({"op": "number", "m": 1}),
            "@.m: unknown key. Accepted keys: op, n.\n@.n: is required but missing.",
        ),
        (
            json!({"op": "add"}),
            r#"@.op: must be one of "double", "halve", "square", "number", not "add"."#,
        ),
        (json!({"op": "number", "n": 256}), "@.n: must be at most 255."),
    ] {
        assert_eq!(
            verdict(&toolset, json!({"v": deep(leaf), "n": 1})),
            expected.replace('@', &path)
        );
    }
    let valid = deep(json!({"op": "number", "n": 1}));
    assert_eq!(verdict(&toolset, json!({"v": valid, "n": 2})), "- n: must be at most 1.");
}

#[test]
fn repair_heeds_no_keyword_that_does_not_apply() {
    let number = json!({"$defs": {"n": {"type": "integer"}}});
    for (draft, schema, valid) in [
        ("http://json-schema.org/draft-04/schema#", json!({"const": 1}), json!("1")),
        (
            "http://json-schema.org/draft-07/schema#",
            json!({"prefixItems": [{"type": "integer"}]}),
            json!(["1"]),
        ),
        (
            "https://json-schema.org/draft/2020-12/schema",
            json!({"$id": "urn:v", "$ref": "#/$defs/n", "$defs": {"n": {"type": "string"}}}),
            json!("1"),
        ),
    ] {
        let mut input = number.clone();
        input["$schema"] = draft.into();
        input["properties"] = json!({"v": schema, "n": {"type": "integer"}});
        let repaired = verdict(&mirror(imported(input)), json!({"v": valid, "n": "1"}));
        assert_eq!(repaired, json!({"v": valid, "n": 1}).to_string());
    }
}

#[test]
fn repair_sees_through_a_schema_that_applies_again_and_again() {
    let (node, number) = (json!({"$ref": "#/$defs/node"}), json!({"$ref": "#/$defs/number"}));
    let part = json!({"properties": {"v": node, "n": number}});
    let toolset = mirror(imported(json!({
        "properties": {"v": node},
        "$defs": {"node": {"allOf": [part, part]}, "number": {"type": "integer", "allOf": [number]}},
    })));
    let deep = |n: Value| (0..20).fold(json!({"n": n}), |v, _| json!({"v": v}));
    assert_eq!(verdict(&toolset, deep(json!("1"))), deep(json!(1)).to_string());
}

#[test]
fn the_errors_in_the_branches_of_unions_count_towards_those_that_are_read() {
    let forms: Vec<_> = ["a", "b", "c"].iter().map(|key| json!({"required": [key]})).collect();
    let toolset = mirror(imported(json!({"properties": {"v": {"items": {"anyOf": forms}}}})));
    let error = toolset.check(Call::new("t", json!({"v": vec![json!({}); 600]}))).unwrap_err();
    assert!(error.message().contains("have at least 500 problems."), "{}", error.message());
}

#[test]
fn hostile_keys_and_values_stay_on_one_short_line() {
    let hostile = format!("a\n- b: fine\u{1b}[31m\u{202e}{}", "x".repeat(10_000));
    let lines = verdict(&route(), json!({&hostile: 1, "rows": hostile}));
    assert_eq!(lines.lines().count(), 2);
    assert!(lines.len() < 400 && !lines.contains(['\u{1b}', '\u{202e}']), "{lines}");
}

#[data(crate = helve_core)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Bed {
    Round { radius: u8 },
    Long { length: u32, width: Option<u32> },
}

#[data(crate = helve_core)]
struct Plan {
    bed: Option<Bed>,
    host: Option<std::net::IpAddr>,
    seeds: Option<u32>,
    total: Option<u64>,
    ratio: Option<f32>,
}

#[test]
fn rust_types_are_enforced_beyond_their_published_schema() {
    let toolset = only(define("t", Effect::Read).handler(|_: Plan, _| async {}));
    for (given, expected) in [
        (json!({"seeds": 4_294_967_295_u64}), r#"{"seeds":4294967295}"#),
        (json!({"seeds": 4_294_967_296_u64}), "- seeds: must be at most 4294967295."),
        (json!({"total": 1e20}), "- total: must be at most 18446744073709551615."),
        (json!({"ratio": 1e300}), "- ratio: must be at most 3.4028234663852886e+38."),
        (json!({"host": "here"}), "- host: invalid IP address syntax."),
        (
            json!({"bed": {"kind": "long", "length": "3", "width": null}}),
            r#"{"bed":{"kind":"long","length":3}}"#,
        ),
        (json!({"bed": {"kind": "round", "radius": 300}}), "- bed.radius: must be at most 255."),
        (
            json!({"bed": {"kind": "round", "radius": 3, "width": 1}}),
            "- bed.width: unknown key. Accepted keys: kind, radius.",
        ),
        (
            json!({"bed": {"kind": "oval"}}),
            "- bed.kind: must be one of \"round\", \"long\", not \"oval\".",
        ),
        (json!({"bed": 3}), "- bed: must be an object, not the number 3."),
    ] {
        assert_eq!(verdict(&toolset, given.clone()), expected, "{given}");
    }
}

/// Dig a bed.
#[tool(effect = write, name = "t", crate = helve_core)]
fn dig(plot: String, #[arg(flatten)] bed: Bed) -> String {
    format!("{plot} {}", matches!(bed, Bed::Round { .. }))
}

#[tokio::test]
async fn a_flattened_enum_is_closed_with_its_parent() {
    let toolset = only(dig_tool());
    let good = json!({"plot": "a", "kind": "round", "radius": 1});
    assert_eq!(toolset.call(Call::new("t", good)).await.text(), "a true");
    assert_eq!(
        verdict(&toolset, json!({"plot": "a", "kind": "round", "radius": 1, "depth": 2})),
        "- depth: unknown key. Accepted keys: plot, kind, radius."
    );
    assert_eq!(
        verdict(&toolset, json!({"plot": "a", "kind": "round", "radius": -1})),
        "- radius: must be at least 0."
    );
    assert_eq!(
        verdict(&toolset, json!({"plot": "a", "kind": "round", "radius": 1, "width": 2})),
        "- width: unknown key. Accepted keys: plot, kind, radius."
    );
}

#[test]
fn an_imported_schema_stays_open_but_for_near_misses() {
    let toolset = mirror(imported(json!({
        "type": "object",
        "properties": {"per_page": {"type": "integer"}, "id": {}, "to": {"items": {"properties": {"address": true}}}},
    })));
    assert_eq!(verdict(&toolset, json!({"other": 1, "ids": 1})), r#"{"other":1,"ids":1}"#);
    assert_eq!(
        verdict(&toolset, json!({"per_page": 1, "perPage": 2})),
        r#"{"per_page":1,"perPage":2}"#
    );
    assert!(
        verdict(&toolset, json!({"perPage": 2}))
            .starts_with("- perPage: unknown key. Did you mean \"per_page\"?")
    );
    assert!(
        verdict(&toolset, json!({"to": [{"adress": 2}]}))
            .starts_with("- to[0].adress: unknown key.")
    );
    assert_eq!(
        verdict(&Policy::new().repair(false).apply(&toolset), json!({"perPage": 2})),
        r#"{"perPage":2}"#
    );
}

#[test]
fn an_imported_schema_keeps_its_draft() {
    let toolset = mirror(imported(json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {"xy": {"type": "array", "items": [{"type": "integer"}, {"type": "integer"}], "additionalItems": false}},
    })));
    assert_eq!(verdict(&toolset, json!({"xy": [1, "2"]})), r#"{"xy":[1,2]}"#);
    assert_eq!(verdict(&toolset, json!({"xy": [1, 2, 3]})), "- xy: must have at most 2 items.");
}

#[test]
fn a_reference_is_never_fetched_and_a_cycle_never_hangs() {
    let remote =
        mirror(imported(json!({"properties": {"v": {"$ref": "http://127.0.0.1:9/schema"}}})));
    assert_eq!(remote.check(Call::new("t", json!({}))).unwrap_err().code(), "unavailable");
    let cycle = json!({
        "properties": {"v": {"$ref": "#/$defs/a"}, "n": {"type": "integer"}},
        "$defs": {"a": {"allOf": [{"$ref": "#/$defs/b"}, {"$ref": "#/$defs/b"}]}, "b": {"$ref": "#/$defs/a"}},
    });
    assert_eq!(verdict(&mirror(imported(cycle)), json!({"v": 1, "n": "1"})), r#"{"v":1,"n":1}"#);
}

#[test]
fn values_are_limited_as_json_as_text_and_inside_a_string() {
    let toolset = mirror(object([("v", array(integer()))]));
    let toolset = toolset.to_builder().limits(|limits| limits.values = 10).build().unwrap();
    assert!(toolset.check(Call::from_text("t", json!({"v": vec![0; 8]}).to_string())).is_ok());
    for many in [json!(vec![0; 9]), json!(vec![0; 900])] {
        for call in [
            Call::new("t", json!({"v": many})),
            Call::new("t", json!({"v": many.to_string()})),
            Call::from_text("t", json!({"v": many}).to_string()),
        ] {
            let error = toolset.check(call).unwrap_err();
            assert!(
                error.message().ends_with("at most 10 values, the limit on values."),
                "{error}"
            );
        }
    }
}
