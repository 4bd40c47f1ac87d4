//! A panic's message on its way to standard error.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::{self, Write};
use std::panic::{self, PanicHookInfo};

use helve_core::Context;
use helve_core::text::sanitize_text;

/// Keeps a call's secrets, and escapes, out of the message of a panic in that call. Every other
/// panic goes to the hook that was there before.
pub(super) fn redact() {
    let before = panic::take_hook();
    panic::set_hook(Box::new(move |info| match cleaned(info) {
        Some(report) => drop(io::stderr().write_all(report.as_bytes())),
        None => before(info),
    }));
}

/// The report to print, unless the message may be shown as it is.
fn cleaned(info: &PanicHookInfo<'_>) -> Option<String> {
    let (context, message) = (Context::current()?, info.payload_as_str()?);
    // Twice, since taking an escape out of a secret makes it whole again.
    let clean = context.redact(&sanitize_text(&context.redact(message)));
    if clean == message {
        return None;
    }
    let place = info.location().map(|at| format!(" at {at}")).unwrap_or_default();
    let mut report = format!("\ntool '{}' panicked{place}:\n{clean}\n", context.tool().name());
    let backtrace = Backtrace::capture();
    if backtrace.status() == BacktraceStatus::Captured {
        report.push_str(&format!("stack backtrace:\n{backtrace}"));
    }
    Some(report)
}
