//! Prompts, and the completion of arguments.

use helve_testkit::mcp::{LEGACY, MODERN};
use serde_json::{Value, json};

use super::resources::farm;

#[test]
fn a_prompt_lists_the_arguments_of_its_type() {
    let arguments = json!([
        {"name": "crop", "required": true, "description": "What to grow."},
        {"name": "rows", "required": false},
    ]);
    assert_eq!(
        farm(LEGACY).request("prompts/list", json!({}))["result"],
        json!({"prompts": [{"name": "plan", "description": "Plan a field.", "arguments": arguments}]})
    );
}

#[test]
fn messages_carry_any_content_that_the_revision_has() {
    let sound = json!({"type": "audio", "data": "bW9v", "mimeType": "audio/wav"});
    let described = json!({"type": "text", "text": "[audio: audio/wav, 3 bytes]"});
    for (revision, content) in [(MODERN, &sound), (LEGACY, &sound), ("2024-11-05", &described)] {
        let get = json!({"name": "plan", "arguments": {"crop": "007", "rows": "3"}});
        assert_eq!(
            farm(revision).request("prompts/get", get)["result"]["messages"],
            json!([
                {"role": "user", "content": {"type": "text", "text": "Some(3) rows of 007"}},
                {"role": "assistant", "content": content},
            ])
        );
    }
}

#[test]
fn a_wrong_name_or_argument_is_refused_with_its_cause() {
    for revision in [MODERN, LEGACY] {
        let mut client = farm(revision);
        for (get, cause) in [
            (json!({"name": "plans"}), r#"no prompt named "plans". Did you mean "plan"?"#),
            (json!({"name": "plan"}), "- crop: "),
            (json!({"name": "plan", "arguments": {"corp": "rye"}}), r#"Did you mean "crop"?"#),
            (json!({"name": "plan", "arguments": {"crop": "rye", "rows": "300"}}), "- rows: "),
            (json!({"name": "plan", "arguments": [1]}), "- arguments: "),
            (json!({}), "missing field `name`"),
        ] {
            let error = client.request("prompts/get", get)["error"].take();
            assert_eq!(error["code"], -32602, "{error}");
            assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
        }
    }
}

#[test]
fn arguments_are_completed_by_their_handler_or_from_their_enum() {
    let mut client = farm(MODERN);
    let mut complete = |target: &Value, name: &str, value: &str, others: Value| {
        let argument = json!({"name": name, "value": value});
        let params = json!({"ref": target, "argument": argument, "context": {"arguments": others}});
        let mut answer = client.request("completion/complete", params);
        answer["result"]
            .get("completion")
            .cloned()
            .unwrap_or_else(|| answer["error"]["code"].take())
    };
    let note = json!({"type": "ref/resource", "uri": "farm://note/{id}{?lang}"});
    let prompt = |name: &str| json!({"type": "ref/prompt", "name": name});

    assert_eq!(complete(&note, "lang", "D", json!({}))["values"], json!(["danish", "dutch"]));
    assert_eq!(
        complete(&note, "id", "", json!({"lang": "welsh"})),
        json!({"values": ["1", "2", "3"], "total": 3, "hasMore": false})
    );
    let many = complete(&note, "id", "", json!({}));
    assert_eq!(many["values"].as_array().unwrap().len(), 100);
    assert_eq!((&many["total"], &many["hasMore"]), (&json!(250), &json!(true)));
    assert_eq!(complete(&prompt("plan"), "crop", "r", json!({}))["values"], json!([]));

    let elsewhere = json!({"type": "ref/resource", "uri": "no://{where}"});
    for target in [prompt("plan"), prompt("plans"), elsewhere, json!({"type": "ref/tool"})] {
        assert_eq!(complete(&target, "where", "", json!({})), -32602, "{target}");
    }
}
