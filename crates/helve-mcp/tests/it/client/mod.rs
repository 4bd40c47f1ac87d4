//! The client, against scripted servers and a real rmcp one.

mod calls;
mod handshake;
mod http;
mod http_quirks;
mod listing;
mod mock;
#[cfg(unix)]
mod processes;
#[cfg(unix)]
mod puppet;
#[cfg(unix)]
mod requests;
mod sse;
#[cfg(unix)]
mod stdio;
