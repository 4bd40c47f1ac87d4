//! A server whose tools become jobs, and requests to it from a client that declares the tasks extension.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use helve_core::schema::{integer, object};
use helve_core::{
    Call, Context, Effect, Level, Tool, ToolBuilder, ToolError, ToolResult, Toolset, ToolsetHandle,
};
use helve_mcp::{InputRequest, Peer, Server, StreamableHttp};
use helve_testkit::mcp;
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::served::{MODERN, Served, reply, request, soon};

pub(super) const TASKS: &str = "io.modelcontextprotocol/tasks";

pub(super) struct Kiln {
    pub(super) served: Served,
    pub(super) shared: Arc<Shared>,
}

pub(super) struct Shared {
    /// A permit lets one call of `fire` finish.
    pub(super) gate: Semaphore,
    started: AtomicUsize,
    /// Gets a permit for each handler that is dropped or returns.
    ended: Semaphore,
}

struct Running(Arc<Shared>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.ended.add_permits(1);
    }
}

fn tool<F>(shared: &Arc<Shared>, tool: ToolBuilder, body: fn(Context, Arc<Shared>) -> F) -> Tool
where
    F: Future<Output = ToolResult<Value>> + Send + 'static,
{
    let shared = Arc::clone(shared);
    tool.description("A test's tool.").handler(move |(): (), context: Context| {
        let shared = Arc::clone(&shared);
        async move {
            shared.started.fetch_add(1, Ordering::SeqCst);
            let _running = Running(Arc::clone(&shared));
            body(context, shared).await
        }
    })
}

/// Without `jobs`, the same tools only run directly.
pub(super) fn tools(shared: &Arc<Shared>, jobs: bool) -> Toolset {
    let slow = |name| match Tool::builder(name, Effect::Write) {
        tool if jobs => tool.background_after(Duration::ZERO),
        tool => tool,
    };
    let fire = slow("fire").output(object([("pots", integer())]));
    let fire = tool(shared, fire, |context, shared| async move {
        context.progress(1.0, Some(2.0), "heating");
        context.log(Level::Error, "hot");
        tokio::select! {
            permit = shared.gate.acquire() => permit?.forget(),
            () = context.cancelled() => return Err("it was put out.".into()),
        }
        Ok(json!({"pots": 3}))
    });
    let crack = tool(shared, slow("crack"), |_, _| async {
        Err(ToolError::new("internal", "the pot cracked.").with_detail("pot", 2))
    });
    let burst = tool(shared, slow("burst"), |_, _| async { panic!("a secret") });
    let smash = tool(shared, Tool::builder("smash", Effect::Write).confirm(true), |_, _| async {
        Ok("smashed".into())
    });
    let clear = tool(shared, slow("clear"), |context, _| async move {
        Ok(context.toolset().call(Call::new("smash", json!({}))).await.text().into())
    });
    let glaze = tool(shared, slow("glaze"), |context, _| async move {
        let form = json!({"type": "object", "properties": {"colour": {"type": "string"}}});
        Ok(format!("{:?}", context.ask_json("Which colour?", form).await?).into())
    });
    let consult = tool(shared, slow("consult"), |context, _| async move {
        let sample = InputRequest::sampling(json!({"messages": [], "maxTokens": 1}));
        let requests = [("model", sample), ("roots", InputRequest::roots())];
        Ok(context.extension::<Peer>().unwrap().request(&context, requests).await?.into())
    });
    let wheel = Tool::builder("wheel", Effect::Exec).starts_jobs(jobs).job_input(jobs);
    let wheel = tool(shared, wheel, |context, _| async move {
        context.start_job().await?;
        context.output("spinning\n");
        while let Some(Some(text)) =
            context.cancellation().run_until_cancelled(context.input()).await
        {
            context.output(&text.to_uppercase());
        }
        Ok("stopped".into())
    });
    let all = [fire, crack, burst, smash, clear, glaze, consult, wheel];
    Toolset::builder("kiln").tools(all).build().unwrap()
}

impl Kiln {
    pub(super) async fn new() -> Self {
        Self::serving(true).await
    }

    pub(super) async fn serving(jobs: bool) -> Self {
        let (gate, ended) = (Semaphore::new(0), Semaphore::new(0));
        let shared = Arc::new(Shared { gate, started: AtomicUsize::new(0), ended });
        Self::around(tools(&shared, jobs).into(), shared).await
    }

    pub(super) async fn around(toolset: ToolsetHandle, shared: Arc<Shared>) -> Self {
        Self { served: Served::with(|_| StreamableHttp::new(Server::new(toolset))).await, shared }
    }

    pub(super) fn started(&self) -> usize {
        self.shared.started.load(Ordering::SeqCst)
    }

    /// Waits for one more handler to end.
    pub(super) async fn ended(&self) {
        soon(self.shared.ended.acquire()).await.unwrap().forget();
    }

    pub(super) fn request(&self, method: &str, params: Value, offers: &Value) -> RequestBuilder {
        let name = ["name", "taskId"].iter().find_map(|key| params[key].as_str());
        let name = name.unwrap_or_default().to_owned();
        (self.served.post(&request(method, mcp::modern(params, offers))))
            .header("mcp-protocol-version", MODERN)
            .header("mcp-method", method)
            .header("mcp-name", name)
    }

    /// The answer to a client that takes tasks and every kind of question.
    pub(super) async fn ask(&self, method: &str, params: Value) -> Value {
        reply(self.request(method, params, &everything())).await.1
    }

    /// The result of a call by a client that declares nothing.
    pub(super) async fn call(&self, name: &str, arguments: Value) -> Value {
        let params = json!({"name": name, "arguments": arguments});
        reply(self.request("tools/call", params, &json!({}))).await.1["result"].take()
    }

    /// Calls a tool, and gives the parameters that name its task.
    pub(super) async fn start(&self, name: &str) -> Value {
        let answer = self.ask("tools/call", json!({"name": name})).await;
        assert_eq!(answer["result"]["resultType"], "task", "{answer}");
        json!({"taskId": answer["result"]["taskId"]})
    }

    /// Polls until the task is as `wanted`.
    pub(super) async fn poll(&self, task: &Value, wanted: impl Fn(&Value) -> bool) -> Value {
        soon(async {
            loop {
                let mut answer = self.ask("tasks/get", task.clone()).await;
                assert_eq!(answer.get("error"), None);
                if wanted(&answer["result"]) {
                    return answer["result"].take();
                }
            }
        })
        .await
    }

    /// The task, once it is no longer working.
    pub(super) async fn settled(&self, task: &Value) -> Value {
        self.poll(task, |task| task["status"] != "working").await
    }

    pub(super) async fn update(&self, task: &Value, responses: Value) -> Value {
        self.ask("tasks/update", json!({"taskId": task["taskId"], "inputResponses": responses}))
            .await
    }
}

pub(super) fn everything() -> Value {
    json!({"elicitation": {}, "sampling": {}, "roots": {}, "extensions": {TASKS: {}}})
}

/// The id in the result that hands a job over.
pub(super) fn job_of(result: &Value) -> &Value {
    let data = result.get("structuredContent").unwrap_or(&result["_meta"]["helve/data"]);
    data.get("job").unwrap_or_else(|| panic!("no job: {result}"))
}
