//! `job`: how a model follows the calls that became jobs.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use crate::{
    Answer, Context, Effect, Keep, Outcome, Ran, Tool, ToolError, ToolResult, code,
    govern::clock,
    jobs::{
        reader::{self, Reader},
        status::{Asked, Message, Reply, Status},
    },
    pipeline::approval,
    schema, text,
    toolset::capacity::OwnSlots,
};

/// Under the 30 s after which some hosts give up on a call.
const DEFAULT_WAIT_MS: u64 = 25_000;
const MAX_WAIT_MS: u64 = 600_000;
/// A wait ends early once new output has paused for this long.
const QUIET: Duration = Duration::from_millis(500);
const WRITE_CHARS: usize = 65_536;
/// A job that has this much input to read is given no more.
const UNREAD_INPUT_BYTES: usize = 1 << 20;

/// `input` is the highest effect among the tools whose jobs take input, as writing has that effect.
pub(super) fn define(name: &str, input: Option<Effect>) -> Tool {
    let mut actions = vec!["wait", "cancel", "list"];
    let mut description = "Follow a call that is running in the background. wait gives its new \
        output or, once it has ended, its result. cancel stops it. list shows your jobs."
        .to_owned();
    let wait = schema::integer().min(0).max(MAX_WAIT_MS);
    let wait = wait.description(format!("The longest wait. {DEFAULT_WAIT_MS} when omitted."));
    let mut fields = vec![
        ("id", schema::optional(schema::string().description("The job. Not for list."))),
        ("wait_ms", schema::optional(wait)),
    ];
    if input.is_some() {
        actions.push("write");
        description.push_str(" write sends it input, then waits.");
        let text = schema::string().max(WRITE_CHARS);
        let text = text.description("What to write. End a line with \\n.");
        let close = schema::boolean().description("End the input after this write.");
        fields.extend([("input", schema::optional(text)), ("close", schema::optional(close))]);
    }
    fields.insert(0, ("action", schema::enum_of(actions)));
    Tool::builder(name, input.unwrap_or(Effect::Read))
        .description(description)
        .input(schema::object(fields))
        .timeout(Duration::ZERO)
        // An outcome was cut to its own tool's limit.
        .result_limit(0)
        .keep(Keep::Tail)
        .cli_skip(true)
        .extension(OwnSlots::default())
        .set(|spec| spec.follows_jobs = true)
        .handler(act)
}

fn refusal(context: &Context, code: &str, reason: &str) -> ToolError {
    ToolError::refusal(code, context.tool().name(), reason)
}

async fn act(arguments: Value, context: Context) -> ToolResult<Outcome> {
    let action = arguments["action"].as_str().unwrap_or_default();
    if action == "list" {
        return list(&context).await;
    }
    let Some(id) = arguments["id"].as_str() else {
        return Err(refusal(&context, code::INVALID_INPUT, &format!("{action} needs an id.")));
    };
    let toolset = context.toolset();
    let mut reader = toolset.job_reader(&context.call_state().options().job_owner(), id);
    let patience = Duration::from_millis(arguments["wait_ms"].as_u64().unwrap_or(DEFAULT_WAIT_MS));
    let patience = patience.min(context.call_state().time_to_answer());
    if action == "cancel" {
        let patience = clock::span(toolset.limits().grace.saturating_add(Duration::from_secs(1)));
        let status = reader.cancel(patience).await?.ok_or_else(|| unknown(id))?;
        return Ok(report(&reader, status, reader.position().await).await);
    }
    if action == "write" {
        let status = reader.peek().await?.ok_or_else(|| unknown(id))?;
        write(&context, &reader, &status).await?;
        if patience.is_zero() {
            // The output is left for a wait, which may be under way.
            let end = status.output.end();
            return Ok(report(&reader, status, end).await);
        }
    }
    tokio::select! {
        biased;
        () = context.cancelled() => Err(ToolError::new(code::ABORTED, "the wait was cancelled, which does not stop the job.")),
        outcome = wait(&context, reader, id, patience, action == "wait") => outcome,
    }
}

fn unknown(id: &str) -> ToolError {
    let message = format!("there is no job {}. It may have expired.", text::quote(id));
    let mut error = ToolError::new("not_found", message).with_ran(Ran::No);
    error.0.from_handler.0 = true;
    error
}

async fn list(context: &Context) -> ToolResult<Outcome> {
    let (toolset, options) = (context.toolset(), context.call_state().options());
    if options.unlisted_jobs && options.caller.is_none() {
        let text =
            "This server cannot tell whose jobs are whose, so it lists none. Use a job's id.";
        return Ok(Outcome::from_text(text).with_data(json!({"jobs": []})));
    }
    let (jobs, failure) =
        reader::list(toolset.jobs(), toolset.shared_jobs(), &options.job_owner()).await;
    let mut lines: Vec<_> =
        jobs.iter().map(|job| format!("{} {} {}", job.id, job.tool, job.word())).collect();
    let data: Vec<_> = jobs
        .iter()
        .map(|job| json!({"job": job.id, "tool": job.tool, "status": job.word()}))
        .collect();
    let mut data = json!({"jobs": data});
    if let Some(error) = failure {
        lines.push(format!("[Jobs on other servers may be missing, as {error}. Try again later.]"));
        data["partial"] = true.into();
    }
    let text = if lines.is_empty() { "There are no jobs.".to_owned() } else { lines.join("\n") };
    Ok(Outcome::from_text(text).with_data(data))
}

async fn write(context: &Context, reader: &Reader, status: &Status) -> ToolResult<()> {
    let arguments = context.arguments();
    let text = arguments["input"].as_str().unwrap_or_default().to_owned();
    let close = arguments["close"] == true;
    let refuse = |code, reason| Err(refusal(context, code, reason));
    match status.input {
        _ if text.is_empty() && !close => {
            return refuse(code::INVALID_INPUT, "write needs input, or close.");
        }
        _ if status.ending.is_some() => {
            return refuse(code::FAILED, "the job has ended. wait gives its result.");
        }
        None => return refuse(code::FAILED, "the job takes no input, or its input was closed."),
        Some(unread) if unread >= UNREAD_INPUT_BYTES => {
            return refuse(code::BUSY, "the job has not read its earlier input. Try again later.");
        }
        Some(_) => {}
    }
    let Some(entry) = context.toolset().entry_for(&status.tool, context.caller()) else {
        return refuse(code::DENIED, "the job's tool is no longer allowed.");
    };
    // This call is inside the tool's layers, unless the store was down as it began.
    let innermost = entry.layers.last().zip(context.call_state().entry().layers.last());
    if !innermost.is_some_and(|(tools, own)| Arc::ptr_eq(tools, own)) {
        return refuse(code::UNAVAILABLE, "the job could not be looked up. Try again.");
    }
    approval::approve_if(context, status.guarded).await.map_err(|it| it.with_ran(Ran::No))?;
    reader.send(status, Message::Input { text, close }).await
}

/// A host may make this call again to bring an answer, and matches answers to questions by their
/// order. So it relays one question at most, and none after it has written.
async fn wait(
    context: &Context,
    mut reader: Reader,
    id: &str,
    patience: Duration,
    mut may_ask: bool,
) -> ToolResult<Outcome> {
    let deadline = Instant::now() + patience;
    let position = reader.position().await;
    let (mut seen, mut until) = (position, deadline);
    loop {
        let status = reader.read().await?.ok_or_else(|| unknown(id))?;
        if let Some(progress) = &status.progress {
            context.progress(progress.done, progress.total, &progress.message);
        }
        if status.output.end() > seen {
            (seen, until) = (status.output.end(), deadline.min(Instant::now() + QUIET));
        }
        match status.questions.first() {
            Some(asked) if std::mem::take(&mut may_ask) => {
                relay(context, &mut reader, &status, asked).await?;
            }
            None if status.ending.is_none() && Instant::now() < until => {
                let _ = timeout_at(until, reader.changed()).await;
            }
            _ => return Ok(report(&reader, status, position).await),
        }
    }
}

/// Puts a job's question to this call's user, unless it is taken down first.
async fn relay(
    context: &Context,
    reader: &mut Reader,
    status: &Status,
    asked: &Asked,
) -> ToolResult<()> {
    let taken_down = async {
        loop {
            reader.changed().await;
            let is_up = |status: Status| status.questions.iter().any(|it| it.key == asked.key);
            if reader.read().await.is_ok_and(|status| !status.is_some_and(is_up)) {
                break;
            }
        }
    };
    let answer = tokio::select! {
        biased;
        answer = context.ask_user(asked.clone().into()) => answer,
        () = taken_down => return Ok(()),
    };
    let reply = match answer {
        Err(error) if error.code() == code::DENIED => Answer::Nobody,
        answer => answer?,
    };
    reader.send(status, Message::Answer { key: asked.key.clone(), reply: Reply::from(reply) }).await
}

/// The outcome, or else what has happened since `position`.
async fn report(reader: &Reader, mut status: Status, position: usize) -> Outcome {
    if let Some(ending) = status.ending.take() {
        return ending.into_outcome();
    }
    let (lost, output) = status.output.since(position);
    let mut text = match lost {
        0 => output.to_owned(),
        _ => format!("[{lost} earlier bytes are not kept]\n{output}"),
    };
    if !text.is_empty() {
        reader.advance(&status).await;
        text.extend((!text.ends_with('\n')).then_some('\n'));
    }
    let state = match (status.cancelled, status.questions.is_empty()) {
        (true, _) => "is stopping",
        (false, true) => "is still running",
        (false, false) => "has a question for the user",
    };
    let progress = status.progress.as_ref().map(|it| format!(" ({})", it.spell()));
    let progress = progress.unwrap_or_default();
    text.push_str(&format!("[{} {state}{progress}. Wait again for more.]", status.tool));
    let mut data = json!({"job": status.id, "status": status.word(), "output": output});
    if let Some(progress) = &status.progress {
        data["progress"] = json!(progress);
    }
    Outcome::from_text(text).with_data(data)
}
