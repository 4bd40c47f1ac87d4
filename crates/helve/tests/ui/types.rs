use helve::prelude::*;

struct Plain;

/// Takes a type that has no schema.
#[tool(effect = read)]
fn argument(_value: Plain) {}

/// Flattens one.
#[tool(effect = read)]
fn flattened(#[arg(flatten)] _value: Plain) {}

/// Returns a type that is no result.
#[tool(effect = read)]
fn result() -> Plain {
    Plain
}

/// Returns one later, with state.
#[tool(effect = read)]
async fn later(_state: State<u8>) -> ToolResult<Plain> {
    Ok(Plain)
}

/// Has a default of another type.
#[tool(effect = read)]
fn default(#[arg(default = true)] _limit: u8) {}

fn main() {}
