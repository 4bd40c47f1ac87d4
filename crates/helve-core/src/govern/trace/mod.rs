//! What Helve's spans need beyond `tracing`. Whatever takes OpenTelemetry is behind [`Tracer`].

mod capture;
mod context;
mod operation;
mod tracer;

pub use capture::without_credentials;
pub(crate) use capture::{captured, is_captured};
pub use context::TraceContext;
pub use operation::{Operation, is_wanted};
pub use tracer::{Side, Tracer, install, tracer};
