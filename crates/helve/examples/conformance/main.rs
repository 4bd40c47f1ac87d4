//! The server that the official MCP conformance suite tests. The suite fixes the names in it.
//!
//! ```sh
//! cargo run --example conformance -- serve --http 3000
//! npx @modelcontextprotocol/conformance@0.2.0-alpha.12 server \
//!     --url http://127.0.0.1:3000/mcp --requirements 2026-07-28
//! ```

mod asking;
mod offers;
mod tasks;
mod tools;

use helve::prelude::*;
use helve::{Program, ToolsetHandle};

/// One red pixel.
const PNG: &[u8] =
    b"\x89PNG\x0d\x0a\x1a\x0a\0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\0\0\0\x0c\
    IDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\0\0\0\0IEND\xaeB\x60\x82";

fn main() -> std::process::ExitCode {
    let program = Program::new("conformance", |(), _| async {
        let handle = ToolsetHandle::new(Toolset::default());
        let toolset = Toolset::builder("conformance").version(env!("CARGO_PKG_VERSION"));
        let toolset = toolset.tools(tools::all()).tools(asking::all()).tools(tasks::all());
        handle.replace(toolset.state(handle.clone()).build()?);
        Ok(handle)
    });
    helve::main(program.mcp(|server| offers::add(server).require_tasks("failing_job")))
}
