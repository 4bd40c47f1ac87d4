//! How a provider's call is read.

use helve::prelude::*;
use helve::{Caller, Value, schema};

use super::wire::{TARGETS, call, result};
use super::{garden, provider};

#[tokio::test]
async fn argument_text_that_is_not_json_gets_the_pipelines_answer() {
    let toolset = crate::parity::tools::toolset().build().unwrap();
    let openai = provider("openai", &toolset);
    let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
    for text in [r#"{"word": "h"#, "ho", "", "null", "[1]", r#""{\"word\": \"ho\"}""#, &deep] {
        let call = json!({"call_id": "1", "name": "repeat", "arguments": text});
        let direct = toolset.call(Call::from_text("repeat", text)).await;
        assert_eq!(openai.answer(call).await["output"], direct.text());
    }
}

#[tokio::test]
async fn the_limit_on_values_counts_no_comma_in_a_string() {
    let toolset = crate::parity::tools::toolset().limits(|limits| limits.values = 4);
    let toolset = toolset.build().unwrap();
    let openai = provider("openai", &toolset).strict(true);
    let few = json!({"word": "\",,,,\\", "times": 1, "loud": null});
    assert_eq!(openai.answer(call("openai", "1", "repeat", &few)).await["output"], "\",,,,\\");

    let many = json!({"items": ["a", "b", "c", "d", "e"]});
    let direct = toolset.call(Call::new("pick", many.clone())).await;
    assert!(direct.is_error());
    assert_eq!(openai.answer(call("openai", "1", "pick", &many)).await["output"], direct.text());
}

#[tokio::test]
async fn calls_are_read_as_sdks_and_compatible_servers_write_them() {
    let frost = "Frost is due tonight.";
    let gemini = json!({"functionResponse": {"name": "forecast", "response": {"output": frost}}});
    for call in [
        json!({"functionCall": {"name": "forecast"}, "thoughtSignature": "c2ln"}),
        json!({"text": null, "function_call": {"id": null, "name": "forecast", "args": null}}),
    ] {
        assert_eq!(garden("gemini").answer(call).await, gemini);
    }
    let unquoted = json!({"id": "1", "function": {"name": "repeat", "arguments": {"word": "ho"}}});
    assert_eq!(garden("openai-chat").answer(unquoted).await["content"], "ho ho");
}

#[tokio::test]
async fn a_malformed_call_says_what_is_wrong_and_costs_only_itself() {
    let plant = json!({"tree": "ash"});
    for (target, bad, fault, is_addressed) in [
        ("openai", json!(7), "it is not an object", false),
        ("openai", json!(["function_call"]), "it is not an object", false),
        ("openai", json!({"id": "1", "name": "plant"}), r#""call_id" is missing"#, false),
        ("openai", json!({"call_id": "1"}), r#""name" is missing"#, true),
        ("openai-chat", json!({"id": "1", "name": "plant"}), r#""function" is missing"#, true),
        ("anthropic", json!({"id": 1, "name": "plant"}), r#""id" is not a valid string"#, false),
        (
            "anthropic",
            json!({"type": "mcp_tool_use", "id": "1", "name": "plant", "input": plant}),
            r#"its type is "mcp_tool_use""#,
            true,
        ),
        ("gemini", json!({"text": "Hello."}), r#""functionCall" is missing"#, false),
        ("gemini", json!({"functionCall": {"args": {}}}), r#""name" is missing"#, false),
        ("bedrock", json!({"toolUse": "plant"}), r#""toolUse" is not an object"#, false),
    ] {
        let good = call(target, "2", "plant", &plant);
        let replies = garden(target).answer_each(&[bad, good], |_, call| call).await;
        let start = format!("invalid_input: the tool call is malformed: {fault}. A call has the");
        let text = replies[0].outcome().text();
        assert!(text.starts_with(&start), "{text}");
        assert_eq!(replies[0].is_addressed(), is_addressed, "{text}");
        if is_addressed {
            assert_eq!(replies[0].result(), &result(target, "1", "plant", text, true));
        }
        assert_eq!(replies[1].result(), &result(target, "2", "plant", "planted ash", false));
    }
}

#[tokio::test]
async fn a_call_under_the_declared_name_arrives_with_its_id_and_the_caller() {
    let tool = Tool::builder("shed.who", Effect::Read)
        .description("Say who calls.")
        .input(schema::object([("note", schema::optional(schema::string()))]))
        .handler(|arguments: Value, context: Context| async move {
            format!("{} {} {arguments}", context.call_id(), context.caller().is_some())
        });
    let toolset = Toolset::builder("shed").tool(tool).build().unwrap();
    for target in TARGETS {
        let provider = provider(target, &toolset).caller(Caller::new("ann"));
        let declared = provider.declarations().to_string();
        let name = declared.split_once(r#""name":""#).unwrap().1.split_once('"').unwrap().0;
        let answered = provider.answer(call(target, "c7", name, &json!({}))).await;
        assert_eq!(answered, result(target, "c7", name, "c7 true {}", false));
    }
}

#[tokio::test]
async fn strict_modes_nulls_are_no_mistake_even_without_repair() {
    let toolset = crate::parity::tools::toolset().build().unwrap();
    let toolset = helve::Policy::new().repair(false).apply(&toolset);
    let call = call("openai", "1", "repeat", &json!({"word": "ho", "times": null, "loud": null}));
    let strict = provider("openai", &toolset).strict(true).answer(call.clone()).await;
    assert_eq!(strict["output"], "ho ho");
    let loose = provider("openai", &toolset).answer(call).await;
    assert!(loose["output"].as_str().unwrap().starts_with("invalid_input: "), "{loose}");
}
