//! The `OTEL_*` variables. The SDK passes over a bad value in silence, so each is checked here.

use std::io::Write;
use std::time::Duration;

use helve_core::text::{quote, sanitize_line};
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};

const DEFAULT_ENDPOINT: &str = "http://localhost:4318";
const SAMPLERS: [&str; 3] = ["always_on", "always_off", "traceidratio"];
const DAY_MS: u64 = 86_400_000;

/// Where one signal goes.
pub(super) struct Destination {
    pub(super) url: Url,
    pub(super) timeout: Duration,
}

/// Says something on standard error, once.
pub(super) fn warn(message: &str) {
    static SAID: std::sync::Mutex<Vec<String>> = std::sync::Mutex::new(Vec::new());
    let Ok(mut said) = SAID.lock() else { return };
    if !said.iter().any(|earlier| earlier == message) {
        said.push(message.to_owned());
        drop(said);
        // There is nowhere left to report a failure to write here.
        let _ = writeln!(std::io::stderr(), "warning: {}", sanitize_line(message));
    }
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    Some(value).filter(|value| !value.is_empty())
}

/// The name and the value of the exporter's setting: the signal's own, or else the general one.
fn setting(signal: &str, key: &str) -> Option<(String, String)> {
    let names = [format!("OTEL_EXPORTER_OTLP_{signal}_{key}"), format!("OTEL_EXPORTER_OTLP_{key}")];
    names.into_iter().find_map(|name| variable(&name).map(|value| (name, value)))
}

/// A whole number from 1 to `most`.
pub(super) fn number(name: &str, default: u64, most: u64) -> u64 {
    let Some(value) = variable(name) else { return default };
    value.parse().ok().filter(|number| (1..=most).contains(number)).unwrap_or_else(|| {
        warn(&format!("{name} must be a whole number from 1 to {most}, so {default} is used."));
        default
    })
}

pub(super) fn millis(name: &str, default: u64) -> Duration {
    Duration::from_millis(number(name, default, DAY_MS))
}

/// Where `TRACES` or `METRICS` go, if anywhere.
pub(super) fn destination(signal: &str) -> Option<Destination> {
    match variable("OTEL_SDK_DISABLED").map(|value| value.to_ascii_lowercase()).as_deref() {
        Some("true") => return None,
        None | Some("false") => {}
        Some(_) => warn("OTEL_SDK_DISABLED must be true or false, so it counts as false."),
    }
    let url = url(signal).inspect_err(|fault| warn(&format!("{fault} Nothing is sent there.")));
    let url = url.ok()??;
    check_exporter(signal);
    let timeout = setting(signal, "TIMEOUT").map(|(name, _)| name);
    Some(Destination {
        url,
        timeout: millis(timeout.as_deref().unwrap_or("OTEL_EXPORTER_OTLP_TIMEOUT"), 10_000),
    })
}

fn url(signal: &str) -> Result<Option<Url>, String> {
    let chooser = format!("OTEL_{signal}_EXPORTER");
    let chosen = variable(&chooser).map(|value| value.to_ascii_lowercase());
    let endpoint = setting(signal, "ENDPOINT");
    match chosen.as_deref() {
        Some("none") => return Ok(None),
        None if endpoint.is_none() => return Ok(None),
        Some(list) if !list.split(',').any(|exporter| exporter.trim() == "otlp") => {
            return Err(format!("{chooser} is {}, but only otlp is supported.", quote(list)));
        }
        _ => {}
    }
    if let Some((name, protocol)) = setting(signal, "PROTOCOL")
        && !protocol.eq_ignore_ascii_case("http/protobuf")
    {
        return Err(format!(
            "{name} is {}, but only http/protobuf is supported, which is usually on port 4318.",
            quote(&protocol)
        ));
    }
    let (name, address) = endpoint.unwrap_or_else(|| (String::new(), DEFAULT_ENDPOINT.into()));
    // The address is not shown, as it may hold a key.
    let url = Url::parse(&address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| format!("{name} must be an http:// or https:// URL."))?;
    if !name.contains(signal) {
        let base = url.path().trim_end_matches('/');
        url.set_path(&format!("{base}/v1/{}", signal.to_ascii_lowercase()));
    }
    Ok(Some(url))
}

fn check_exporter(signal: &str) {
    let is_header = |pair: &str| {
        pair.split_once('=').is_some_and(|(name, value)| {
            HeaderName::try_from(name.trim()).is_ok() && HeaderValue::try_from(value).is_ok()
        })
    };
    if let Some((name, headers)) = setting(signal, "HEADERS")
        && !headers.split_terminator(',').all(is_header)
    {
        warn(&format!("{name} must be NAME=VALUE pairs between commas. Others are left out."));
    }
    if let Some((name, _)) = setting(signal, "COMPRESSION").filter(|(_, value)| value != "none") {
        warn(&format!("{name} is not supported, so nothing is compressed."));
    }
    if let Some((name, _)) = setting(signal, "CERTIFICATE") {
        warn(&format!("{name} is not read. Name the authority's file in HELVE_CA_FILE."));
    }
    if let Some((name, _)) = setting(signal, "CLIENT_CERTIFICATE") {
        warn(&format!("{name} is not supported, so the collector is shown no certificate."));
    }
}

/// The SDK reads the sampler, and falls back as these messages say.
pub(super) fn check_sampler() {
    let Some(sampler) = variable("OTEL_TRACES_SAMPLER") else { return };
    let ratio = variable("OTEL_TRACES_SAMPLER_ARG").map(|ratio| ratio.parse::<f64>());
    if !SAMPLERS.contains(&sampler.strip_prefix("parentbased_").unwrap_or(&sampler)) {
        let sampler = quote(&sampler);
        warn(&format!(
            "OTEL_TRACES_SAMPLER cannot be {sampler}, so parentbased_always_on is used."
        ));
    } else if sampler.ends_with("ratio")
        && ratio.is_some_and(|ratio| !ratio.is_ok_and(|ratio| (0.0..=1.0).contains(&ratio)))
    {
        warn("OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1.");
    }
}
