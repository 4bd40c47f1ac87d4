//! One snapshot of a toolset, as this host shows it.

use std::sync::OnceLock;
use std::time::Duration;

use helve_core::__private::sort_by;
use helve_core::{Policy, Tool, Toolset};

use super::Manifest;
use crate::hosts::names::{Grammar, Names};

/// The protocol's deadline for a call that nobody gave one.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// Dotted parts, each of a lower-case letter and then letters, digits and hyphens.
const GRAMMAR: Grammar = Grammar {
    accepts: |name| {
        name.split('.').all(|part| part.starts_with(is_letter) && part.chars().all(is_inner))
    },
    max_len: 128,
    swap: ('_', '-'),
    respell,
};

fn is_letter(c: char) -> bool {
    c.is_ascii_lowercase()
}

fn is_inner(c: char) -> bool {
    is_letter(c) || c.is_ascii_digit() || c == '-'
}

fn respell(name: &str) -> String {
    let name = name.to_ascii_lowercase().replace(|c| !is_inner(c), "-");
    if name.starts_with(is_letter) { name } else { format!("t-{name}") }
}

#[derive(Debug)]
pub(super) struct Catalog {
    /// What this was made from.
    pub(super) source: Toolset,
    /// The source under the protocol's rules: no repair, and its default deadline.
    pub(super) toolset: Toolset,
    pub(super) names: Names,
    manifests: OnceLock<Vec<Manifest>>,
}

impl Catalog {
    pub(super) fn new(source: Toolset) -> Self {
        let toolset = Policy::new().repair(false).__default_timeout(DEFAULT_TIMEOUT).apply(&source);
        let names = Names::new(&GRAMMAR, toolset.allowed(None).map(Tool::name));
        Self { source, toolset, names, manifests: OnceLock::new() }
    }

    /// By name. Within the grammar, the order of bytes is also the locale's, which peers expect.
    pub(super) fn manifests(&self) -> &[Manifest] {
        self.manifests.get_or_init(|| {
            let manifest = |tool: &Tool| {
                Manifest::new(tool, self.names.on_host(tool.name()), self.toolset.version())
            };
            let mut manifests: Vec<_> = self.toolset.listing(None).map(manifest).collect();
            sort_by(&mut manifests, |a, b| a.name().cmp(b.name()));
            manifests
        })
    }
}
