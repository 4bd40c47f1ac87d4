//! Tools that probe a server's behaviour: validation, panics, large results, slow calls and stray prints.
//! The tests and the benchmarks run it; try `cargo run --example probe -- list`.
//!
//! `PROBE_TOOLS=N` adds two tools that spin, and then copies of `route` until there are N in all.

use std::io::Write;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use helve::prelude::*;

/// Echo text
#[tool(effect = read)]
async fn echo(text: String) -> String {
    text
}

/// Echo text from a sync handler
#[tool(effect = read)]
fn echo_sync(text: String) -> String {
    text
}

#[data]
enum Separator {
    #[serde(rename = "-")]
    Dash,
    #[serde(rename = "_")]
    Underscore,
}

/// Make a slug
#[tool(effect = read)]
async fn text_slug(
    #[arg(length(min = 1, max = 200))] text: String,
    separator: Option<Separator>,
) -> String {
    let separator = match separator {
        Some(Separator::Underscore) => "_",
        Some(Separator::Dash) | None => "-",
    };
    text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(separator)
}

#[data]
#[serde(rename_all = "lowercase")]
enum Kind {
    Pickup,
    Delivery,
}

#[data]
struct Stop {
    stop: Kind,
    #[arg(range(min = 0, max = 1440))]
    minutes: u32,
}

/// Plan a route
#[tool(effect = read)]
async fn route(load_id: String, stops: Vec<Stop>, note: Option<String>) -> String {
    let minutes: u64 = stops.iter().map(|stop| u64::from(stop.minutes)).sum();
    let pickups = stops.iter().filter(|stop| matches!(stop.stop, Kind::Pickup)).count();
    format!("{load_id}: {pickups} pickups, {minutes} min {}", note.unwrap_or_default())
}

/// Always fails
#[tool(effect = read)]
async fn boom() -> String {
    panic!("boom: internal detail")
}

/// Return n chars
#[tool(effect = read)]
async fn big(n: usize) -> ToolResult<String> {
    // A failed allocation would abort the process, which no pipeline can catch.
    if n > 1 << 28 {
        return Err(ToolError::new("too_big", "n may be at most 268435456."));
    }
    Ok("x".repeat(n))
}

/// Sleep
#[tool(effect = read)]
async fn slow(ms: u64) -> &'static str {
    tokio::time::sleep(Duration::from_millis(ms)).await;
    eprintln!("SLOW_FINISHED");
    "done"
}

/// Prints to stdout
#[tool(effect = read)]
async fn noisy(text: String) -> ToolResult<&'static str> {
    print!("{text}");
    std::io::stdout().flush()?;
    Ok("ok")
}

/// Wait, then compute without yielding
#[tool(effect = read)]
async fn spin(after_ms: u64, ms: u64, ctx: Context) -> &'static str {
    tokio::time::sleep(Duration::from_millis(after_ms)).await;
    compute(ms, &ctx)
}

/// Wait, then compute, in a sync handler
#[tool(effect = read)]
fn spin_sync(after_ms: u64, ms: u64, ctx: Context) -> &'static str {
    std::thread::sleep(Duration::from_millis(after_ms));
    compute(ms, &ctx)
}

fn compute(ms: u64, ctx: &Context) -> &'static str {
    eprintln!("SPINNING");
    let began = Instant::now();
    while began.elapsed() < Duration::from_millis(ms) && !ctx.is_cancelled() {}
    eprintln!("SPIN_ENDED");
    "done"
}

fn main() -> ExitCode {
    let mut tools = vec![
        echo_tool(),
        text_slug_tool(),
        route_tool(),
        boom_tool(),
        big_tool(),
        slow_tool(),
        noisy_tool(),
        echo_sync_tool(),
    ];
    if let Some(count) = std::env::var("PROBE_TOOLS").ok().and_then(|count| count.parse().ok()) {
        tools.extend([spin_tool(), spin_sync_tool()]);
        let copy = |n: usize| route_tool().edit(|tool| tool.name(format!("route_{n}")));
        tools.extend((tools.len()..count).map(copy));
    }
    helve::main(Toolset::builder("probe").version(env!("CARGO_PKG_VERSION")).tools(tools))
}
