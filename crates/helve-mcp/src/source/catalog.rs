//! What each server last listed, and the one toolset that is made of it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use helve_core::text::quote;
use helve_core::{Limits, Tool, Toolset, ToolsetHandle};

use super::{Link, Status, names, relay};
use crate::client::{Client, Definition, Listing};
use crate::protocol::import;

pub(super) struct Catalog {
    handle: ToolsetHandle,
    /// No tools, and the limits.
    base: Toolset,
    /// What is wrong with the limits that the environment sets.
    mistake: Option<String>,
    state: Mutex<State>,
}

struct State {
    servers: Vec<Server>,
    /// Names are given once every server has had its turn, so who answered first does not matter.
    is_open: bool,
    verifies: bool,
}

struct Server {
    link: Arc<Link>,
    offers: Vec<Offer>,
    instructions: Option<String>,
    /// What was odd about the last listing.
    warnings: Vec<String>,
    name: Option<String>,
    protocol_version: Option<String>,
}

/// A listed tool. It keeps its name here for as long as it stays listed.
struct Offer {
    definition: Definition,
    name: Option<String>,
    /// Kept while the definition stays the same, and with it the compiled schemas.
    tool: Option<Result<Tool, String>>,
}

impl Catalog {
    pub(super) fn new(links: &[Arc<Link>]) -> Self {
        let base = Toolset::builder("remote").build();
        let mistake = base.as_ref().err().map(ToString::to_string);
        let base = base.unwrap_or_default();
        let servers = links.iter().map(|link| Server {
            link: link.clone(),
            offers: Vec::new(),
            instructions: None,
            warnings: Vec::new(),
            name: None,
            protocol_version: None,
        });
        let state = State { servers: servers.collect(), is_open: false, verifies: false };
        Self { handle: base.clone().into(), base, mistake, state: Mutex::new(state) }
    }

    pub(super) fn handle(&self) -> &ToolsetHandle {
        &self.handle
    }

    pub(super) fn limits(&self) -> &Limits {
        self.base.limits()
    }

    /// Takes a server's new listing in place of its last.
    pub(super) fn record(&self, index: usize, client: &Client, listing: Listing) {
        let mut state = self.lock();
        let server = &mut state.servers[index];
        server.name = client.server_name().map(str::to_owned);
        server.protocol_version = Some(client.protocol_version().to_owned());
        server.warnings = listing.warnings().to_vec();
        let mut definitions = listing.into_tools();
        definitions.retain(|definition| server.link.remote.keeps(definition.name()));
        let listed = server.offers.iter().map(|offer| offer.definition.as_json());
        if listed.eq(definitions.iter().map(Definition::as_json))
            && server.instructions.as_deref() == client.instructions()
        {
            return;
        }
        server.instructions = client.instructions().map(str::to_owned);
        let mut before: HashMap<_, _> = (server.offers.drain(..))
            .map(|offer| (offer.definition.name().to_owned(), offer))
            .collect();
        let offers =
            definitions.into_iter().map(|definition| match before.remove(definition.name()) {
                Some(old) if old.definition.as_json() == definition.as_json() => old,
                old => Offer { definition, name: old.and_then(|old| old.name), tool: None },
            });
        server.offers = offers.collect();
        if state.is_open {
            self.publish(&mut state);
        }
    }

    /// Notes that a server's tools may be out of date.
    pub(super) fn record_stale(&self, index: usize, cause: &str) {
        let warning = format!("its tools changed, but could not be listed again: {cause}");
        self.lock().servers[index].warnings = vec![warning];
    }

    pub(super) fn open(&self) {
        let mut state = self.lock();
        state.is_open = true;
        self.publish(&mut state);
    }

    pub(super) fn verify(&self) {
        let mut state = self.lock();
        state.verifies = true;
        if state.drop_uncompilable() {
            self.publish(&mut state);
        }
    }

    pub(super) fn statuses(&self) -> Vec<Status> {
        let status = |server: &Server| Status {
            name: server.link.remote.name.clone(),
            server_name: server.name.clone(),
            protocol_version: server.protocol_version.clone(),
            tools: server.tools().count(),
            error: server.link.trouble(),
        };
        self.lock().servers.iter().map(status).collect()
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let state = self.lock();
        self.mistake
            .iter()
            .cloned()
            .chain(state.servers.iter().flat_map(Server::warnings))
            .collect()
    }

    fn publish(&self, state: &mut State) {
        state.give_names();
        state.servers.iter_mut().for_each(Server::make_tools);
        if state.verifies {
            state.drop_uncompilable();
        }
        let toolset = state.servers.iter().fold(self.base.to_builder(), |toolset, server| {
            toolset.tools(server.tools().cloned()).instructions(server.instructions())
        });
        match toolset.build() {
            Ok(toolset) => self.handle.replace(toolset),
            // Names and schemas were checked one by one, so this would be a bug of ours.
            Err(error) => tracing::error!(%error, "the remote tools were not replaced"),
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Names the new tools: first all that can do without a suffix, so that none loses its name to
    /// one that was made up.
    fn give_names(&mut self) {
        let links: Vec<_> = self.servers.iter().map(|server| server.link.clone()).collect();
        let remotes: Vec<_> = links.iter().map(|link| &link.remote).collect();
        let offers = self.servers.iter().flat_map(|server| &server.offers);
        let mut taken: HashSet<String> = offers.filter_map(|offer| offer.name.clone()).collect();
        for may_suffix in [false, true] {
            for (index, server) in self.servers.iter_mut().enumerate() {
                for offer in server.offers.iter_mut().filter(|offer| offer.name.is_none()) {
                    let own = offer.definition.name();
                    offer.name = if may_suffix {
                        Some(names::suffixed(remotes[index], own, &taken))
                    } else {
                        names::plain(&remotes, index, own).filter(|name| !taken.contains(name))
                    };
                    taken.extend(offer.name.clone());
                }
            }
        }
    }

    /// Returns whether there was any such tool.
    fn drop_uncompilable(&mut self) -> bool {
        let mut any = false;
        for offer in self.servers.iter_mut().flat_map(|server| &mut server.offers) {
            if let Some(Ok(tool)) = &offer.tool
                && let Some(mistake) = tool.verify().into_iter().next()
            {
                (offer.tool, any) = (Some(Err(mistake)), true);
            }
        }
        any
    }
}

impl Server {
    fn make_tools(&mut self) {
        for Offer { definition, name, tool } in &mut self.offers {
            let (Some(name), None) = (name, &tool) else { continue };
            let made = import::tool(definition.as_json(), name, self.link.remote.trust_hints);
            *tool = Some(made.map(|made| relay::tool(made, self.link.clone(), definition.clone())));
        }
    }

    fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.offers.iter().filter_map(|offer| offer.tool.as_ref()?.as_ref().ok())
    }

    /// The server wrote them with its own names in mind, so a prefix is explained.
    fn instructions(&self) -> String {
        match (self.instructions.as_deref().unwrap_or_default(), &self.link.remote.prefix) {
            (text, Some(prefix)) if !text.trim().is_empty() => {
                format!("On the tools whose names start with {prefix}:\n{text}")
            }
            (text, _) => text.to_owned(),
        }
    }

    fn warnings(&self) -> impl Iterator<Item = String> {
        let server = quote(&self.link.remote.name);
        let down =
            self.link.failure().map(|cause| format!("the server {server} is unavailable: {cause}"));
        let left_out = self.offers.iter().filter_map(|offer| {
            let cause = offer.tool.as_ref()?.as_ref().err()?.trim_end_matches('.');
            Some(format!("the tool {} is left out; {cause}.", quote(offer.definition.name())))
        });
        let others = self.warnings.iter().cloned().chain(left_out);
        down.into_iter().chain(others.map(move |text| format!("the server {server}: {text}")))
    }
}
