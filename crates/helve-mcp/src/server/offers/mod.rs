//! What a server offers besides tools: resources, prompts, and completion for their arguments.
//!
//! An author's handler is kept as a `read` tool that no listing shows, and runs as an `errand` through the pipeline.
//! That is where it gets its checked arguments, its deadline, and its way to ask the client.

mod completion;
mod errand;
mod incoming;
mod message;
mod offer;
mod prompt;
mod resources;

use std::collections::HashSet;
use std::io;

use helve_core::text::quote;
use helve_core::{Caller, Toolset};

pub use self::completion::Partial;
pub(super) use self::incoming::{handles, start};
pub use self::message::{IntoMessages, Message};
use self::offer::Offer;
pub use self::prompt::Prompt;
#[cfg(feature = "http")]
pub(crate) use self::resources::MOST_URIS;
pub use self::resources::{IntoContents, Resource, ResourceTemplate, ResourceUpdates};
pub(crate) use self::resources::{Mounted, Subscriptions, Watcher};
#[cfg(feature = "rmcp-3")]
pub(crate) use self::resources::{NOT_FOUND, Upstream};
use crate::protocol::ServerCapabilities;

/// All that the author added to a server.
#[derive(Debug, Clone, Default)]
pub(super) struct Offers {
    pub(super) resources: Vec<Resource>,
    pub(super) templates: Vec<ResourceTemplate>,
    pub(super) prompts: Vec<Prompt>,
    pub(super) updates: Option<ResourceUpdates>,
}

impl Offers {
    /// Fails with every mistake in the definitions.
    pub(super) fn check(&self) -> io::Result<()> {
        let resources = self.resources.iter().map(|it| ("resource", &it.offer, it.mistakes()));
        let templates = self.templates.iter().map(|it| ("template", &it.offer, it.mistakes()));
        let prompts = self.prompts.iter().map(|it| ("prompt", &it.offer, Vec::new()));
        let (mut seen, mut lines) = (HashSet::new(), String::new());
        for (kind, offer, mut mistakes) in resources.chain(templates).chain(prompts) {
            mistakes.extend(offer.mistakes());
            if !seen.insert((kind, offer.key())) {
                mistakes.push("it was added twice".to_owned());
            }
            for mistake in mistakes {
                let (key, mistake) = (quote(offer.key()), mistake.trim_end_matches('.'));
                lines.push_str(&format!("\n- {kind} {key}: {mistake}."));
            }
        }
        if lines.is_empty() {
            return Ok(());
        }
        let message = format!("the server's resources and prompts have mistakes.{lines}");
        Err(io::Error::new(io::ErrorKind::InvalidInput, message))
    }

    /// The capabilities for which there is something to offer, here or in a mounted server.
    pub(super) fn capabilities(
        &self,
        toolset: &Toolset,
        caller: Option<&Caller>,
    ) -> ServerCapabilities {
        let mounts = Mounted::allowed(toolset, caller);
        let has_own = !(self.resources.is_empty() && self.templates.is_empty());
        let has_updates = has_own && self.updates.is_some();
        let templates = self.templates.iter().map(|template| &template.offer);
        let mut offers = templates.chain(self.prompts.iter().map(|prompt| &prompt.offer));
        ServerCapabilities {
            tools_change: true,
            resources: has_own || !mounts.is_empty(),
            resources_change: has_updates || !mounts.is_empty(),
            subscribe: has_updates || mounts.iter().any(Mounted::subscribes),
            prompts: !self.prompts.is_empty(),
            completions: offers.any(Offer::completes) || mounts.iter().any(Mounted::completes),
        }
    }
}
