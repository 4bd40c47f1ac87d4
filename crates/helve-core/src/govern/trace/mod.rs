//! What Helve's spans need beyond `tracing`. Whatever takes OpenTelemetry is behind [`Tracer`].

mod capture;
mod context;
mod operation;
mod tracer;

pub(crate) use capture::{captured, is_captured};
pub use context::TraceContext;
pub use operation::{Operation, is_wanted};
pub use tracer::{Side, Tracer, exports_spans, install, set_exports_spans, tracer};
