//! Approval and questions by multi round-trip.

use helve_testkit::ended;
use helve_testkit::mcp::{Client, MODERN, text};
use serde_json::{Value, json};

use super::asking::{accept, farm, forms, result_for, runs};
use crate::program::program;

const KEY: &str = "0123456789abcdef0123456789abcdef";

fn server(env: &[(&str, &str)]) -> Client {
    farm(MODERN, forms(), env)
}

fn oak() -> Value {
    json!({"name": "fell", "arguments": {"tree": "oak", "count": 2}})
}

/// Sends `call`, which must need input, and returns its retry with `response` for each request.
fn retry(client: &mut Client, call: &Value, response: &Value) -> Value {
    let id = client.begin("tools/call", call.clone());
    let answer = client.until_answer(id).1;
    assert_eq!(answer["result"]["resultType"], "input_required", "{answer}");
    let keys = answer["result"]["inputRequests"].as_object().unwrap().keys();
    let mut retry = call.clone();
    retry["inputResponses"] = keys.map(|key| (key.clone(), response.clone())).collect();
    retry["requestState"] = answer["result"]["requestState"].clone();
    retry
}

fn with(call: &Value, key: &str, value: Value) -> Value {
    let mut call = call.clone();
    call[key] = value;
    call
}

fn yes() -> Value {
    accept(json!({}))
}

fn crop(name: &str) -> Value {
    accept(json!({"name": name}))
}

fn ending(client: &mut Client, call: &Value) -> String {
    let id = client.begin("tools/call", call.clone());
    text(&client.until_answer(id).1["result"]).to_owned()
}

#[track_caller]
fn assert_refused(client: &mut Client, call: &Value, cause: &str) {
    let answer = client.request("tools/call", call.clone());
    assert_eq!(answer["error"]["code"], -32602, "{answer}");
    assert!(answer["error"]["message"].as_str().unwrap().contains(cause), "{answer}");
}

#[test]
fn a_final_round_that_is_repeated_at_once_runs_the_handler_once() {
    let mut client = server(&[]);
    let approved = retry(&mut client, &oak(), &yes());
    assert_eq!(runs(&mut client), 0);
    let second = retry(&mut client, &json!({"name": "sow"}), &crop("rye"));
    let sown = retry(&mut client, &second, &crop("oat"));
    for (call, expected) in [(approved, "felled 2 oak"), (sown, "rye oat")] {
        for _ in 0..20 {
            client.begin("tools/call", call.clone());
        }
        let answers: Vec<_> = (0..20).map(|_| client.receive()).collect();
        let results: Vec<_> =
            answers.iter().filter_map(|answer| answer.get("result")).map(text).collect();
        assert_eq!(results, [expected]);
        assert_refused(&mut client, &call, "used before");
    }
    assert_refused(&mut client, &second, "used before");
    assert_eq!(runs(&mut client), 2);
}

#[test]
fn a_no_cannot_be_turned_into_a_yes() {
    let mut client = server(&[]);
    let declined = retry(&mut client, &oak(), &json!({"action": "decline"}));
    assert!(
        ending(&mut client, &declined).starts_with("denied: fell was not run; the user did not")
    );
    assert_refused(
        &mut client,
        &with(&declined, "inputResponses", json!({"approval": yes()})),
        "used before",
    );
    assert_eq!(runs(&mut client), 0);
}

#[test]
fn answers_with_no_state_approve_nothing_and_answer_no_question() {
    let mut client = server(&[]);
    let ahead = json!({"approval": yes(), "question": crop("rye")});
    retry(&mut client, &with(&oak(), "inputResponses", ahead.clone()), &yes());
    assert_eq!(runs(&mut client), 0);
    let second =
        retry(&mut client, &json!({"name": "plan", "inputResponses": ahead}), &crop("oat"));
    let last = retry(&mut client, &second, &crop("pea"));
    assert_eq!(ending(&mut client, &last), "oat pea");
}

#[test]
fn state_is_good_only_unaltered_and_for_its_own_tool_and_arguments() {
    let mut client = server(&[]);
    let approved = retry(&mut client, &oak(), &yes());
    let state = approved["requestState"].as_str().unwrap();
    for call in [
        with(&approved, "requestState", format!("{state}A").into()),
        with(&approved, "requestState", state.replacen(".A", ".B", 1).into()),
        with(&approved, "requestState", "".into()),
        with(&approved, "arguments", json!({"tree": "elm", "count": 2})),
        with(&with(&approved, "name", "plan".into()), "arguments", json!({})),
    ] {
        assert_refused(&mut client, &call, "was altered");
    }
    assert_refused(&mut client, &with(&approved, "inputResponses", json!([])), "must be an object");
    assert_eq!(runs(&mut client), 0);
    let respelled = with(&approved, "arguments", json!({"count": 2.0, "tree": "oak"}));
    assert_eq!(ending(&mut client, &respelled), "felled 2 oak");
}

#[test]
fn state_expires_and_a_parked_handler_is_told() {
    let mut client = server(&[("HELVE_ANSWER_TIMEOUT_MS", "200")]);
    let approved = retry(&mut client, &oak(), &yes());
    // It began to wait after the approval's state was signed, and for as long.
    client.begin_call("linger", json!({}));
    client.said("ASK_ENDED timeout");
    client.receive();
    assert_refused(&mut client, &approved, "has expired");
    assert_eq!(runs(&mut client), 0);
}

#[test]
fn a_missing_or_malformed_response_is_asked_for_again_and_still_serves_once() {
    let mut client = server(&[]);
    for (call, response) in [(oak(), yes()), (json!({"name": "sow"}), crop("rye"))] {
        let first = retry(&mut client, &call, &response);
        let mut again = first.clone();
        for responses in
            [json!(null), json!({"other": yes()}), json!({"approval": 1, "question": {}})]
        {
            again = retry(&mut client, &with(&again, "inputResponses", responses), &response);
        }
        assert!(client.request("tools/call", first)["result"].is_object());
        assert_refused(&mut client, &again, "used before");
    }
    assert_eq!(runs(&mut client), 2);
}

#[test]
fn any_replica_with_the_key_goes_on_but_a_parked_call_stays_in_its_process() {
    let rotated = format!("{}, {KEY}", "n".repeat(32));
    let (mut one, mut two) =
        (server(&[("HELVE_STATE_KEY", KEY)]), server(&[("HELVE_STATE_KEY", &rotated)]));
    let approved = retry(&mut one, &oak(), &yes());
    assert_refused(&mut server(&[]), &approved, "another key");
    assert_eq!(ending(&mut two, &approved), "felled 2 oak");
    assert_eq!((runs(&mut one), runs(&mut two)), (0, 1));

    let second = retry(&mut one, &json!({"name": "plan"}), &crop("rye"));
    let last = retry(&mut two, &second, &crop("oat"));
    assert_refused(&mut one, &last, "another key");
    assert_eq!(ending(&mut two, &last), "rye oat");

    let parked = retry(&mut one, &json!({"name": "sow"}), &crop("rye"));
    assert_refused(&mut two, &parked, "another process");
    retry(&mut one, &parked, &crop("oat"));
}

#[test]
fn a_short_key_stops_the_server_and_is_not_shown() {
    let keys = format!("{KEY},tiny");
    let errors =
        ended(program("asking_fixture").arg("serve").env("HELVE_STATE_KEY", keys)).failure(1);
    assert!(!errors.contains("tiny") && !errors.contains(KEY), "{errors}");
    assert!(errors.contains("HELVE_STATE_KEY has 4 bytes, and needs at least 32"), "{errors}");
}

#[test]
fn a_parked_handlers_progress_goes_to_the_current_request() {
    let mut client = server(&[]);
    let second = retry(&mut client, &json!({"name": "sow"}), &crop("rye"));
    let last =
        retry(&mut client, &with(&second, "_meta", json!({"progressToken": "two"})), &crop("oat"));
    let id = client.begin("tools/call", with(&last, "_meta", json!({"progressToken": "three"})));
    let reports: Vec<_> =
        client.until_answer(id).0.iter().map(|report| report["params"].clone()).collect();
    assert_eq!(reports, [json!({"progressToken": "three", "progress": 2.0})]);
}

#[test]
fn cancelling_the_retry_or_ending_the_input_reaches_a_parked_handler() {
    let mut client = server(&[]);
    let resumed = retry(&mut client, &json!({"name": "linger"}), &yes());
    let id = client.begin("tools/call", resumed);
    client.said("LINGERING");
    client.cancel(id);
    client.said("LINGER_CANCELLED");
    retry(&mut client, &json!({"name": "linger"}), &yes());
    assert_eq!(client.finish(), [] as [Value; 0]);
    assert!(client.stderr().contains("ASK_ENDED aborted"));
}

#[test]
fn parked_calls_hold_no_slot_and_are_capped() {
    let mut client = server(&[("HELVE_RUNNING_LIMIT", "1"), ("HELVE_PARKED_LIMIT", "2")]);
    for _ in 0..2 {
        retry(&mut client, &json!({"name": "sow"}), &yes());
    }
    assert!(text(&client.call("sow", json!({}))).starts_with("busy: "));
}

#[test]
fn an_answer_serves_only_the_very_question_and_rounds_are_limited() {
    let mut client = server(&[("HELVE_INPUT_ROUND_LIMIT", "2")]);
    let last = (0..3).fold(json!({"name": "fickle"}), |call, _| retry(&mut client, &call, &yes()));
    let answer = client.request("tools/call", last);
    assert!(answer["error"]["message"].as_str().unwrap().contains("limit of 2 rounds"), "{answer}");
}

#[test]
fn a_question_that_the_client_cannot_take_names_the_capability() {
    let mut client = farm(MODERN, json!({"roots": {}}), &[]);
    for (call, required) in [
        (json!({"name": "sow"}), json!({"elicitation": {"form": {}}})),
        (
            json!({"name": "survey", "arguments": {"all": true}}),
            json!({"sampling": {}, "elicitation": {"form": {}}}),
        ),
    ] {
        let error = client.request("tools/call", call)["error"].take();
        assert_eq!(
            (&error["code"], &error["data"]["requiredCapabilities"]),
            (&json!(-32021), &required)
        );
        assert_eq!(error["data"]["helve/error"]["code"], "denied");
    }
    let requests = client.call("survey", json!({}))["inputRequests"].take();
    assert_eq!(requests, json!({"where": {"method": "roots/list", "params": {}}}));
}

#[test]
fn a_peers_requests_share_a_round_and_only_the_missing_are_asked_again() {
    let mut client = farm(MODERN, json!({"elicitation": {}, "sampling": {}, "roots": {}}), &[]);
    let (mut call, mut all) = (json!({"name": "survey"}), json!({"extra": 1}));
    for open in [3, 2, 1] {
        let result = client.request("tools/call", call.clone())["result"].take();
        let requests = result["inputRequests"].as_object().unwrap();
        assert_eq!(requests.len(), open);
        let (key, request) = requests.iter().next().unwrap();
        all[key] = result_for(request);
        call["inputResponses"] = json!({key: all[key], "extra": 1});
        call["requestState"] = result["requestState"].clone();
    }
    assert_eq!(ending(&mut client, &call), "hello where who");
    assert_eq!(
        ending(&mut client, &json!({"name": "survey", "inputResponses": all})),
        "hello where who"
    );
}

#[test]
fn a_state_of_version_1_carries_its_call_on() {
    let stored = include_str!("../../../../../stored/v1/request-state.json");
    let mut client = server(&[("HELVE_STATE_KEY", KEY)]);
    for retry in serde_json::from_str::<Vec<Value>>(stored).unwrap() {
        assert_eq!(ending(&mut client, &retry["call"]), retry["text"]);
    }
}
