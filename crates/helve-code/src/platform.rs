//! What the engine's safe interface does not offer.
#![allow(unsafe_code)]

use rquickjs::{Context, Runtime, qjs};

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
