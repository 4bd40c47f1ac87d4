//! A coding agent in one page: the workspace tools, one `Run`, and any server that speaks OpenAI's
//! Chat Completions.
//!
//! ```sh
//! cargo run --example agent_loop --features workspace,mcp-client -- URL MODEL DIRECTORY TASK
//! ```
//!
//! `URL` is the API's base, which usually ends in `/v1`. `OPENAI_API_KEY` is sent if it is set.

use std::error::Error;
use std::process::ExitCode;
use std::time::Duration;

use helve::providers::{Provider, Reply, Target};
use helve::text::{sanitize_text, shorten};
use helve::workspace::Workspace;
use helve::{Answer, Budget, Effect, Event, Policy, PromptContext, Question, Run};
use helve::{ToolResult, Value, json};

type Fallible<T> = Result<T, Box<dyn Error>>;

const KEY: &str = "OPENAI_API_KEY";
const TURNS: usize = 30;
const TOOL_CALLS: u64 = 100;

#[tokio::main]
async fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [url, model, directory, task] = &arguments[..] else {
        eprintln!("usage: agent_loop URL MODEL DIRECTORY TASK");
        return ExitCode::from(2);
    };
    let run = Run::with_budget(Budget::new().tool_calls(TOOL_CALLS));
    let ended = tokio::select! {
        ended = work(url, model, directory, task, &run) => ended,
        _ = tokio::signal::ctrl_c() => Err("interrupted".into()),
    };
    // However it ended, this stops what the tools left running.
    run.close().await;
    eprintln!("tool calls: {}", run.spent().tool_calls);
    match ended {
        Ok(text) => {
            println!("{}", sanitize_text(&text));
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Answers the model's calls until it makes none, and returns its last words.
async fn work(url: &str, model: &str, directory: &str, task: &str, run: &Run) -> Fallible<String> {
    let workspace = Workspace::builder(directory).env_deny(KEY).build()?;
    let tools = Policy::new().ask(Effect::Exec).apply(&workspace.toolset());
    let provider = Provider::new(Target::OpenAiChat, &tools).strict(true);
    let prompt = tools.prompt(PromptContext::new().with_directory(workspace.root())).await;

    let url = format!("{}/chat/completions", url.trim_end_matches('/')).parse()?;
    // Any `reqwest::Client` will do; this one has its TLS set up.
    let client = helve::mcp::fetch::client(&url)?;
    let mut messages = vec![
        json!({"role": "system", "content": prompt.text()}),
        json!({"role": "user", "content": task}),
    ];
    for _ in 0..TURNS {
        let body = json!({"model": model, "messages": messages, "tools": provider.declarations()});
        let message = complete(client.post(url.clone()).json(&body)).await?;
        let Some(calls) = message["tool_calls"].as_array().filter(|calls| !calls.is_empty()) else {
            return Ok(message["content"].as_str().unwrap_or_default().to_owned());
        };
        let replies =
            provider.answer_each(calls, |_, call| call.in_run(run).asker(ask).on_event(show)).await;
        messages.push(message);
        messages.extend(replies.into_iter().map(Reply::into_result));
    }
    Err(format!("the model was not done after {TURNS} turns").into())
}

/// The model's next message.
async fn complete(mut request: reqwest::RequestBuilder) -> Fallible<Value> {
    if let Ok(key) = std::env::var(KEY) {
        request = request.bearer_auth(key);
    }
    let response = request.timeout(Duration::from_secs(600)).send().await?;
    let (status, body) = (response.status(), response.text().await?);
    let answer: Value = serde_json::from_str(&body).unwrap_or_default();
    match answer.pointer("/choices/0/message") {
        Some(message) if status.is_success() => Ok(message.clone()),
        _ => Err(format!("the server gave no message ({status}): {}", shorten(&body, 500)).into()),
    }
}

/// Has the user approve each command.
async fn ask(question: Question) -> ToolResult<Answer> {
    if !question.is_approval() {
        return Ok(Answer::Nobody);
    }
    eprint!("{}\n[y/N] ", question.message());
    // A thread of its own, since the runtime would wait for a blocking task after Ctrl-C.
    let (sender, line) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(std::io::stdin().lines().next()));
    Ok(match line.await?.transpose()?.as_deref().map(str::trim) {
        Some("y" | "yes") => Answer::Accept(json!({})),
        Some(_) => Answer::Decline,
        None => Answer::Nobody,
    })
}

fn show(event: Event) {
    if let Event::Progress { message, .. } = event {
        eprintln!("  {}", shorten(&message, 100));
    }
}
