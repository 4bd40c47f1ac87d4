//! Tools over HTTP: MCP at `/mcp`, plain JSON, and an OpenAPI document.
//!
//! An [`Http`] makes the routes for a toolset, behind a [`Guard`]. Either let it
//! [serve](Http::serve) them within its [`HttpLimits`], or mount its [router](Http::router) in an
//! application of your own.
//!
//! ```no_run
//! use helve::http::{Http, axum};
//! use helve::prelude::*;
//!
//! /// Say hello.
//! #[tool(effect = read)]
//! fn greet(name: String) -> String {
//!     format!("Hello, {name}.")
//! }
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let tools = Toolset::builder("greeter").tool(greet_tool()).build()?;
//! let app = axum::Router::new().nest("/agent", Http::new(tools).router());
//! axum::serve(tokio::net::TcpListener::bind("127.0.0.1:8080").await?, app).await?;
//! # Ok(())
//! # }
//! ```

mod auth;
mod guard;
mod host;
mod limits;
mod openapi;
pub(super) mod plain;
pub(super) mod serve;

#[cfg(feature = "oauth-server")]
pub use auth::ResourceServer;
#[doc(no_inline)]
pub use axum;
pub use guard::{Guard, GuardError};
pub use host::Http;
pub use limits::HttpLimits;
