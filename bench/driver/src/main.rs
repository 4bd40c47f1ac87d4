//! A load driver for MCP servers, on Linux. It checks every reply, and prints one JSON line.
//!
//! `driver http ERA SECONDS PHASES COMMAND...` appends a free loopback port to the command, warms
//! the server up, and then measures each phase.
//!
//! `driver pipes|sockets ERA SECONDS WARM_UP LOADS COMMAND...` times the start, reads the idle
//! memory, and then measures each of the loads, such as `echo:64,route:1`: a tool, and how many
//! calls of it are kept in flight.
//!
//! An era is `legacy` or `modern`.

mod http;
mod message;
mod server;
mod stdio;

use std::time::Duration;

use message::Era;
use stdio::Channel;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const USAGE: &str = "usage: driver http legacy|modern SECONDS PHASES COMMAND...
       driver pipes|sockets legacy|modern SECONDS WARM_UP TOOL:IN_FLIGHT,... COMMAND...";

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [transport, era, span, rest @ ..] = &args[..] else { return Err(USAGE.into()) };
    let era = match era.as_str() {
        "legacy" => Era::Legacy,
        "modern" => Era::Modern,
        _ => return Err(USAGE.into()),
    };
    let span = seconds(span)?;
    match (transport.as_str(), rest) {
        ("http", [phases, command @ ..]) => http::measure(era, span, phases.parse()?, command),
        (name @ ("pipes" | "sockets"), [warm_up, loads, command @ ..]) => {
            let channel = if name == "pipes" { Channel::Pipe } else { Channel::Socket };
            stdio::measure(channel, era, span, seconds(warm_up)?, loads, command)
        }
        _ => Err(USAGE.into()),
    }
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}
