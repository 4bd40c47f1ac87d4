use serde_json::{Value, json};

use super::park::parked;
use crate::{
    Answer, Context, ToolError, ToolResult, Verdict, code, text, toolset::layer::Approver,
};

/// A longer value shows its two ends, since either may hold what matters.
const VALUE_CHARS: usize = 4_000;

pub(super) fn may_apply(context: &Context) -> bool {
    context.tool().needs_approval()
        || context.call_state().entry().layers.iter().any(|layer| !layer.approvers.is_empty())
}

pub(super) async fn approve(context: &Context) -> ToolResult<()> {
    let denied =
        |reason: &str| Err(ToolError::refusal(code::DENIED, context.tool().name(), reason));
    let (mut is_approved, mut must_ask) = (false, false);
    for approver in context.call_state().entry().layers.iter().flat_map(|layer| &layer.approvers) {
        match judge(context, approver).await? {
            Verdict::Pass => {}
            Verdict::Approve => is_approved = true,
            Verdict::Ask => must_ask = true,
            Verdict::Deny(reason) => {
                return denied(&format!("it was refused: {}", text::shorten(&reason, 1_000)));
            }
        }
    }
    if !(must_ask || (context.tool().needs_approval() && !is_approved))
        || context.toolset().0.settings.assume_yes
    {
        return Ok(());
    }
    match context
        .ask_user(prompt(context), json!({"type": "object", "properties": {}}), true)
        .await?
    {
        Answer::Accept(_) => Ok(()),
        _ => denied("the user did not approve it. Do not try again unless the user asks."),
    }
}

/// Most approvers answer at once. One that waits is likely asking a person, and is parked as such.
async fn judge(context: &Context, approver: &Approver) -> ToolResult<Verdict> {
    let mut verdict = approver(context.clone());
    match futures_util::FutureExt::now_or_never(&mut verdict) {
        Some(verdict) => Ok(verdict),
        None => parked(context, async { Ok(verdict.await) }).await,
    }
}

/// Shows the arguments that will really be used, one a line, with nothing hidden in them.
fn prompt(context: &Context) -> String {
    let tool = context.tool();
    let mut prompt = format!("Allow {} ({}) to run?", tool.name(), tool.effect());
    for (key, value) in context.arguments().as_object().into_iter().flatten() {
        let key = show(context, &Value::from(&**key));
        prompt.push_str(&format!("\n  {}: {}", key.trim_matches('"'), show(context, value)));
    }
    prompt
}

fn show(context: &Context, value: &Value) -> String {
    let json = text::escape_hidden(&context.redact(&value.to_string()));
    let Some(omitted) = json.chars().count().checked_sub(VALUE_CHARS).filter(|n| *n > 0) else {
        return json;
    };
    let head: String = json.chars().take(VALUE_CHARS / 2).collect();
    let tail: String = json.chars().skip(VALUE_CHARS / 2 + omitted).collect();
    format!("{head} [... {omitted} characters not shown ...] {tail}")
}
