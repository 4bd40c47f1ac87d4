//! `/mcp` over loopback.

mod calls;
mod headers;
mod kiln;
mod own_client;
mod remote_jobs;
mod served;
mod sessions;
mod tasks;
