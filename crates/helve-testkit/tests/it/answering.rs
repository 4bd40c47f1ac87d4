//! A model's tool calls in, and its provider's results out.

mod batches;
mod calls;
mod command;
mod results;
pub(crate) mod wire;

use helve::Toolset;
use helve::providers::Provider;

fn provider(target: &str, toolset: &Toolset) -> Provider {
    Provider::new(target.parse().unwrap(), toolset)
}

fn garden(target: &str) -> Provider {
    provider(target, &crate::parity::tools::toolset().build().unwrap())
}
