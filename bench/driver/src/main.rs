//! A load driver for MCP servers, on Linux. It prints one JSON line.
//!
//! `driver http legacy|modern SECONDS PHASES COMMAND...` appends a free loopback port to the
//! command, warms the server up, and then measures each phase. Every reply is checked.

mod http;
mod message;
mod server;

use std::time::Duration;

use message::Era;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const USAGE: &str = "usage: driver http legacy|modern SECONDS PHASES COMMAND...";

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [transport, era, seconds, phases, command @ ..] = &args[..] else {
        return Err(USAGE.into());
    };
    let era = match era.as_str() {
        "legacy" => Era::Legacy,
        "modern" => Era::Modern,
        _ => return Err(USAGE.into()),
    };
    let span = Duration::try_from_secs_f64(seconds.parse()?)?;
    match transport.as_str() {
        "http" => http::measure(era, span, phases.parse()?, command),
        _ => Err(USAGE.into()),
    }
}
