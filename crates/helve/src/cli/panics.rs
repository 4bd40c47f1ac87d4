//! A panic's message on its way to standard error.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::{self, Write};
use std::panic::{self, PanicHookInfo};

use helve_core::Context;
use helve_core::text::sanitize_text;

/// Keeps the secrets of running calls out of the message of a panic on any thread, and escapes out
/// of one in a call. Every other panic goes to the hook that was there before.
pub(super) fn redact() {
    let before = panic::take_hook();
    panic::set_hook(Box::new(move |info| match cleaned(info) {
        Some(report) => drop(io::stderr().write_all(report.as_bytes())),
        None => before(info),
    }));
}

/// The report to print, unless the message may be shown as it is.
fn cleaned(info: &PanicHookInfo<'_>) -> Option<String> {
    let (context, message) = (Context::current(), info.payload_as_str()?);
    let redacted = Context::__redact_all(message);
    // Twice, since taking an escape out of a secret makes it whole again.
    let clean = Context::__redact_all(&sanitize_text(&redacted));
    if clean == message || (context.is_none() && clean == sanitize_text(message)) {
        return None;
    }
    let place = info.location().map(|at| format!(" at {at}")).unwrap_or_default();
    let who = context.map_or("a thread".into(), |it| format!("tool '{}'", it.tool().name()));
    let mut report = format!("\n{who} panicked{place}:\n{clean}\n");
    let backtrace = Backtrace::capture();
    if backtrace.status() == BacktraceStatus::Captured {
        report.push_str(&format!("stack backtrace:\n{backtrace}"));
    }
    Some(report)
}
