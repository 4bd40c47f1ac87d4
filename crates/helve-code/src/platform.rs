//! What the engine's safe interface does not offer, and what differs between systems.
#![allow(unsafe_code)]

use std::time::Duration;

use rquickjs::{Context, Runtime, qjs};

/// The processor time that this thread has used, where the system tells.
#[cfg(unix)]
pub(crate) fn thread_time() -> Option<Duration> {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().ok()
}

#[cfg(not(unix))]
pub(crate) fn thread_time() -> Option<Duration> {
    None
}

/// How many times its limit a script may run by the clock. A thread reads its own processor time,
/// which it cannot do inside some built-ins, so the clock is the last resort.
pub(crate) const CLOCK_SLACK: u32 = if cfg!(unix) { 10 } else { 1 };

/// Interrupts the runtime's code for good once `is_over`.
///
/// An interrupt cannot be caught, but built-ins such as `new Promise` turn it into a rejection, and
/// a loop around one would go on. So the runtime also loses its stack, and can call nothing more.
pub(crate) fn interrupt_when(
    runtime: &Runtime,
    context: &Context,
    is_over: impl Fn() -> bool + 'static,
) {
    let raw = context.get_runtime_ptr();
    runtime.set_interrupt_handler(Some(Box::new(move || {
        let is_over = is_over();
        if is_over {
            // SAFETY: only this runtime calls its handler, on its own thread, so it is alive and
            // nothing else is using it. The call sets two integers in it.
            unsafe { qjs::JS_SetMaxStackSize(raw, 1) };
        }
        is_over
    })));
}
