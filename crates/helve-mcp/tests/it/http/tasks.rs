//! Jobs over MCP: as tasks, and by their ids.

use std::time::Duration;

use helve_core::{Answer, Call, Context, Effect, Tool, Toolset};
use helve_mcp::client::{Client, Endpoint};
use helve_testkit::{eventually_async, mcp};
use reqwest::Method;
use serde_json::{Value, json};

use super::kiln::{Kiln, TASKS, everything, job_of};
use super::served::{Events, refusal, reply, request, send, status, text};

fn keys(task: &Value) -> Vec<String> {
    task["inputRequests"].as_object().unwrap_or_else(|| panic!("{task}")).keys().cloned().collect()
}

#[tokio::test]
async fn tasks_are_advertised_only_where_something_can_start_a_job() {
    for (jobs, extensions) in [(true, json!({TASKS: {}})), (false, Value::Null)] {
        let kiln = Kiln::serving(jobs).await;
        let found = kiln.ask("server/discover", json!({})).await;
        assert_eq!(found["result"]["capabilities"]["extensions"], extensions);
        let (_, legacy) = reply(kiln.served.initialize("ann")).await;
        assert_eq!(legacy["result"]["capabilities"].get("extensions"), None);
    }
}

#[tokio::test]
async fn a_completed_task_holds_the_very_result_of_the_direct_call() {
    let (kiln, direct) = (Kiln::new().await, Kiln::serving(false).await);
    for kiln in [&kiln, &direct] {
        kiln.shared.gate.add_permits(1);
    }
    for name in ["fire", "crack"] {
        let expected = direct.ask("tools/call", json!({"name": name})).await;
        let task = kiln.settled(&kiln.start(name).await).await;
        assert_eq!(task["status"], "completed");
        assert_eq!(task["result"].to_string(), expected["result"].to_string());
    }
    assert_eq!(kiln.started(), 2);
}

#[tokio::test]
async fn a_panic_fails_its_task_and_keeps_its_message() {
    let kiln = Kiln::new().await;
    let task = kiln.settled(&kiln.start("burst").await).await;
    assert_eq!((&task["status"], &task["error"]["code"]), (&json!("failed"), &json!(-32603)));
    assert!(!task.to_string().contains("a secret"), "{task}");
}

#[tokio::test]
async fn a_task_tells_its_progress_only_when_polled_and_ends_only_by_its_own_cancel() {
    let kiln = Kiln::new().await;
    let extra = json!({"progressToken": 1, "io.modelcontextprotocol/logLevel": "debug"});
    // Plain JSON: no notification came with it.
    let created = kiln.ask("tools/call", json!({"name": "fire", "_meta": extra})).await;
    let task = json!({"taskId": created["result"]["taskId"]});
    let is_heating = |task: &Value| task["statusMessage"].to_string().contains("heating");
    kiln.poll(&task, is_heating).await;

    let cancelled = kiln.served.post(&mcp::cancellation(1));
    send(cancelled.header("mcp-protocol-version", mcp::MODERN)).await;
    assert_eq!(kiln.ask("tasks/get", task.clone()).await["result"]["status"], "working");

    for _ in 0..2 {
        assert_eq!(
            kiln.ask("tasks/cancel", task.clone()).await["result"]["resultType"],
            "complete"
        );
        assert_eq!(kiln.settled(&task).await["status"], "cancelled");
    }
    kiln.ended().await;
}

#[tokio::test]
async fn a_task_does_not_exist_for_another_caller() {
    let kiln = Kiln::new().await;
    let by = |caller: &str, method, params| {
        kiln.request(method, params, &everything()).header("x-caller", caller)
    };
    let (_, created) = reply(by("ann", "tools/call", json!({"name": "fire"}))).await;
    let task = json!({"taskId": created["result"]["taskId"], "inputResponses": {}});
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        assert_eq!(refusal(by("bob", method, task.clone())).await, (200, -32602));
        assert_eq!(kiln.ask(method, task.clone()).await["error"]["code"], -32602);
    }
    assert_eq!(reply(by("ann", "tasks/get", task)).await.1["result"]["status"], "working");
}

#[tokio::test]
async fn strangers_who_share_an_identity_cannot_list_each_others_jobs() {
    let kiln = Kiln::new().await;
    let id = job_of(&kiln.call("fire", json!({})).await).as_str().unwrap().to_owned();
    let listed = kiln.call("job", json!({"action": "list"})).await;
    assert_eq!(listed["isError"], false);
    assert!(!listed.to_string().contains(&id), "{listed}");
}

#[tokio::test]
async fn bad_requests_about_tasks_are_refused() {
    let kiln = Kiln::new().await;
    let task = kiln.start("fire").await;
    let listen = json!({"notifications": {"taskIds": [task["taskId"]]}});
    let update = json!({"taskId": task["taskId"], "inputResponses": []});
    let cases = [
        ("tasks/get", task.clone(), json!({}), (400, -32021)),
        ("tasks/get", task.clone(), json!({"extensions": 7}), (400, -32021)),
        ("subscriptions/listen", listen, json!({}), (400, -32021)),
        ("tasks/get", json!({"taskId": 7}), everything(), (200, -32602)),
        ("tasks/get", json!({"taskId": "../none"}), everything(), (200, -32602)),
        ("tasks/update", task.clone(), everything(), (200, -32602)),
        ("tasks/update", update, everything(), (200, -32602)),
    ];
    for (method, params, offers, expected) in cases {
        let refused = refusal(kiln.request(method, params.clone(), &offers)).await;
        assert_eq!(refused, expected, "{method} {params}");
    }
    let legacy = kiln.served.session("ann").await;
    assert_eq!(refusal(legacy.post(&request("tasks/get", task))).await, (200, -32601));
}

#[tokio::test]
async fn an_approval_inside_a_task_is_input_that_it_requires() {
    let kiln = Kiln::new().await;
    for (action, expected) in [("accept", "smashed"), ("decline", "did not approve")] {
        let task = kiln.start("clear").await;
        let asking = kiln.settled(&task).await;
        let key = &keys(&asking)[0];
        let message = asking["inputRequests"][key]["params"]["message"].as_str().unwrap();
        assert!(message.starts_with("Allow smash"), "{message}");
        assert_eq!(kiln.update(&task, json!({key: {"action": 1}})).await["error"]["code"], -32602);
        kiln.update(&task, json!({key: {"action": action}})).await;
        let ended = kiln.settled(&task).await;
        assert!(mcp::text(&ended["result"]).contains(expected), "{ended}");
    }
    assert_eq!(kiln.started(), 3);
}

#[tokio::test]
async fn sampling_and_roots_reach_the_client_of_a_task() {
    let kiln = Kiln::new().await;
    let task = kiln.start("consult").await;
    let asking = kiln.settled(&task).await;
    let [model, roots] = &keys(&asking)[..] else { panic!("{asking}") };
    assert_eq!(asking["inputRequests"][model]["method"], "sampling/createMessage");
    assert_eq!(asking["inputRequests"][roots]["method"], "roots/list");
    let (said, none) = (json!({"content": {"type": "text", "text": "blue"}}), json!({"roots": []}));
    assert_eq!(kiln.update(&task, json!({roots: none})).await["error"]["code"], -32602);
    kiln.update(&task, json!({model: said, roots: none})).await;
    let data = &kiln.settled(&task).await["result"]["_meta"]["helve/data"];
    assert_eq!(*data, json!({"model": said, "roots": none}));
}

#[tokio::test]
async fn a_client_that_takes_no_questions_does_not_leave_its_task_waiting() {
    let kiln = Kiln::new().await;
    let client = Client::connect(Endpoint::http(&kiln.served.url)).await.unwrap();
    let outcome = client.call("glaze", json!({})).await.unwrap();
    assert_eq!(outcome.error().unwrap().code(), "denied");

    let answering = client.request("glaze", json!({}));
    let answering = answering.on_input(|_| async { Ok(Answer::Accept(json!({"colour": "red"}))) });
    assert!(answering.send().await.unwrap().text().contains("red"));
    assert_eq!(kiln.started(), 2);
}

#[tokio::test]
async fn a_job_to_be_talked_to_is_an_id_even_for_a_client_of_tasks() {
    let kiln = Kiln::new().await;
    let answer = kiln.ask("tools/call", json!({"name": "wheel"})).await;
    assert_eq!(answer["result"]["resultType"], "complete");
    let read = kiln.call("job", json!({"action": "wait", "id": job_of(&answer["result"])})).await;
    assert!(mcp::text(&read).contains("spinning"), "{read}");
}

#[tokio::test]
async fn a_jobs_question_is_a_round_of_the_wait_for_a_modern_client() {
    let kiln = Kiln::new().await;
    let offers = json!({"sampling": {}, "roots": {}});
    let call = async |params| reply(kiln.request("tools/call", params, &offers)).await.1;
    let started = call(json!({"name": "consult"})).await;
    let wait = json!({"action": "wait", "id": job_of(&started["result"])});
    let mut params = json!({"name": "job", "arguments": wait});
    let asking = call(params.clone()).await;
    assert_eq!(keys(&asking["result"]), ["model", "roots"]);
    params["requestState"] = asking["result"]["requestState"].clone();
    params["inputResponses"] =
        json!({"model": {"content": {"text": "blue"}}, "roots": {"roots": []}});
    assert!(text(&call(params).await).contains("blue"));
    assert_eq!(kiln.started(), 1);
}

#[tokio::test]
async fn a_jobs_question_is_a_request_during_the_wait_for_a_legacy_client() {
    let kiln = Kiln::new().await;
    let session = kiln.served.session("ann").await;
    let (_, started) = reply(session.call("glaze")).await;
    let wait = json!({"action": "wait", "id": job_of(&started["result"])});
    let wait = request("tools/call", json!({"name": "job", "arguments": wait}));
    let mut events = Events::of(session.post(&wait)).await;
    let question = events.next().await.unwrap();
    assert_eq!(question["params"]["message"], "Which colour?");
    let answer = json!({"action": "accept", "content": {"colour": "red"}});
    send(session.post(&mcp::reply(&question, answer))).await;
    assert!(text(events.rest().await.last().unwrap()).contains("red"));
    assert_eq!(kiln.started(), 1);
}

#[tokio::test]
async fn a_job_ends_with_its_session_or_else_with_its_server() {
    let kiln = Kiln::new().await;
    let session = kiln.served.session("ann").await;
    job_of(&reply(session.call("fire")).await.1["result"]);
    let task = kiln.start("fire").await;
    eventually_async(|| kiln.started() == 2).await;

    assert_eq!(status(session.request(Method::DELETE)).await, 204);
    kiln.ended().await;
    assert_eq!(kiln.ask("tasks/get", task).await["result"]["status"], "working");
    kiln.served.endpoint.drain().await;
    kiln.ended().await;
}

#[tokio::test(start_paused = true)]
async fn a_user_who_thinks_for_long_does_not_lose_the_question_to_a_hand_over() {
    let tool = Tool::builder("smash", Effect::Write).description("Smash.").confirm(true);
    let tool = tool.background(true).handler(|(): (), _: Context| async { "smashed" });
    let toolset = Toolset::builder("kiln").tool(tool).build().unwrap();
    let thinking = toolset.limits().background_after + Duration::from_secs(5);
    let began = tokio::time::Instant::now();
    let call = Call::new("smash", json!({})).asker(move |_| async move {
        tokio::time::sleep(thinking).await;
        Ok(Answer::Accept(json!({})))
    });
    assert!(!toolset.call(call).await.is_error());
    assert!(began.elapsed() >= thinking);
}

#[cfg(feature = "rmcp-3")]
#[tokio::test]
async fn the_rmcp_client_follows_a_task_through_its_question() {
    use rmcp::model::{CallToolResponse, ClientConfig, ProtocolVersion, TaskPayload};
    use rmcp::service::{ClientLifecycleMode, ClientServiceExt};
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

    fn typed<T: serde::de::DeserializeOwned>(value: Value) -> T {
        serde_json::from_value(value).unwrap()
    }
    let kiln = Kiln::new().await;
    // This build of rmcp has no HTTP client, so each of its lines is posted for it.
    let (ours, theirs) = tokio::io::duplex(1 << 16);
    let (input, mut output) = tokio::io::split(ours);
    let post = async {
        let mut lines = BufReader::new(input).lines();
        while let Some(line) = lines.next_line().await.unwrap() {
            let sent: Value = serde_json::from_str(&line).unwrap();
            let offers = &sent["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"];
            let method = sent["method"].as_str().unwrap();
            let (_, mut answer) = reply(kiln.request(method, sent["params"].clone(), offers)).await;
            answer["id"] = sent["id"].clone();
            output.write_all(format!("{answer}\n").as_bytes()).await.unwrap();
        }
    };
    let follow = async {
        let info: ClientConfig = typed(mcp::hello(mcp::MODERN, &everything()));
        let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
        let lifecycle = ClientLifecycleMode::Discover { preferred_versions };
        let client = info.serve_with_lifecycle(theirs, lifecycle).await.unwrap();
        let called = client.call_tool_once(typed(json!({"name": "glaze"}))).await.unwrap();
        let CallToolResponse::Task(created) = called else { panic!("{called:?}") };
        let mut about = json!({"taskId": created.task.task_id});
        loop {
            match client.get_task(typed(about.clone())).await.unwrap().task.payload {
                TaskPayload::Working => {}
                TaskPayload::InputRequired { input_requests } => {
                    let key = input_requests.keys().next().unwrap();
                    about["inputResponses"] =
                        json!({key: {"action": "accept", "content": {"colour": "red"}}});
                    client.update_task(typed(about.clone())).await.unwrap();
                }
                TaskPayload::Completed { result } => return Value::Object(result),
                other => panic!("{other:?}"),
            }
        }
    };
    let result = tokio::select! {
        () = post => panic!("the client left"),
        result = super::served::soon(follow) => result,
    };
    assert!(mcp::text(&result).contains("red"), "{result}");
}
