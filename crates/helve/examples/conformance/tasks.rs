//! Tools whose calls become jobs. A client that declares the tasks extension gets each as a task.

use std::time::Duration;

use helve::code;
use helve::prelude::*;

pub(crate) fn all() -> Vec<Tool> {
    vec![
        greet_tool(),
        slow_compute(),
        at_once("failing_job", "Fail.").handler(|(): (), _: Context| async {
            ToolResult::<()>::Err(ToolError::new(code::FAILED, "this job always fails."))
        }),
        at_once("protocol_error_job", "Crash.").handler(crash),
        at_once("confirm_delete", "Ask before deleting a file.").handler(confirm_delete),
        at_once("multi_input", "Ask two questions at once.").handler(multi_input),
        Tool::builder("test_tool_with_task", Effect::Write)
            .description("Ask for a name, and then carry on as a job.")
            .starts_jobs(true)
            .handler(ask_first),
    ]
}

/// A tool that is a job from its start.
fn at_once(name: &str, description: &str) -> helve::ToolBuilder {
    Tool::builder(name, Effect::Write).description(description).background_after(Duration::ZERO)
}

/// Say hello.
#[tool(effect = read)]
fn greet(name: String) -> String {
    format!("Hello, {name}!")
}

#[data]
struct Computation {
    /// How long to take.
    seconds: u16,
    /// What to call the result.
    label: Option<String>,
}

#[data]
struct Computed {
    label: Option<String>,
    seconds: u16,
}

fn slow_compute() -> Tool {
    Tool::builder("slow_compute", Effect::Read)
        .description("Take some seconds to give a result.")
        .background_after(Duration::from_millis(200))
        .handler(|Computation { seconds, label }, context: Context| async move {
            for second in 0..seconds {
                context.progress(second.into(), Some(seconds.into()), "computing");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
            Json(Computed { label, seconds })
        })
}

async fn crash((): (), _: Context) -> String {
    panic!("this job always crashes")
}

#[data]
struct Deletion {
    /// The file to ask about. Nothing is deleted.
    filename: String,
}

#[data]
struct Confirmation {
    confirm: bool,
}

async fn confirm_delete(Deletion { filename }: Deletion, context: Context) -> ToolResult<String> {
    let reply = context.ask::<Confirmation>(format!("Delete {filename}?")).await?;
    let verb = if reply.is_some_and(|reply| reply.confirm) { "Would delete" } else { "Kept" };
    Ok(format!("{verb} {filename}."))
}

#[data]
struct Signature {
    name: String,
    confirm: bool,
}

async fn multi_input((): (), context: Context) -> ToolResult<String> {
    let ask = |role| context.ask::<Signature>(format!("Who signs as the {role}?"));
    let signatures: [_; 2] = tokio::try_join!(ask("author"), ask("reviewer"))?.into();
    let signed = signatures.into_iter().flatten().filter(|signature| signature.confirm);
    Ok(format!("Signed by {:?}.", signed.map(|signature| signature.name).collect::<Vec<_>>()))
}

#[data]
struct User {
    name: String,
}

async fn ask_first((): (), context: Context) -> ToolResult<String> {
    let user = context.ask::<User>("What is your name?").await?;
    context.start_job().await?;
    Ok(format!("Hello, {}!", user.map_or_else(|| "stranger".to_owned(), |user| user.name)))
}
