//! The bridges to and from rmcp, with rmcp's own server macros and client.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering},
};

use helve_core::{Answer, Call, Context, Effect, Event, Level, Tool, Toolset, Value, json, schema};
use helve_mcp::rmcp3::{Delegate, Mount};
use rmcp::{
    ClientHandler, ErrorData, RoleClient, RoleServer, ServerHandler, ServiceExt,
    handler::server::wrapper::Parameters,
    model::{
        self, CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams,
    },
    schemars,
    service::{NotificationContext, RequestContext},
    tool, tool_handler, tool_router,
};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Sow {
    #[schemars(range(max = 10))]
    rows: u32,
    dry_run: Option<bool>,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Crop {
    crop: String,
}
rmcp::elicit_safe!(Crop);

struct Garden;

#[tool_router]
impl Garden {
    #[tool(description = "Sow", annotations(read_only_hint = true))]
    async fn sow(
        &self,
        Parameters(sow): Parameters<Sow>,
        request: RequestContext<RoleServer>,
    ) -> String {
        let step = json!({"progressToken": request.meta.get_progress_token(), "progress": 1, "message": "digging"});
        request.peer.notify_progress(serde_json::from_value(step).unwrap()).await.unwrap();
        format!("{} rows, dry run {:?}", sow.rows, sow.dry_run)
    }

    #[tool(description = "Who")]
    async fn who(&self, request: RequestContext<RoleServer>) -> String {
        let current = Context::current().unwrap();
        let key = request.extensions.get::<Context>().unwrap().secret("KEY").unwrap();
        format!("{} {} {}", current.session_id().unwrap(), key.expose().len(), key.expose())
    }

    #[tool(description = "Ask")]
    async fn ask(&self, request: RequestContext<RoleServer>) -> String {
        request.peer.elicit::<Crop>("Which?").await.unwrap().unwrap().crop
    }

    #[tool(description = "Boom")]
    async fn boom(&self) -> String {
        panic!("internal detail")
    }
}

#[tool_handler]
impl ServerHandler for Garden {}

#[tokio::test]
async fn a_mounted_server_gains_the_pipeline() {
    let toolset =
        Mount::new(Garden).namespace("g").effect("boom", Effect::Write).build().await.unwrap();
    assert_eq!(
        [toolset.get("g_sow").unwrap().effect(), toolset.get("g_boom").unwrap().effect()],
        [Effect::Exec, Effect::Write]
    );

    let events = Arc::new(Mutex::new(Vec::new()));
    let sink = events.clone();
    let call = Call::new("g_sow", json!({"rows": "3"}))
        .on_event(move |event| sink.lock().unwrap().push(event));
    assert_eq!(toolset.call(call).await.text(), "3 rows, dry run None");
    assert_eq!(*events.lock().unwrap(), [Event::progress(1.0, None, "digging")]);

    assert_eq!(
        toolset.call(Call::new("g_sow", json!({"rows": 11, "dryrun": true}))).await.text(),
        "invalid_input: g_sow was not run; its arguments have 2 problems.\n\
         - dryrun: unknown key. Did you mean \"dry_run\"? Accepted keys: rows, dry_run.\n\
         - rows: must be at most 10."
    );
    assert_eq!(
        toolset.call(Call::new("g_boom", json!({}))).await.error().unwrap().code(),
        "internal"
    );

    let asking = Call::new("g_ask", json!({}))
        .asker(|_| async { Ok(Answer::Accept(json!({"crop": "leek"}))) });
    assert_eq!(toolset.call(asking).await.text(), "leek");
}

#[tokio::test]
async fn a_mounted_handler_reaches_its_context_and_its_secret() {
    let mounted = Mount::new(Garden).trust_hints(true).secret("who", "KEY").build().await.unwrap();
    assert_eq!(mounted.get("sow").unwrap().effect(), Effect::Read);
    let provider = |_, _| async { Ok::<_, String>(Some("hunter2".to_owned())) };
    let toolset = mounted.to_builder().secret_provider(provider).build().unwrap();
    assert_eq!(
        toolset.call(Call::new("who", json!({})).session_id("s1")).await.text(),
        "s1 7 [redacted]"
    );
}

#[tokio::test]
async fn naming_a_tool_that_the_server_lacks_is_an_error() {
    let error = Mount::new(Garden).effect("sew", Effect::Read).build().await.unwrap_err();
    assert_eq!(error.to_string(), "the server cannot be mounted: it has no tool named \"sew\".");
}

/// Its one tool asks by multi round-trip, and then gives way to another.
#[derive(Default)]
struct Changing(AtomicBool);

impl ServerHandler for Changing {
    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let name = if self.0.load(Ordering::SeqCst) { "after" } else { "before" };
        Ok(ListToolsResult::with_all_items(vec![model::Tool::new(
            name,
            "Changes.",
            serde_json::Map::new(),
        )]))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(responses) = call.input_responses else {
            let form = json!({"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}});
            let needed = json!({"resultType": "input_required", "requestState": "s", "inputRequests": {"q": {"method": "elicitation/create", "params": form}}});
            return Ok(CallToolResponse::InputRequired(serde_json::from_value(needed).unwrap()));
        };
        self.0.store(true, Ordering::SeqCst);
        request.peer.notify_tool_list_changed().await.unwrap();
        let text = format!("{} {}", call.request_state.unwrap(), responses["q"]["action"]);
        Ok(CallToolResponse::Complete(
            serde_json::from_value(json!({"content": [{"type": "text", "text": text}]})).unwrap(),
        ))
    }
}

#[tokio::test]
async fn input_rounds_and_list_changes_pass_through_a_mount() {
    let handle = Mount::new(Changing::default()).watch().await.unwrap();
    let mut changes = handle.changes();
    let call = Call::new("before", json!({})).asker(|_| async { Ok(Answer::Decline) });
    assert_eq!(handle.current().call(call).await.text(), "s \"decline\"");
    assert!(changes.next().await);
    assert!(handle.current().get("after").is_some());
}

#[derive(Clone)]
struct Listening(tokio::sync::mpsc::UnboundedSender<Value>);

impl ClientHandler for Listening {
    fn get_info(&self) -> model::ClientConfig {
        let mut info = model::ClientConfig::default();
        info.capabilities = serde_json::from_value(json!({"elicitation": {"form": {}}})).unwrap();
        info
    }

    async fn on_progress(
        &self,
        params: model::ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        self.0.send(json!(params.message)).unwrap();
    }

    async fn create_elicitation(
        &self,
        _: model::ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<model::ElicitResult, ErrorData> {
        self.0.send(json!("asked")).unwrap();
        Ok(serde_json::from_value(json!({"action": "accept"})).unwrap())
    }
}

#[tokio::test]
async fn an_rmcp_server_delegates_to_a_toolset() {
    let double = Tool::builder("double", Effect::Write)
        .description("Double.")
        .confirm(true)
        .input(schema::object([("n", schema::integer().max(9))]))
        .output(schema::object([("n", schema::integer())]))
        .blocking(|args: Value, ctx| {
            ctx.progress(1.0, None, "doubling");
            ctx.log(Level::Debug, "too fine to send");
            json!({"n": args["n"].as_i64().unwrap() * 2})
        });
    let toolset = Toolset::builder("sums").tool(double).build().unwrap();
    let (ours, theirs) = tokio::io::duplex(1 << 16);
    let (heard, mut news) = tokio::sync::mpsc::unbounded_channel();
    let (_server, client) =
        tokio::join!(Delegate::new(toolset.clone()).serve(ours), Listening(heard).serve(theirs));
    let client = client.unwrap();
    let call = |name: &str, arguments: Value| {
        client.call_tool(
            serde_json::from_value(json!({"name": name, "arguments": arguments})).unwrap(),
        )
    };

    assert_eq!(
        json!(client.list_all_tools().await.unwrap()),
        json!([toolset.get("double").unwrap().definition()])
    );
    assert_eq!(
        call("double", json!({"n": "4"})).await.unwrap().structured_content,
        Some(json!({"n": 8}))
    );
    assert_eq!([news.recv().await.unwrap(), news.recv().await.unwrap()], ["asked", "doubling"]);

    let refused = json!(call("double", json!({"n": 10})).await.unwrap());
    let expected = toolset.check(Call::new("double", json!({"n": 10}))).unwrap_err().to_string();
    assert_eq!(
        (&refused["isError"], &refused["content"][0]["text"]),
        (&json!(true), &json!(expected))
    );
    assert!(
        call("duoble", json!({}))
            .await
            .unwrap_err()
            .to_string()
            .contains("Did you mean \"double\"?")
    );
}
