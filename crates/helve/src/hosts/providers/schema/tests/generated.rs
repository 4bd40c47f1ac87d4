//! The rewrite, on generated schemas, well-formed or not.

use helve_core::{Value, json};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::hosts::providers::Target;
use crate::hosts::providers::schema::rewrite;

fn schemas() -> impl Strategy<Value = Value> {
    let leaves = json!([
        true, false, {}, 3, {"type": "string", "minLength": 1}, {"type": ["integer", "null"]},
        {"type": "null"}, {"type": "array"}, {"type": "object"}, {"enum": ["a", 1, null, [2]]},
        {"const": 1.5}, {"$ref": "#"}, {"$ref": "#/$defs/d"}, {"$ref": "#/properties/a"},
        {"$ref": "elsewhere"}, {"type": 7, "minimum": "x"}, {"required": ["a", "é"]},
        {"type": "boolean", "description": "Or null.", "default": null, "x-y": 1},
    ]);
    let leaf = prop::sample::select(leaves.as_array().unwrap().clone());
    let schema = leaf.prop_recursive(4, 24, 3, |inner| {
        let keys = prop::sample::select(vec!["a", "a-b", "a_b", "a b", "é", ""]);
        let one = prop::sample::select(vec!["items", "additionalProperties", "not"]);
        let many = prop::sample::select(vec!["anyOf", "oneOf", "allOf", "prefixItems"]);
        let word = prop_oneof![
            prop::collection::vec((keys, inner.clone()), 0..4)
                .prop_map(|fields| ("properties", Value::from_iter(fields))),
            (one, inner.clone()),
            (many, prop::collection::vec(inner, 0..3).prop_map(Value::from)),
        ];
        prop::collection::vec(word, 1..3).prop_map(Value::from_iter)
    });
    (schema.clone(), schema.clone(), schema).prop_map(|(field, part, definition)| {
        json!({"properties": {"a": field}, "allOf": [part], "$defs": {"d": definition}})
    })
}

/// Asserts what the targets ask of a schema and of every schema in it.
fn check(schema: &Value, root: &Value, target: Target, strict: bool) {
    let words = schema.as_object().unwrap_or_else(|| panic!("{schema} is no object in {root}"));
    let has = |keyword: &str| words.contains_key(keyword);
    let is_openapi = target == Target::GeminiOpenApi;
    assert!(!["oneOf", "allOf", "not", "const", "prefixItems", "x-y"].into_iter().any(has));
    assert_eq!(schema["type"] == "array", has("items"), "{root}");
    if let Some(reference) = schema["$ref"].as_str() {
        assert!(target.has_strict_mode() && root.pointer(&reference[1..]).is_some(), "{root}");
    }
    if strict || is_openapi {
        assert!(["type", "anyOf", "enum", "$ref"].into_iter().any(has), "{root}");
    }
    if is_openapi {
        assert!(!has("anyOf") || words.len() == 1, "{root}");
        assert!(!schema["type"].is_array() && !has("additionalProperties"), "{root}");
    }
    let fields = schema["properties"].as_object().cloned().unwrap_or_default();
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    assert!(required.iter().all(|key| fields.contains_key(key.as_str().unwrap())), "{root}");
    if strict && schema["type"] == "object" {
        assert_eq!(schema["additionalProperties"], false, "{root}");
        assert!(target != Target::OpenAi || required.len() == fields.len(), "{root}");
    }
    if is_openapi || target == Target::Anthropic {
        let is_legal = |c: char| c.is_ascii_alphanumeric() || c == '_' || (c == '-' && !is_openapi);
        assert!(fields.keys().all(|key| !key.is_empty() && key.chars().all(is_legal)), "{root}");
    }
    let others = Some(&schema["additionalProperties"]).filter(|others| others.is_object());
    let children = (fields.values().chain(words.get("items")).chain(others))
        .chain(schema["anyOf"].as_array().into_iter().flatten())
        .chain(schema["$defs"].as_object().into_iter().flat_map(|all| all.values()));
    children.for_each(|child| check(child, root, target, strict));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_schema_is_refused_or_obeys_its_target(schema in schemas()) {
        for target in [Target::OpenAi, Target::Anthropic, Target::Gemini, Target::GeminiOpenApi] {
            let Ok(rewritten) = rewrite(&schema, target, true, |_| Ok(())) else { continue };
            assert_eq!(rewritten.schema["type"], "object");
            check(&rewritten.schema, &rewritten.schema, target, rewritten.is_strict);
            // Apart from the spelling of a key, these arguments have nothing to undo.
            let sent = json!({"a": [{"a": {"a_b": [1], "é": "x"}}], "other": {"a": true}});
            let mut restored = sent.clone();
            rewritten.mapping.restore(&mut restored, usize::MAX);
            assert_eq!(restored.to_string().replace("a-b", "a_b").replace("a b", "a_b"), sent.to_string());
        }
    }
}
