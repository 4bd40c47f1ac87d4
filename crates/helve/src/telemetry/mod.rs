//! Spans and durations over OTLP, where the `OTEL_*` variables ask for them.
//!
//! `helve::main` needs nothing from here. A program with a `tracing` subscriber of its own adds
//! the layer of a [`Telemetry`] to it, or calls [`propagate`] if it has an OpenTelemetry layer.

mod bridge;
mod export;
mod settings;

pub use bridge::propagate;
pub use export::Telemetry;
#[cfg(feature = "cli")]
pub(crate) use export::{announce, for_program};
