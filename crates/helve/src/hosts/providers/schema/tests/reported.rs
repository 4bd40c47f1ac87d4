//! Faults that users of other toolkits reported, each named by its kind.

use helve_core::json;

use super::*;

#[test]
fn schema_ref_is_inlined() {
    let input = json!({
        "type": "object", "properties": {"pot": {"$ref": "#/$defs/Pot"}}, "required": ["pot"],
        "$defs": {"Pot": {
            "type": "object", "properties": {"litres": {"type": "integer"}}, "required": ["litres"],
        }},
    });
    for provider in providers(&input) {
        let schema = exported(&provider);
        assert_eq!(schema["properties"]["pot"]["properties"]["litres"], json!({"type": "integer"}));
        assert!(!schema.to_string().contains('$'), "{schema}");
    }
}

#[test]
fn schema_recursive_ref_is_kept_or_loosened_with_a_note() {
    let input = json!({
        "type": "object", "properties": {"stem": {"$ref": "#/$defs/Stem"}}, "required": ["stem"],
        "$defs": {"Stem": {"type": "object", "properties": {
            "shoots": {"type": "array", "items": {"$ref": "#/$defs/Stem"}},
        }}},
    });
    for provider in providers(&input) {
        let is_gemini = !provider.target.has_strict_mode();
        assert_eq!(exported(&provider).to_string().contains("$ref"), !is_gemini);
        assert_eq!(has_note(&provider, NoteKind::Loosened, "stem.shoots[]"), is_gemini);
        let is_refused = provider.strict && !provider.target.as_str().starts_with("openai");
        assert_eq!(has_note(&provider, NoteKind::NotStrict, "stem.shoots[]"), is_refused);
        assert!(accepts(&provider, json!({"stem": {"shoots": [{"shoots": [{}]}]}})));
        assert!(!accepts(&provider, json!({"stem": {"shoots": [{"shoots": [3]}]}})));
    }
}

#[test]
fn schema_root_union_becomes_a_plain_object() {
    let input = json!({"type": "object", "oneOf": [
        {"type": "object", "properties": {"bed": {"type": "string"}}, "required": ["bed"]},
        {"type": "object", "properties": {"row": {"type": "integer"}}, "required": ["row"]},
    ]});
    assert_eq!(
        declared(&provider(Target::Anthropic, false, &input)),
        [json!({
            "name": "t",
            "description":
                "Does it.\nUse exactly one of these forms: {bed: string} | {row: integer}.",
            "input_schema": {
                "type": "object",
                "properties": {"bed": {"type": "string"}, "row": {"type": "integer"}},
            },
        })]
    );
    for provider in providers(&input) {
        assert!(accepts(&provider, json!({"row": 1})));
        assert!(!accepts(&provider, json!({})));
        assert!(!accepts(&provider, json!({"bed": "a", "row": 1})));
    }
    assert!(accepts(&provider(Target::OpenAi, true, &input), json!({"bed": null, "row": 1})));
}

#[test]
fn schema_type_array_has_null_only_where_it_is_needed() {
    let input = json!({"type": "object", "properties": {"label": {"type": ["string", "null"]}}});
    for provider in providers(&input) {
        let schema = exported(&provider);
        let expected = if provider.strict && provider.target.as_str().starts_with("openai") {
            (json!({"type": ["string", "null"]}), json!(["label"]))
        } else {
            (json!({"type": "string"}), Value::Null)
        };
        assert_eq!((schema["properties"]["label"].clone(), schema["required"].clone()), expected);
    }
}

#[test]
fn schema_missing_items_and_boolean_schema_are_spelled_out_and_not_strict() {
    let input = json!({"type": "object", "required": ["grid"], "properties": {
        "grid": {"type": "array", "items": {"type": "array"}},
        "extra": true,
    }});
    for provider in providers(&input) {
        let fields = &exported(&provider)["properties"];
        assert!(fields["grid"]["items"]["items"].is_object() && fields["extra"].is_object());
        assert!(!is_strict(&provider));
        for path in ["grid[][]", "extra"] {
            assert_eq!(has_note(&provider, NoteKind::NotStrict, path), provider.strict);
        }
    }
}

#[test]
fn schema_rust_formats_are_dropped() {
    let input = json!({"type": "object", "properties": {
        "seeds": {"type": "integer", "format": "uint32", "minimum": 0},
        "format": {"type": "string"},
        "sown": {"type": "string", "format": "date"},
    }});
    assert_eq!(
        exported(&provider(Target::OpenAi, false, &input))["properties"],
        json!({
            "seeds": {"type": "integer", "minimum": 0},
            "format": {"type": "string"},
            "sown": {"type": "string", "format": "date"},
        })
    );
    for provider in providers(&input) {
        let text = exported(&provider).to_string();
        assert!(!text.contains("uint32") && text.contains("date"), "{text}");
    }
}

#[test]
fn schema_no_properties_has_an_empty_map_or_no_parameters() {
    for provider in providers(&json!({"type": "object"})) {
        match provider.target {
            Target::GeminiOpenApi => assert_eq!(exported(&provider), Value::Null),
            _ => assert_eq!(exported(&provider)["properties"], json!({})),
        }
        assert_eq!(is_strict(&provider), provider.strict);
    }
}

#[test]
fn schema_empty_tool_list_has_no_entry() {
    for target in Target::ALL {
        assert_eq!(Provider::new(*target, &toolset([])).declarations(), json!([]));
    }
}

#[test]
fn schema_draft_is_upgraded_and_still_enforced() {
    let input = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {"xy": {
            "type": "array",
            "items": [{"type": "integer"}, {"type": "integer"}],
            "additionalItems": false,
        }},
    });
    assert_eq!(
        exported(&provider(Target::Anthropic, false, &input)),
        json!({"type": "object", "properties": {"xy": {
            "type": "array", "items": {"type": "integer"}, "maxItems": 2,
            "description": "The first items are, in order: integer, integer.",
        }}})
    );
    for provider in providers(&input) {
        assert!(accepts(&provider, json!({"xy": [1, 2]})));
        assert!(!accepts(&provider, json!({"xy": [1, 2, 3]})));
    }
}

#[test]
fn name_characters_are_mapped_both_ways() {
    let names = ["garden.water", "garden_water", "3d.print", &"long".repeat(30)];
    let tools = toolset(names.map(|name| tool(name, json!({}))));
    for target in Target::ALL {
        let provider = Provider::new(*target, &tools);
        assert_eq!(declared(&provider).len(), names.len());
        for (own, tool) in names.iter().zip(declared(&provider)) {
            let name = tool["name"].as_str().unwrap();
            assert!(name.len() <= 64 && !name.contains('.') && !name.starts_with('3'), "{name}");
            assert_eq!(provider.restore(name, json!({})).0, *own);
        }
        assert_eq!(provider.restore("no.such", json!(3)), ("no.such".to_owned(), json!(3)));
    }
}

#[test]
fn name_property_key_is_renamed_and_restored() {
    let input = json!({"type": "object", "required": ["height>"], "properties": {
        "height>": {"type": "integer"},
        "height<": {"type": "integer"},
        "tags[]": {"type": "array", "items": {"type": "string"}},
    }});
    for target in [Target::Anthropic, Target::Bedrock, Target::GeminiOpenApi] {
        let provider = provider(target, true, &input);
        let schema = exported(&provider);
        let keys: Vec<_> = schema["properties"].as_object().unwrap().keys().collect();
        let [above, below, tags] = keys[..] else { panic!("{schema}") };
        assert!(keys.iter().all(|key| !key.contains(['<', '>', '['])), "{keys:?}");
        assert_eq!(schema["required"], json!([above]));
        assert_eq!(schema["properties"][below]["description"], "Also called \"height<\".");
        assert_eq!(
            provider.restore("t", json!({above: 1, below: 2, tags: ["a"]})).1,
            json!({"height>": 1, "height<": 2, "tags[]": ["a"]})
        );
        let twice = json!({above: 1, "height>": 2});
        assert_eq!(provider.restore("t", twice.clone()).1, twice);
    }
}
