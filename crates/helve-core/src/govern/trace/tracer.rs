//! The seam to OpenTelemetry.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tracing::Span;

use super::context::TraceContext;

static TRACER: OnceLock<Box<dyn Tracer>> = OnceLock::new();
static EXPORTS_SPANS: AtomicBool = AtomicBool::new(false);

/// Who measured an MCP request.
#[derive(Clone, Copy, Debug)]
pub enum Side {
    /// Its sender.
    Client,
    /// Its receiver.
    Server,
}

/// What `tracing` has no words for.
pub trait Tracer: Send + Sync {
    /// Puts a span that has not been entered beneath one of another process.
    fn set_parent(&self, span: &Span, parent: &TraceContext);

    /// Relates a span to one that is not its parent.
    fn link(&self, span: &Span, other: &TraceContext);

    /// What to send, for the receiver's spans to stand beneath this one.
    fn context(&self, span: &Span) -> Option<TraceContext>;

    /// Ends a span now, though a stuck thread may still be inside it.
    fn end(&self, span: &Span);

    /// Counts a request in the histogram of its side.
    fn measure(&self, side: Side, duration: Duration, attributes: &[(&'static str, Option<&str>)]);

    /// Whether the process's subscriber is Helve's own, which keeps no log.
    fn is_subscriber(&self) -> bool;
}

/// Sets the process's tracer, unless it has one.
pub fn install(tracer: impl Tracer + 'static) {
    let _ = TRACER.set(Box::new(tracer));
}

/// Says that the process exports spans, or is about to: servers may start before its tracer does.
pub fn set_exports_spans() {
    EXPORTS_SPANS.store(true, Relaxed);
}

/// Whether each request tells its server which trace it is in.
pub fn exports_spans() -> bool {
    EXPORTS_SPANS.load(Relaxed)
}

/// The process's tracer.
#[inline]
pub fn tracer() -> Option<&'static dyn Tracer> {
    TRACER.get().map(|tracer| &**tracer)
}
