//! The floor: one thread that parses each line and answers it. It validates nothing and cannot be
//! cancelled, so it is no real server. It shows what the transport, JSON and the driver cost.

use std::io::{self, BufRead, BufReader, Write};

use serde_json::{Value, json};

fn main() -> io::Result<()> {
    let mut input = BufReader::with_capacity(1 << 16, io::stdin());
    let (mut line, mut output) = (String::new(), Vec::new());
    while input.read_line(&mut line)? > 0 {
        let request: Value = serde_json::from_str(&line)?;
        if let Some(id) = request.get("id") {
            writeln!(output, r#"{{"jsonrpc":"2.0","id":{id},"result":{}}}"#, result(&request))?;
        }
        if input.buffer().is_empty() {
            io::stdout().write_all(&output)?;
            output.clear();
        }
        line.clear();
    }
    Ok(())
}

fn result(request: &Value) -> Value {
    let (name, arguments) = (&request["params"]["name"], &request["params"]["arguments"]);
    match request["method"].as_str() {
        Some("initialize") => json!({
            "protocolVersion": "2025-11-25",
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "floor", "version": "0" },
        }),
        Some("tools/list") => {
            json!({ "tools": [{ "name": "echo", "inputSchema": { "type": "object" } }] })
        }
        _ if name == "route" => {
            json!({ "content": [{ "type": "text", "text": route(arguments) }] })
        }
        _ => json!({ "content": [{ "type": "text", "text": arguments["text"] }] }),
    }
}

fn route(arguments: &Value) -> String {
    let stops = arguments["stops"].as_array().into_iter().flatten();
    let pickups = stops.clone().filter(|stop| stop["stop"] == "pickup").count();
    let minutes: u64 = stops.filter_map(|stop| stop["minutes"].as_u64()).sum();
    let text = |key: &str| arguments[key].as_str().unwrap_or_default();
    format!("{}: {pickups} pickups, {minutes} min {}", text("load_id"), text("note"))
}
