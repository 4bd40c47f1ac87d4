//! The exporters, from their start to their last flush.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use opentelemetry::metrics::MeterProvider;
use opentelemetry::trace::TracerProvider;
use opentelemetry::{Key, KeyValue};
use opentelemetry_otlp::{MetricExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::metrics::{PeriodicReader, SdkMeterProvider};
use opentelemetry_sdk::trace::{
    BatchConfigBuilder, BatchSpanProcessor, SdkTracerProvider, SpanData, SpanExporter,
};
use tracing::Subscriber;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::registry::LookupSpan;

use super::bridge::{self, SCOPE};
use super::settings::{self, Destination, warn};

/// How long an exit waits for the collector, which leaves the rest of a second for the exit itself.
const FLUSH: Duration = Duration::from_millis(800);
/// The SDK reserves a queue's memory at once.
const MAX_QUEUE: u64 = 65_536;

/// Sends Helve's spans and durations where the `OTEL_*` variables say.
///
/// Dropping it sends what is left, and waits less than a second for that.
#[derive(Debug, Default)]
#[must_use = "dropping it ends the export"]
pub struct Telemetry {
    traces: Option<SdkTracerProvider>,
    metrics: Option<SdkMeterProvider>,
    /// When the exit began, and how many of the flushes that began with it the collector has not taken.
    exit: OnceLock<(Instant, Arc<AtomicUsize>)>,
}

type Flush = Box<dyn FnOnce() -> OTelSdkResult + Send>;

impl Telemetry {
    /// Reads the variables. `service` is the `service.name`, unless they give another.
    ///
    /// It does nothing if they name no collector. A bad value gets a warning on standard error.
    pub fn from_env(service: &str) -> Self {
        Self::start(service, None, false)
    }

    /// The layer to add to a subscriber. It takes only Helve's spans, and no events.
    pub fn layer<S>(&self) -> impl Layer<S> + use<S>
    where
        S: Subscriber + for<'a> LookupSpan<'a>,
    {
        let is_on = self.traces.is_some();
        let layer = self.traces.as_ref().map(|traces| {
            tracing_opentelemetry::layer()
                .with_tracer(traces.tracer(SCOPE))
                .with_location(false)
                .with_threads(false)
                .with_target(false)
                .with_tracked_inactivity(false)
        });
        // An event, or another crate's span, may say anything.
        let ours = filter_fn(move |it| is_on && it.is_span() && it.target() == SCOPE);
        layer.with_filter(ours.with_max_level_hint(LevelFilter::INFO))
    }

    /// Sends what there is while the program's servers stop. One of those may wait for the same
    /// collector, and then that wait is not made twice.
    #[cfg(feature = "cli")]
    pub(crate) fn begin_exit(&self) {
        let traces = self.traces.clone().map(|it| Box::new(move || it.force_flush()) as Flush);
        let metrics = self.metrics.clone().map(|it| Box::new(move || it.force_flush()) as Flush);
        let (_, untaken) = self.exit.get_or_init(|| (Instant::now(), Arc::default()));
        for flush in traces.into_iter().chain(metrics) {
            let untaken = Arc::clone(untaken);
            untaken.fetch_add(1, SeqCst);
            let send = move || drop(flush().map(|()| untaken.fetch_sub(1, SeqCst)));
            let _ = std::thread::Builder::new().spawn(send);
        }
    }

    /// Only a collector that has answered since the exit began is given its time anew.
    fn deadline(&self, now: Instant) -> Instant {
        let unanswered = self.exit.get().filter(|(_, untaken)| untaken.load(SeqCst) > 0);
        unanswered.map_or(now, |(began, _)| *began) + FLUSH
    }

    fn start(service: &str, version: Option<&str>, is_subscriber: bool) -> Self {
        let (traces, metrics) = (settings::destination("TRACES"), settings::destination("METRICS"));
        if traces.is_none() && metrics.is_none() {
            return Self::default();
        }
        let resource = resource(service, version);
        let failed = |cause: &String| warn(&format!("telemetry cannot start: {cause}"));
        let build = || Self {
            traces: traces.and_then(|to| tracer(&to, &resource).inspect_err(failed).ok()),
            metrics: metrics.and_then(|to| meter(&to, &resource).inspect_err(failed).ok()),
            exit: OnceLock::new(),
        };
        // A blocking client cannot be made inside a runtime.
        let built = std::thread::scope(|scope| {
            std::thread::Builder::new().spawn_scoped(scope, build).ok()?.join().ok()
        });
        let telemetry = built.unwrap_or_default();
        if telemetry.traces.is_some() {
            helve_core::__private::trace::set_exports_spans();
        }
        let meter = telemetry.metrics.as_ref().map(|metrics| metrics.meter(SCOPE));
        bridge::install(
            &meter.unwrap_or_else(|| opentelemetry::global::meter(SCOPE)),
            is_subscriber,
        );
        telemetry
    }
}

/// Says whether spans will be exported, for the servers that start before [`for_program`] is called.
#[cfg(feature = "cli")]
pub(crate) fn announce() {
    if settings::destination("TRACES").is_some() {
        helve_core::__private::trace::set_exports_spans();
    }
}

/// What `helve::main` starts, unless the author has seen to it.
#[cfg(feature = "cli")]
pub(crate) fn for_program(name: &str, version: Option<&str>) -> Telemetry {
    use tracing::subscriber::{NoSubscriber, set_global_default};
    use tracing_subscriber::layer::SubscriberExt;

    if helve_core::__private::trace::tracer().is_some() {
        return Telemetry::default();
    }
    if !tracing::dispatcher::get_default(|subscriber| subscriber.is::<NoSubscriber>()) {
        if ["TRACES", "METRICS"].into_iter().any(|signal| settings::destination(signal).is_some()) {
            warn(
                "no telemetry is sent, as this program has its own tracing subscriber. Its author \
                 can add the layer of helve::telemetry::Telemetry to it.",
            );
        }
        return Telemetry::default();
    }
    let telemetry = Telemetry::start(name, version, true);
    if telemetry.traces.is_some() {
        // One that was set meanwhile stays.
        let _ = set_global_default(tracing_subscriber::registry().with(telemetry.layer()));
    }
    telemetry
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        let traces = self.traces.take().map(|it| Box::new(move || it.shutdown()) as Flush);
        let metrics = self.metrics.take().map(|it| Box::new(move || it.shutdown()) as Flush);
        let (deadline, (done, ended)) = (self.deadline(Instant::now()), mpsc::channel());
        // Each has a thread, which is left behind if it is late: the SDK would wait for seconds.
        let started = traces.into_iter().chain(metrics).filter_map(|flush| {
            let done = done.clone();
            std::thread::Builder::new().spawn(move || drop(done.send(flush()))).ok()
        });
        for _ in 0..started.count() {
            match ended.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(Ok(())) => {}
                Ok(Err(_)) | Err(_) => {
                    warn("the collector did not take the last of the telemetry.")
                }
            }
        }
    }
}

fn resource(service: &str, version: Option<&str>) -> Resource {
    let given = Resource::builder().build();
    let name = given.get(&Key::new("service.name"));
    let mut resource = Resource::builder();
    if name.is_none_or(|name| name.as_str().starts_with("unknown_service")) {
        resource = resource.with_service_name(service.to_owned());
    }
    let version = version.filter(|_| given.get(&Key::new("service.version")).is_none());
    resource
        .with_attributes(version.map(|it| KeyValue::new("service.version", it.to_owned())))
        .build()
}

fn client(to: &Destination) -> Result<reqwest::blocking::Client, String> {
    let builder = reqwest::blocking::ClientBuilder::from(helve_io::fetch::builder(&to.url)?);
    builder.timeout(to.timeout).build().map_err(|error| helve_io::fetch::cause(&error))
}

/// The SDK's own words would show the address, which may hold a key.
fn refused<E>(_: E) -> String {
    "the exporter refused its endpoint or its settings.".to_owned()
}

fn tracer(to: &Destination, resource: &Resource) -> Result<SdkTracerProvider, String> {
    settings::check_sampler();
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http();
    let exporter = exporter.with_http_client(client(to)?).with_endpoint(to.url.as_str());
    let exporter = exporter.with_timeout(to.timeout).build().map_err(refused)?;
    let size = |name, default| settings::number(name, default, MAX_QUEUE) as usize;
    let batches = BatchConfigBuilder::default()
        .with_max_queue_size(size("OTEL_BSP_MAX_QUEUE_SIZE", 2_048))
        .with_max_export_batch_size(size("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 512))
        .with_scheduled_delay(settings::millis("OTEL_BSP_SCHEDULE_DELAY", 5_000));
    let processor = BatchSpanProcessor::builder(Reported(exporter));
    let processor = processor.with_batch_config(batches.build()).build();
    let provider = SdkTracerProvider::builder().with_span_processor(processor);
    Ok(provider.with_resource(resource.clone()).build())
}

fn meter(to: &Destination, resource: &Resource) -> Result<SdkMeterProvider, String> {
    let exporter = MetricExporter::builder().with_http();
    let exporter = exporter.with_http_client(client(to)?).with_endpoint(to.url.as_str());
    let exporter = exporter.with_timeout(to.timeout).build().map_err(refused)?;
    let interval = settings::millis("OTEL_METRIC_EXPORT_INTERVAL", 60_000);
    let reader = PeriodicReader::builder(exporter).with_interval(interval).build();
    Ok(SdkMeterProvider::builder().with_reader(reader).with_resource(resource.clone()).build())
}

/// Says why spans are lost, which the SDK tells nobody.
#[derive(Debug)]
struct Reported(opentelemetry_otlp::SpanExporter);

impl SpanExporter for Reported {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let sent = self.0.export(batch).await;
        sent.inspect_err(|error| {
            warn(&format!("spans could not be sent to the collector: {error}"))
        })
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.0.set_resource(resource);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_collector_that_is_silent_while_the_servers_stop_gets_no_more_time() {
        let (telemetry, began) = (Telemetry::default(), Instant::now());
        let (_, untaken) = telemetry.exit.get_or_init(|| (began, Arc::new(AtomicUsize::new(1))));
        let stopped = began + FLUSH;
        assert_eq!(telemetry.deadline(stopped), stopped);
        untaken.store(0, SeqCst);
        assert_eq!(telemetry.deadline(stopped), stopped + FLUSH);
    }
}
