//! A server on loopback, its tools, and a client that says exactly what a test tells it to.

use std::sync::Arc;

use axum::extract::Request;
use axum::serve::ListenerExt;
use helve_core::schema::{integer, object, optional, string};
use helve_core::{Caller, Context, Effect, Level, Tool, ToolResult, Toolset, ToolsetHandle};
use helve_mcp::{Server, StreamableHttp};
use helve_testkit::mcp;
pub(super) use helve_testkit::mcp::{LEGACY, MODERN, cancellation};
pub(super) use helve_testkit::soon;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};
use tokio::sync::{Mutex, Semaphore, mpsc};

pub(super) struct Served {
    pub(super) url: String,
    pub(super) endpoint: StreamableHttp,
    pub(super) toolset: ToolsetHandle,
    /// A permit lets one call of `wait` finish.
    pub(super) gate: Arc<Semaphore>,
    happened: Mutex<mpsc::UnboundedReceiver<&'static str>>,
    client: reqwest::Client,
}

fn tools(gate: Arc<Semaphore>, tell: mpsc::UnboundedSender<&'static str>) -> Toolset {
    let tool = |name: &str, effect| Tool::builder(name, effect).description("A test's tool.");
    let who = tool("who", Effect::Read).handler(|(): (), context: Context| async move {
        let caller = context.caller().map_or("nobody", Caller::id);
        format!("{caller} {}", context.session_id().unwrap_or("none"))
    });
    let steps = tool("steps", Effect::Read).handler(|(): (), context: Context| async move {
        context.progress(1.0, Some(2.0), "first");
        context.log(Level::Info, "between");
        "done"
    });
    let flooded = tell.clone();
    let flood = tool("flood", Effect::Read).handler(move |(): (), context: Context| {
        let flooded = flooded.clone();
        async move {
            for _ in 0..1000 {
                context.log(Level::Info, "x".repeat(32 * 1024));
                tokio::task::yield_now().await;
            }
            flooded.send("flooded").unwrap();
            "done"
        }
    });
    let wait = tool("wait", Effect::Write).handler(move |(): (), context: Context| {
        let (gate, tell) = (Arc::clone(&gate), tell.clone());
        async move {
            let closing = tell.clone();
            context.on_close(async move { closing.send("closed").unwrap() });
            tell.send("started").unwrap();
            let end = tokio::select! {
                permit = gate.acquire() => { permit.unwrap().forget(); "finished" }
                () = context.cancelled() => "cancelled",
            };
            tell.send(end).unwrap();
            end
        }
    });
    let ask = tool("ask", Effect::Write).handler(|(): (), context: Context| async move {
        let form = json!({"type": "object", "properties": {"crop": {"type": "string"}}, "additionalProperties": false});
        ToolResult::Ok(format!("{:?}", context.ask_json("Which crop?", form).await?))
    });
    let route = |name| {
        let at = object([("row", integer().header("Row"))]);
        tool(name, Effect::Read)
            .input(object([("plot", optional(string().header("Plot"))), ("at", optional(at))]))
            .handler(|_: Value, _: Context| async { "routed" })
    };
    Toolset::builder("garden")
        .tool(who)
        .tool(steps)
        .tool(flood)
        .tool(wait)
        .tool(ask)
        .tool(route("route"))
        .tool(route("private"))
        .prompt(|context| async move {
            Ok(context
                .caller()
                .map(|caller| format!("Hello, {}.", caller.id()))
                .into_iter()
                .collect())
        })
        .allow_if(|tool, caller| {
            tool.name() != "private" || caller.is_some_and(|it| it.id() == "ann")
        })
        .build()
        .unwrap()
}

impl Served {
    pub(super) async fn new() -> Self {
        Self::with(StreamableHttp::new).await
    }

    /// The header `x-caller` stands for authentication.
    pub(super) async fn with(make: impl FnOnce(Server) -> StreamableHttp) -> Self {
        let (gate, (tell, happened)) = (Arc::new(Semaphore::new(0)), mpsc::unbounded_channel());
        let toolset = ToolsetHandle::new(tools(Arc::clone(&gate), tell));
        let endpoint = make(Server::new(toolset.clone()));
        let identify = async |mut request: Request| {
            let caller =
                request.headers().get("x-caller").map(|id| Caller::new(id.to_str().unwrap()));
            caller.map(|caller| request.extensions_mut().insert(caller));
            request
        };
        let router = endpoint.router().layer(axum::middleware::map_request(identify));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap());
        tokio::spawn(axum::serve(listener, router).into_future());

        #[allow(deprecated, reason = "reqwest wants a provider, and nothing here uses TLS")]
        drop(rustls::crypto::ring::default_provider().install_default());
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { url, endpoint, toolset, gate, happened: Mutex::new(happened), client }
    }

    /// What a tool did next.
    pub(super) async fn happened(&self) -> &'static str {
        soon(self.happened.lock().await.recv()).await.unwrap()
    }

    pub(super) fn change(&self) {
        self.toolset.replace(self.toolset.current());
    }

    pub(super) fn request(&self, method: Method) -> RequestBuilder {
        self.client.request(method, &self.url)
    }

    pub(super) fn post(&self, message: &Value) -> RequestBuilder {
        self.request(Method::POST)
            .header("accept", "application/json, text/event-stream")
            .json(message)
    }

    /// A modern request with the headers that it needs. Its id is always 1.
    pub(super) fn modern(&self, method: &str, params: Value) -> RequestBuilder {
        let name = params["name"].as_str().map(str::to_owned);
        let request = self.post(&modern(method, params));
        let request = request.header("mcp-protocol-version", MODERN).header("mcp-method", method);
        name.into_iter().fold(request, |request, name| request.header("mcp-name", name))
    }

    pub(super) fn call(&self, name: &str) -> RequestBuilder {
        self.modern("tools/call", json!({"name": name}))
    }

    pub(super) fn listen(&self) -> RequestBuilder {
        self.modern("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}))
    }

    pub(super) fn initialize(&self, caller: &str) -> RequestBuilder {
        let params = json!({"protocolVersion": LEGACY, "capabilities": {"elicitation": {}}});
        self.post(&request("initialize", params)).header("x-caller", caller)
    }

    pub(super) async fn session(&self, caller: &'static str) -> Legacy<'_> {
        let response = send(self.initialize(caller)).await;
        let id = response.headers()["mcp-session-id"].to_str().unwrap().to_owned();
        Legacy { served: self, id, caller }
    }
}

#[derive(Clone)]
pub(super) struct Legacy<'a> {
    served: &'a Served,
    pub(super) id: String,
    pub(super) caller: &'static str,
}

impl Legacy<'_> {
    fn named(&self, request: RequestBuilder) -> RequestBuilder {
        let request = request.header("mcp-session-id", &self.id).header("x-caller", self.caller);
        request.header("mcp-protocol-version", LEGACY)
    }

    pub(super) fn request(&self, method: Method) -> RequestBuilder {
        self.named(self.served.request(method))
    }

    pub(super) fn post(&self, message: &Value) -> RequestBuilder {
        self.named(self.served.post(message))
    }

    pub(super) fn call(&self, name: &str) -> RequestBuilder {
        self.post(&request("tools/call", json!({"name": name})))
    }
}

pub(super) fn request(method: &str, params: Value) -> Value {
    mcp::request(1, method, params)
}

pub(super) fn modern(method: &str, params: Value) -> Value {
    request(method, mcp::modern(params, &json!({"elicitation": {}})))
}

pub(super) async fn send(request: RequestBuilder) -> Response {
    soon(request.send()).await.unwrap()
}

pub(super) async fn status(request: RequestBuilder) -> u16 {
    send(request).await.status().as_u16()
}

/// The status and the body of a JSON reply.
pub(super) async fn reply(request: RequestBuilder) -> (u16, Value) {
    let response = send(request).await;
    assert_eq!(response.headers()["content-type"], "application/json");
    (response.status().as_u16(), soon(response.json()).await.unwrap())
}

pub(super) async fn refusal(request: RequestBuilder) -> (u16, i64) {
    let (status, body) = reply(request).await;
    (status, body["error"]["code"].as_i64().unwrap_or(0))
}

pub(super) fn text(answer: &Value) -> &str {
    mcp::text(&answer["result"])
}

pub(super) struct Events {
    response: Response,
    unread: String,
}

impl Events {
    pub(super) async fn of(request: RequestBuilder) -> Self {
        let response = send(request).await;
        assert_eq!(response.status(), 200);
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        assert_eq!(response.headers()["x-accel-buffering"], "no");
        Self { response, unread: String::new() }
    }

    /// The next event or comment, as it was sent.
    pub(super) async fn block(&mut self) -> Option<String> {
        loop {
            if let Some(end) = self.unread.find("\n\n") {
                return Some(self.unread.drain(..end + 2).collect());
            }
            self.unread += str::from_utf8(&soon(self.response.chunk()).await.unwrap()?).unwrap();
        }
    }

    pub(super) async fn next(&mut self) -> Option<Value> {
        soon(async {
            loop {
                if let Some(data) = self.block().await?.strip_prefix("event: message\ndata: ") {
                    return Some(serde_json::from_str(data).unwrap());
                }
            }
        })
        .await
    }

    pub(super) async fn rest(mut self) -> Vec<Value> {
        let mut messages = Vec::new();
        while let Some(message) = self.next().await {
            messages.push(message);
        }
        messages
    }
}
