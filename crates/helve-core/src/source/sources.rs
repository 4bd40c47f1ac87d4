//! A list of sources: which to start, and when to close them.

use std::fmt;
use std::sync::Arc;

use futures_util::future::join_all;

use super::catalog::Catalog;
use super::handle::{CLOSED, SourceHandle};
use super::member::Member;
use super::status::Status;
use super::supervisor::Supervisor;
use crate::{Toolset, ToolsetHandle};

/// Some sources, and the tools of those that were started as one toolset.
///
/// Dropping it closes the sources, so keep it for as long as the tools are in use.
#[must_use = "dropping this closes the sources"]
pub struct Sources {
    catalog: Arc<Catalog>,
    /// One for each member that can be used.
    handles: Vec<Option<SourceHandle>>,
}

impl Sources {
    /// Opens nothing yet. The tools are merged into `base`, unless a [primary](Member::primary)
    /// source takes its place.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn new(base: Toolset, members: Vec<Member>) -> Self {
        let limits = Arc::new(base.limits().clone());
        let catalog = Arc::new(Catalog::new(base, members));
        let handles = catalog.members.iter().enumerate().map(|(index, member)| {
            let source = member.source.clone().ok()?;
            let (handle, requests) = SourceHandle::new(limits.clone());
            Supervisor::spawn(index, catalog.clone(), source, (handle.clone(), requests));
            Some(handle)
        });
        Self { handles: handles.collect(), catalog }
    }

    /// Starts all the sources at once. One that cannot be opened costs only its own tools, and gives
    /// a [warning](Self::warnings).
    pub async fn start(&self) {
        self.start_these((0..self.handles.len()).collect()).await;
    }

    /// Starts only the sources that could have the tool which `word` stands for. If the tool is
    /// missing, gives the places in the list of those that should have it, going by its prefix.
    ///
    /// A word may be another spelling of a name, as a subcommand is. So `has_prefix` tells whether
    /// it starts with a prefix, and `is_in` whether a toolset has its tool.
    pub async fn start_for(
        &self,
        word: &str,
        has_prefix: &(dyn Fn(&str) -> bool + Sync),
        is_in: &(dyn Fn(&Toolset) -> bool + Sync),
    ) -> Vec<usize> {
        let Catalog { members, prefixes, handle, .. } = &*self.catalog;
        let (primary, mut claims): (Vec<_>, Vec<_>) =
            (0..members.len()).partition(|index| members[*index].is_primary);
        self.start_these(primary).await;
        // A source without a prefix could take a primary tool's spelling, but never its name.
        let all_have_prefixes = claims.iter().all(|index| members[*index].has_prefix);
        if handle.current().get(word).is_some() || all_have_prefixes && is_in(&handle.current()) {
            return Vec::new();
        }

        // A name belongs to the longest prefix that it has. A shorter one has it only with a suffix.
        claims.retain(|index| has_prefix(&prefixes[*index]));
        let longest = claims.iter().map(|index| prefixes[*index].len()).max();
        let mut owners = claims.clone();
        owners.retain(|index| Some(prefixes[*index].len()) == longest);
        self.start_these(owners.clone()).await;
        if claims.is_empty() {
            // A name that is nobody's starts them all, so that the error can suggest the right one.
            self.start().await;
        } else if !is_in(&handle.current()) {
            self.start_these(claims).await;
        }
        if is_in(&handle.current()) { Vec::new() } else { owners }
    }

    /// The tools. The toolset is replaced whenever a source starts or its tools change.
    pub fn handle(&self) -> ToolsetHandle {
        self.catalog.handle.clone()
    }

    /// Compiles every schema but the primary source's, now and after each change, and leaves out the
    /// tools of those that fail, with a warning. Do this before showing the tools to anyone.
    ///
    /// Without it a schema is compiled when its tool is first called, and one that fails answers
    /// `unavailable`.
    pub fn verify(&self) {
        self.catalog.verify();
    }

    /// How each member is doing, in the order given.
    pub fn statuses(&self) -> Vec<Status> {
        let status = |(index, handle): (usize, &Option<SourceHandle>)| {
            let mut status = self.catalog.status(index);
            if handle.as_ref().is_some_and(SourceHandle::is_closed) {
                status.error = Some(CLOSED.to_owned());
            }
            status
        };
        self.handles.iter().enumerate().map(status).collect()
    }

    /// What is left out at present, and why. Each names its source, and may have several lines.
    pub fn warnings(&self) -> Vec<String> {
        self.catalog.warnings()
    }

    /// Closes every source for good, and waits until that is done.
    pub async fn close(&self) {
        join_all(self.handles.iter().flatten().map(SourceHandle::close)).await;
    }

    async fn start_these(&self, mut indices: Vec<usize>) {
        indices.retain(|index| !self.catalog.is_started(*index));
        if indices.is_empty() {
            return;
        }
        let handles = indices.iter().filter_map(|index| self.handles[*index].as_ref());
        let starts: Vec<_> = handles.map(SourceHandle::open).collect();
        // The supervisors record how each went.
        join_all(starts).await;
        self.catalog.mark_started(&indices);
    }
}

impl Drop for Sources {
    fn drop(&mut self) {
        self.handles.iter().flatten().for_each(|handle| handle.closing.cancel());
    }
}

impl fmt::Debug for Sources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sources").field(&self.statuses()).finish()
    }
}
