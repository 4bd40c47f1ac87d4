use std::sync::atomic::{AtomicUsize, Ordering};

use helve_core::{Answer, Event, Level, Outcome, Ran, ToolError};
use helve_mcp::client::{ErrorKind, Update};
use helve_testkit::mcp::{notification, reply};
use serde_json::{Value, json};

use super::mock::{Mock, SHORT, Say, progress, question, text};

async fn outcome_of(result: Value) -> Outcome {
    let mock = Mock::digger(move |_| Say::Result(result.clone())).await;
    mock.client().await.call("dig", Value::Null).await.unwrap()
}

fn needs_input(state: &str) -> Say {
    let requests = json!({"q": question("")});
    Say::Result(
        json!({"resultType": "input_required", "inputRequests": requests, "requestState": state}),
    )
}

fn task(status: &str) -> Value {
    json!({"taskId": "t1", "status": status, "pollIntervalMs": 1})
}

fn new_task() -> Say {
    let mut task = task("working");
    task["resultType"] = "task".into();
    Say::Result(task)
}

#[tokio::test]
async fn a_result_keeps_its_text_its_data_and_its_blocks() {
    let frost = json!({"type": "text", "text": "Frost is due tonight."});
    let image = json!({"type": "image", "data": "AA==", "mimeType": "image/png", "x": 1});
    let data = json!({"celsius": -2});
    let failed =
        |message| json!({"code": "failed", "message": message, "ran": "yes", "details": {}});
    let cases = [
        (
            json!({"content": [frost, image], "structuredContent": data}),
            json!({"isError": false, "text": frost["text"], "data": data, "content": [frost, image]}),
        ),
        (
            json!({"content": [], "structuredContent": data}),
            json!({"isError": false, "text": r#"{"celsius":-2}"#, "data": data}),
        ),
        (
            json!({"content": [{"type": "text", "text": "null"}], "structuredContent": null}),
            json!({"isError": false, "text": "null", "data": null}),
        ),
        (
            json!({"content": [frost], "structuredContent": null}),
            json!({"isError": false, "text": frost["text"]}),
        ),
        (
            json!({"content": [{"type": "image"}], "_meta": 7}),
            json!({"isError": false, "text": r#"{"type":"image"}"#}),
        ),
        (
            json!({"content": [{"type": "text", "text": "a\nb"}], "isError": true, "structuredContent": data}),
            json!({"isError": true, "text": "failed: a\nb", "error": failed("a\nb"), "data": data}),
        ),
    ];
    for (result, expected) in cases {
        assert_eq!(json!(outcome_of(result).await), expected);
    }
}

#[tokio::test]
async fn events_come_in_wire_order_before_the_outcome() {
    let mock = Mock::digger(|seen| {
        let log = |level| notification("message", json!({"level": level, "data": "\u{1b}[1mrock"}));
        let step = |done| progress(&seen.body, done);
        let end = reply(&seen.body, text("dug"));
        Say::Events(vec![step(1), log("debug"), log("error"), step(1), step(2), end, step(3)])
    })
    .await;
    let (mut stream, mut seen) = (mock.client().await.request("dig", json!({})).stream(), vec![]);
    while let Some(update) = stream.next().await {
        seen.push(update.unwrap());
    }
    let expected = [
        Update::Event(Event::progress(1.0, None, "")),
        Update::Event(Event::log(Level::Error, "rock")),
        Update::Event(Event::progress(2.0, None, "")),
        Update::Outcome(Outcome::from_text("dug")),
    ];
    assert_eq!(seen, expected);
}

#[tokio::test]
async fn an_event_comes_while_the_call_runs_and_dropping_the_stream_hangs_up() {
    let mock = Mock::digger(|seen| Say::Events(vec![progress(&seen.body, 1)])).await;
    let client = mock.client().await;
    let mut stream = client.request("dig", json!({})).stream();
    assert!(matches!(stream.next().await, Some(Ok(Update::Event(_)))));
    drop(stream);
    mock.saw("HANGUP").await;
    assert!(!client.is_closed());
}

#[tokio::test]
async fn a_round_of_input_echoes_the_state_and_fills_in_defaults() {
    let mock = Mock::digger(|seen| match &seen.body["params"]["inputResponses"] {
        Value::Null => needs_input("opaque"),
        _ => Say::Result(text("dug")),
    })
    .await;
    let request =
        mock.client().await.request("dig", json!({"x": 1})).on_input(|asked| async move {
            assert_eq!(asked.message(), "How deep?");
            Ok(Answer::Accept(json!({})))
        });
    assert_eq!(request.send().await.unwrap().text(), "dug");
    let params = &mock.saw("tools/call").await.body["params"];
    assert_eq!(
        params["inputResponses"],
        json!({"q": {"action": "accept", "content": {"depth": 3}}})
    );
    assert_eq!(
        (&params["requestState"], &params["arguments"]),
        (&json!("opaque"), &json!({"x": 1}))
    );
}

#[tokio::test]
async fn input_ends_at_the_limit_at_the_handlers_error_or_where_nobody_can_be_asked() {
    let mock = Mock::digger(|_| needs_input("more")).await;
    let client = mock.client().await;
    let request = || client.request("dig", json!({}));

    let asked = request().max_rounds(2).on_input(|_| async { Ok(Answer::Decline) });
    let error = asked.send().await.unwrap_err();
    assert_eq!(error.to_string(), "the server asked for more input than the limit of 2 rounds.");
    assert_eq!(mock.methods().iter().filter(|method| *method == "tools/call").count(), 3);

    let refused = request().on_input(|_| async { Err(ToolError::new("denied", "no.")) });
    assert_eq!(refused.send().await.unwrap().text(), "denied: no.");

    assert_eq!(request().send().await.unwrap_err().kind(), ErrorKind::InputRequired);
    let meta = &mock.saw("tools/call").await.body["params"]["_meta"];
    assert_eq!(meta["io.modelcontextprotocol/clientCapabilities"].get("elicitation"), None);
}

#[tokio::test]
async fn a_task_is_polled_and_its_question_is_answered_once() {
    let polls = AtomicUsize::new(0);
    let mock = Mock::digger(move |seen| match &*seen.method {
        "tools/call" => new_task(),
        "tasks/get" => {
            let statuses = ["working", "input_required", "input_required", "completed"];
            let mut task = task(statuses[polls.fetch_add(1, Ordering::Relaxed)]);
            (task["inputRequests"], task["result"]) = (json!({"q": question("")}), text("dug"));
            Say::Result(task)
        }
        _ => Say::Result(json!({})),
    })
    .await;
    let request = mock.client().await.request("dig", json!({}));
    let outcome = request.on_input(|_| async { Ok(Answer::Decline) }).send().await.unwrap();
    assert_eq!(outcome.text(), "dug");
    assert_eq!(
        mock.methods()[3..],
        ["tasks/get", "tasks/get", "tasks/update", "tasks/get", "tasks/get"]
    );
    assert_eq!(mock.saw("tasks/update").await.headers["mcp-name"], "t1");
}

#[tokio::test]
async fn a_task_outlasts_a_poll_that_fails_in_passing() {
    let failures: [(fn() -> Say, bool); 5] = [
        (|| Say::Error(-32603), true),
        (|| Say::Http("429 Too Many Requests", String::new()), true),
        (|| Say::Http("503 Service Unavailable", String::new()), true),
        (|| Say::Raw(String::new()), true),
        (|| Say::Error(-32602), false),
    ];
    for (failure, is_passing) in failures {
        let polls = AtomicUsize::new(0);
        let mock = Mock::digger(move |seen| match &*seen.method {
            "tools/call" => new_task(),
            _ if polls.fetch_add(1, Ordering::Relaxed) == 0 => failure(),
            _ => Say::Result(json!({"taskId": "t1", "status": "completed", "result": text("dug")})),
        })
        .await;
        let ended = mock.client().await.call("dig", json!({})).await;
        assert_eq!(ended.as_ref().is_ok_and(|it| it.text() == "dug"), is_passing, "{ended:?}");
    }
}

#[tokio::test]
async fn a_task_that_is_given_up_is_cancelled() {
    let mock = Mock::digger(|seen| match &*seen.method {
        "tools/call" => new_task(),
        _ => Say::Result(task("working")),
    })
    .await;
    let client = mock.client().await;
    tokio::select! {
        ended = client.call("dig", json!({})) => panic!("{ended:?}"),
        _ = mock.saw("tasks/get") => {}
    }
    assert_eq!(mock.saw("tasks/cancel").await.body["params"]["taskId"], "t1");
}

#[tokio::test]
async fn a_legacy_tool_that_requires_a_task_gets_one() {
    let mock = Mock::legacy(|seen| match &*seen.method {
        "tools/call" if seen.body["params"]["task"].is_object() => {
            Say::Result(json!({"task": task("working")}))
        }
        "tasks/get" => Say::Result(task("completed")),
        "tasks/result" => Say::Result(text("dug")),
        _ => Say::Error(-32601),
    })
    .await;
    let tool = json!({"name": "dig", "execution": {"taskSupport": "required"}}).try_into().unwrap();
    assert_eq!(mock.client().await.call_tool(&tool, json!({})).await.unwrap().text(), "dug");
}

#[tokio::test]
async fn silence_ends_at_the_deadline() {
    let mock = Mock::digger(|_| Say::Events(vec![])).await;
    let client = mock.client().await;
    let tool = client.find("dig").await.unwrap();
    let error = client.request(tool, json!({})).timeout(SHORT).send().await.unwrap_err();
    assert_eq!(error.to_string(), "the server gave no result and no progress for 0.2 s.");
    assert_eq!((error.kind(), error.ran()), (ErrorKind::Timeout, Ran::Maybe));
}
