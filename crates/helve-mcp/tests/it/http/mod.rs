//! `/mcp` over loopback.

mod calls;
mod headers;
mod own_client;
mod served;
mod sessions;
