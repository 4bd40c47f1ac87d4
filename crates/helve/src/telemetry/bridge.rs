//! Helve's seam for traces, on the OpenTelemetry crates.

use std::collections::HashMap;
use std::time::Duration;

use helve_core::__private::trace::{self, Side, TraceContext, Tracer};
use opentelemetry::metrics::{Histogram, Meter};
use opentelemetry::propagation::{TextMapCompositePropagator, TextMapPropagator};
use opentelemetry::trace::TraceContextExt;
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::propagation::{BaggagePropagator, TraceContextPropagator};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

/// The name of the instrumentation scope, and the target of the spans.
pub(super) const SCOPE: &str = "helve";
/// In seconds, as the conventions for MCP give them.
const BUCKETS: [f64; 14] =
    [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0];

/// Carries traces in and out for a program that has its own `tracing-opentelemetry` layer.
///
/// Durations go to the global meter provider, so set that first.
pub fn propagate() {
    trace::set_exports_spans();
    install(&opentelemetry::global::meter(SCOPE), false);
}

pub(super) fn install(meter: &Meter, is_subscriber: bool) {
    let histogram = |name: &'static str, description: &'static str| {
        let histogram = meter.f64_histogram(name).with_description(description);
        histogram.with_unit("s").with_boundaries(BUCKETS.to_vec()).build()
    };
    trace::install(Bridge {
        propagator: TextMapCompositePropagator::new(vec![
            Box::new(TraceContextPropagator::new()),
            Box::new(BaggagePropagator::new()),
        ]),
        client: histogram(
            "mcp.client.operation.duration",
            "MCP requests, as their sender saw them",
        ),
        server: histogram(
            "mcp.server.operation.duration",
            "MCP requests, as their server saw them",
        ),
        is_subscriber,
    });
}

struct Bridge {
    propagator: TextMapCompositePropagator,
    client: Histogram<f64>,
    server: Histogram<f64>,
    is_subscriber: bool,
}

impl Bridge {
    fn extract(&self, context: &TraceContext) -> Context {
        let parts = context.parts().map(|(name, value)| (name.to_owned(), value.to_owned()));
        self.propagator.extract_with_context(&Context::new(), &parts.collect::<HashMap<_, _>>())
    }
}

impl Tracer for Bridge {
    fn set_parent(&self, span: &Span, parent: &TraceContext) {
        // It fails only where the span is exported by nobody.
        let _ = span.set_parent(self.extract(parent));
    }

    fn link(&self, span: &Span, other: &TraceContext) {
        span.add_link(self.extract(other).span().span_context().clone());
    }

    fn context(&self, span: &Span) -> Option<TraceContext> {
        let mut parts = HashMap::<String, String>::new();
        self.propagator.inject_context(&span.context(), &mut parts);
        TraceContext::read(|name| Some(parts.get(name)?.into()))
    }

    fn end(&self, span: &Span) {
        span.context().span().end();
    }

    fn measure(&self, side: Side, duration: Duration, attributes: &[(&'static str, Option<&str>)]) {
        let attributes: Vec<_> = (attributes.iter())
            .filter_map(|&(name, value)| Some(KeyValue::new(name, value?.to_owned())))
            .collect();
        let histogram = match side {
            Side::Client => &self.client,
            Side::Server => &self.server,
        };
        histogram.record(duration.as_secs_f64(), &attributes);
    }

    fn is_subscriber(&self) -> bool {
        self.is_subscriber
    }
}
