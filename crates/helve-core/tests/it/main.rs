//! The core, through its public API.

#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod arguments;
mod definitions;
mod fixtures;
mod properties;
mod results;
mod running;
mod schemas;
mod text;
mod toolsets;
