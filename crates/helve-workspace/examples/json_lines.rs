//! A transport of one's own: reads `{"name": …, "args": {…}}` lines and prints their outcomes.
//!
//! ```sh
//! echo '{"name": "glob", "args": {"pattern": "*.md"}}' |
//!     cargo run -p helve-workspace --example json_lines -- --workspace . --read-only
//! ```

use std::io::Write;

use helve_core::{Call, Value, json};
use helve_workspace::WorkspaceBuilder;

#[derive(serde::Deserialize)]
struct Request {
    name: String,
    args: Option<Value>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let settings = WorkspaceBuilder::default().env(std::env::vars_os());
    let tools = settings.args(std::env::args_os().skip(1)).build()?.toolset();
    for line in std::io::stdin().lines() {
        let Request { name, args } = serde_json::from_str(&line?)?;
        let outcome = tools.call(Call::new(name, args.unwrap_or(json!({})))).await;
        writeln!(std::io::stdout(), "{}", serde_json::to_string(&outcome)?)?;
    }
    Ok(())
}
