//! Write an agent tool once; every host gets it, and the same mistake gets the same answer on all.
//!
//! A [`Tool`] is a function with a name, a schema and an [`Effect`]; [`#[tool]`](tool) makes one.
//! Tools meet in a [`Toolset`], where every [`Call`] crosses one pipeline (repair, validation,
//! limits, the handler) and comes back as an [`Outcome`]. A host only translates.
//!
//! ```
//! use helve::prelude::*;
//!
//! /// Repeat a word.
//! #[tool(effect = read)]
//! fn repeat(word: String, #[arg(range(min = 1, max = 10))] times: usize) -> String {
//!     vec![word; times].join(" ")
//! }
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), helve::BuildError> {
//! let tools = Toolset::builder("words").tool(repeat_tool()).build()?;
//!
//! let outcome = tools.call(Call::new("repeat", json!({"word": "ho", "times": 3}))).await;
//! assert_eq!(outcome.text(), "ho ho ho");
//!
//! let outcome = tools.call(Call::new("repeat", json!({"word": "ho", "tiems": 3}))).await;
//! assert!(outcome.text().contains(r#"Did you mean "times"?"#));
//! # Ok(())
//! # }
//! ```
//!
//! Hand the toolset to `helve::main` instead, and the program is a command line and an MCP server.
//!
//! | Feature | Default | Gives |
//! |---|---|---|
//! | `cli` | yes | `helve::main` and `helve::cli`, the command line; `helve::clap`, for its options |
//! | `mcp` | with `cli` | `helve::mcp`, the MCP server |
//! | `http` | yes | `helve::http`, MCP and plain JSON over HTTP; `serve --http` |
//! | `providers` | yes | `helve::providers`, the model APIs; `export`, `answer` and `lint` |
//! | `tool-host` | yes | `helve::tool_host`, the Zero-AR Tool Host; `serve --tool-host` and `export zero-ar` |
//! | `install` | yes | `install HOST`, which registers the program with an agent host |
//! | `commands` | no | `helve::sources::command`, programs as tools |
//! | `terminal` | no | Colours, and help that is wrapped to the terminal |
//! | `embeddings` | no | `helve::embeddings` and `--embeddings-url`, for search by meaning |
//! | `images` | no | Scaling down an image that is too large for a model API |
//! | `inspector` | no | `self inspect` and `serve --inspect`, a page on which to try tools and follow their calls |
//! | `mcp-client` | no | `helve::mcp::client`, the MCP client and remote servers as toolsets |
//! | `oauth-server` | no | Checking OAuth access tokens on HTTP |
//! | `openapi` | no | `helve::sources::openapi`, the operations of an HTTP API as tools |
//! | `pack` | no | `self pack`, the program as packages for npm, PyPI, MCPB and the MCP registry |
//! | `redis` | no | `helve::stores::Redis` and `--store`, for limits and jobs that replicas share |
//! | `rmcp-3` | no | `helve::mcp::rmcp3`, bridges to and from servers written on rmcp 3 |
//! | `telemetry` | no | `helve::telemetry`, OpenTelemetry spans and durations over OTLP |
//! | `workspace` | no | `helve::workspace`, coding tools confined to a directory |

#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "code")]
pub mod code;
#[cfg(feature = "embeddings")]
pub mod embeddings;
mod hosts;
#[cfg(feature = "install")]
mod install;
#[cfg(doctest)]
mod manual;
#[cfg(feature = "pack")]
mod pack;
pub mod sources;
#[cfg(feature = "redis")]
pub mod stores;
#[cfg(feature = "telemetry")]
pub mod telemetry;

#[cfg(feature = "cli")]
#[doc(no_inline)]
pub use clap;
#[cfg(feature = "cli")]
pub use cli::{Program, main};
pub use helve_core::*;
pub use helve_macros::{data, error_codes, tool, tools};
#[cfg(feature = "mcp")]
pub use helve_macros::{prompt, resource};
#[cfg(feature = "mcp")]
pub use helve_mcp as mcp;
#[cfg(feature = "workspace")]
pub use helve_workspace as workspace;
#[cfg(feature = "http")]
pub use hosts::http;
#[cfg(feature = "providers")]
pub use hosts::providers;
#[cfg(feature = "tool-host")]
pub use hosts::tool_host;

/// What most files that define tools need: `use helve::prelude::*;`.
pub mod prelude {
    pub use helve_core::{
        Call, Content, Context, Effect, Json, Outcome, State, Tool, ToolError, ToolResult, Toolset,
        json,
    };
    pub use helve_macros::{data, error_codes, tool, tools};
    #[cfg(feature = "mcp")]
    pub use helve_macros::{prompt, resource};
}
