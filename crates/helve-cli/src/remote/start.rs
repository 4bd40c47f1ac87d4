//! Starting the servers that a command needs, and no others.

use std::collections::HashSet;
use std::sync::Arc;

use heck::ToKebabCase;
use helve::cli::{Invocation, Need, subcommands};
use helve::mcp::client::Remotes;
use helve::text::quote;
use helve::{ToolResult, Toolset, ToolsetHandle};

use super::{Chosen, RemoteOptions, unavailable};

/// The tools of the chosen servers, after the `local` ones.
pub(crate) async fn toolset(
    options: RemoteOptions,
    local: Option<Toolset>,
    invocation: &Invocation,
) -> ToolResult<ToolsetHandle> {
    let chosen = options.choose_off_thread().await?;
    let need = invocation.need();
    // A server without a prefix could take a local tool's subcommand, but never its name.
    if let Some(local) = &local
        && let Some(word) = word(need)
        && (local.get(word).is_some() || chosen.iter().all(|c| c.prefixed) && has(local, need))
    {
        invocation.mark_partial();
        return Ok(local.clone().into());
    }

    // A name belongs to the longest prefix that it has. A shorter one has it only with a suffix,
    // which a server's tool gets when the longer one is there too.
    let claims: Vec<_> = chosen.iter().filter_map(|c| Some((claim(c, need)?, c))).collect();
    let longest = claims.iter().map(|(length, _)| *length).max();
    let owners: Vec<_> = claims.iter().filter(|c| Some(c.0) == longest).map(|c| c.1).collect();
    if !owners.is_empty() && owners.len() < chosen.len() {
        let started = Started::new(owners.clone(), invocation).await;
        if claims.len() == owners.len() || has(&started.remotes.handle().current(), need) {
            invocation.mark_partial();
            return started.finish(&owners, local, invocation);
        }
        started.remotes.close().await;
    }
    // A name that is nobody's starts them all, so that the error can suggest the right one.
    let mut wanted: Vec<_> = claims.iter().map(|(_, server)| *server).collect();
    if wanted.is_empty() {
        wanted = chosen.iter().collect();
    } else if wanted.len() < chosen.len() {
        invocation.mark_partial();
    }
    Started::new(wanted, invocation).await.finish(&owners, local, invocation)
}

fn word(need: &Need) -> Option<&str> {
    match need {
        Need::Name(word) | Need::Subcommand(word) => Some(word),
        _ => None,
    }
}

/// How much of the needed tool's name is this server's prefix, if it may be this server's.
fn claim(server: &Chosen, need: &Need) -> Option<usize> {
    let (word, prefix) = (word(need)?, server.prefix());
    let kebab = format!("{}-", prefix.to_kebab_case());
    let is_subcommand = matches!(need, Need::Subcommand(_));
    (word.starts_with(&prefix) || is_subcommand && word.starts_with(&kebab)).then_some(prefix.len())
}

fn has(toolset: &Toolset, need: &Need) -> bool {
    let Need::Subcommand(word) = need else {
        return word(need).is_some_and(|name| toolset.get(name).is_some());
    };
    subcommands(toolset).iter().any(|(short, tool)| {
        short == word || tool.name() == word || tool.name().to_kebab_case() == *word
    })
}

/// Servers that were asked to start. They are closed when the program exits.
pub(super) struct Started<'a> {
    chosen: Vec<&'a Chosen>,
    pub(super) remotes: Arc<Remotes>,
}

impl<'a> Started<'a> {
    pub(super) async fn new(chosen: Vec<&'a Chosen>, invocation: &Invocation) -> Self {
        let wanted: Vec<_> = chosen.iter().filter_map(|server| server.remote()).collect();
        let remotes = Arc::new(Remotes::connect(wanted).await);
        let closing = Arc::clone(&remotes);
        invocation.on_exit(async move { closing.close().await });
        if *invocation.need() == Need::All {
            remotes.verify();
        }
        Self { chosen, remotes }
    }

    /// Why `server` has no tools to give, if it has none.
    pub(super) fn cause(&self, server: &Chosen) -> Option<String> {
        server.endpoint.as_ref().err().cloned().or_else(|| {
            let statuses = self.remotes.statuses();
            let status = statuses.iter().find(|status| status.name() == server.name)?;
            status.error().map(str::to_owned)
        })
    }

    /// The causes, if there are `servers` and none of them works.
    fn failure(&self, servers: &[&Chosen]) -> Option<String> {
        let worded = |server: &&Chosen| match (self.cause(server)?, &server.endpoint) {
            (cause, Ok(_)) if server.entry.is_some() => {
                Some(format!("the server {} is unavailable: {cause}", quote(&server.name)))
            }
            (cause, _) => Some(cause),
        };
        let causes: Vec<_> = servers.iter().map(worded).collect::<Option<_>>()?;
        (!causes.is_empty()).then(|| causes.join("\n"))
    }

    fn finish(
        self,
        owners: &[&Chosen],
        local: Option<Toolset>,
        invocation: &Invocation,
    ) -> ToolResult<ToolsetHandle> {
        let handle = self.remotes.handle();
        // A server that the file disables has failed only someone who asked for it by name.
        let expected = |server: &&Chosen| !(server.is_disabled() && server.prefixed);
        let expected: Vec<_> = self.chosen.iter().copied().filter(expected).collect();
        let failure = (self.failure(owners).filter(|_| !has(&handle.current(), invocation.need())))
            .or_else(|| self.failure(&expected).filter(|_| local.is_none()));
        for server in &expected {
            server.warnings().iter().for_each(|warning| invocation.warn(warning));
        }
        if let Some(failure) = failure {
            return Err(unavailable(failure));
        }
        for cause in expected.iter().filter_map(|server| server.endpoint.as_ref().err()) {
            invocation.warn(cause);
        }
        if invocation.is_read_only() && expected.iter().any(|server| !server.trust_hints) {
            invocation.warn(
                "--read-only or READ_ONLY hides every remote tool, unless --trust-hints is given.",
            );
        }
        keep_warning(self.remotes, invocation.clone());
        let none = || Toolset::builder("helve").version(env!("CARGO_PKG_VERSION")).build();
        let (local, invocation) = (local.map_or_else(none, Ok)?, invocation.clone());
        Ok(beside(local, &handle, move |warning| invocation.warn(warning)))
    }
}

/// Gives the servers' warnings now, and any new ones whenever their tools change.
fn keep_warning(remotes: Arc<Remotes>, invocation: Invocation) {
    let (mut changes, mut given) = (remotes.handle().changes(), HashSet::new());
    let mut warn = move || {
        let now = remotes.warnings();
        now.iter().filter(|new| !given.contains(*new)).for_each(|new| invocation.warn(new));
        given = now.into_iter().collect();
    };
    warn();
    tokio::spawn(async move {
        while changes.next().await {
            warn();
        }
    });
}

/// The `local` tools and the `remote` ones, now and after each change.
fn beside(
    local: Toolset,
    remote: &ToolsetHandle,
    warn: impl Fn(&str) + Send + Sync + 'static,
) -> ToolsetHandle {
    remote.map(move |remote| {
        let clashes = remote.tools().filter(|tool| local.get(tool.name()).is_some());
        let clashes: Vec<_> = clashes.map(|tool| quote(tool.name())).collect();
        if !clashes.is_empty() {
            warn(&format!(
                "the workspace's tools hide the server's {}. --config without --server gives a \
                 server's tools a prefix.",
                clashes.join(", ")
            ));
        }
        let remote = remote.filter(|tool| local.get(tool.name()).is_none());
        local.to_builder().merge(&remote).build().unwrap_or_else(|error| {
            warn(&error.to_string());
            local.clone()
        })
    })
}

#[cfg(test)]
mod tests {
    use helve::{Context, Effect, Tool};

    use super::*;

    fn toolset(names: &[&str], effect: Effect) -> Toolset {
        let tool = |name: &&str| {
            Tool::builder(*name, effect)
                .description("A.")
                .handler(|(): (), _: Context| async { "" })
        };
        Toolset::builder("test").tools(names.iter().map(tool)).build().unwrap()
    }

    #[test]
    fn local_tools_stay_when_a_server_changes_its_list() {
        let remote = ToolsetHandle::new(toolset(&["sow"], Effect::Exec));
        let both = beside(toolset(&["grep"], Effect::Read), &remote, |_| {});
        remote.replace(toolset(&["grep", "reap"], Effect::Exec));
        let now = both.current();
        let tools: Vec<_> = now.tools().map(|tool| (tool.name(), tool.effect())).collect();
        assert_eq!(tools, [("grep", Effect::Read), ("reap", Effect::Exec)]);
    }
}
