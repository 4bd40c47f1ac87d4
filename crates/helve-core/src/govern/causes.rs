//! The causes of an error, which are for the operator and never for the caller.

use std::io::{self, Write};

use tracing::subscriber::NoSubscriber;

use super::{credential::credentials_in, redact::MASK, trace};
use crate::{ToolError, text};

/// How much of one cause is logged.
const CAUSE_CHARS: usize = 2_000;

/// Moves the causes of `error` to the log: the program's `tracing` subscriber, or else standard
/// error. `redact` masks the secrets that are known, and whatever looks like a credential goes too.
pub fn log(subject: &str, error: &mut ToolError, redact: impl Fn(&str) -> String) {
    let causes = std::mem::take(&mut error.0.causes);
    if causes.is_empty() {
        return;
    }
    let message = clean(error.message(), &redact);
    let line = chain(format!("{subject} failed: {message}"), &causes, &redact);
    if tracing::dispatcher::get_default(|log| log.is::<NoSubscriber>())
        || trace::tracer().is_some_and(trace::Tracer::is_subscriber)
    {
        // With no standard error there is nowhere left to say so.
        let _ = writeln!(io::stderr(), "{line}");
    } else {
        tracing::warn!(target: "helve", "{line}");
    }
}

/// The message of `error` and then its causes, for the operator. Whatever in a cause looks like a
/// credential is masked.
pub fn with_causes(error: &ToolError) -> String {
    chain(error.message().to_owned(), &error.0.causes, &str::to_owned)
}

fn chain(mut line: String, causes: &[String], redact: &impl Fn(&str) -> String) -> String {
    for cause in causes {
        line.push_str("; caused by: ");
        line.push_str(&clean(cause, redact));
    }
    line
}

fn clean(cause: &str, redact: &impl Fn(&str) -> String) -> String {
    // Twice, since taking an escape out of a secret makes it whole again.
    let cause = text::shorten(&redact(&text::sanitize_line(&redact(cause))), 4 * CAUSE_CHARS);
    let found = credentials_in(&cause).into_iter().filter(|found| !found.is_empty());
    let masked = found.fold(cause.clone(), |cause, found| cause.replace(found, MASK));
    text::shorten(&masked, CAUSE_CHARS)
}
