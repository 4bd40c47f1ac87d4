//! A span, from its start until it is known how it ended.

use std::sync::{Mutex, PoisonError};

use tracing::{Span, level_filters::LevelFilter};

use super::{context::TraceContext, tracer::tracer};

/// Whether anything may listen. If not, a call does no work for its span.
#[inline]
pub fn is_wanted() -> bool {
    LevelFilter::current() >= LevelFilter::INFO || tracer().is_some()
}

/// Ends its span when it is dropped. The span has the fields `error.type` and `otel.status_code`.
#[derive(Debug)]
pub struct Operation {
    span: Span,
    /// The `error.type`. It is written last, since a span would keep each value that it was given.
    error: Mutex<Option<String>>,
}

impl Operation {
    /// The `error.type` of what was dropped before it ended.
    pub const CANCELLED: &str = "cancelled";

    /// Takes a span that has not been entered.
    pub fn start(span: Span, parent: Option<&TraceContext>) -> Self {
        if let Some((tracer, parent)) = tracer().zip(parent) {
            tracer.set_parent(&span, parent);
        }
        Self { span, error: Mutex::default() }
    }

    /// Its span.
    pub fn span(&self) -> &Span {
        &self.span
    }

    /// What to pass on to whatever works for it.
    pub fn context(&self) -> Option<TraceContext> {
        tracer()?.context(&self.span)
    }

    /// Says how it failed, or that it did not. No message is kept, as one may quote anything.
    pub fn set_error(&self, kind: Option<&str>) {
        *self.error.lock().unwrap_or_else(PoisonError::into_inner) = kind.map(str::to_owned);
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        if let Some(kind) = self.error.get_mut().unwrap_or_else(PoisonError::into_inner) {
            self.span.record("error.type", kind.as_str()).record("otel.status_code", "error");
        }
        if let Some(tracer) = tracer() {
            tracer.end(&self.span);
        }
    }
}
