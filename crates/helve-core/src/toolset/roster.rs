//! The sources that a toolset was made from, those whose tools are not in it included.
#![cfg_attr(not(feature = "source"), allow(dead_code, reason = "only sources fill a roster"))]

use std::{
    any::Any,
    sync::{Arc, Weak},
    time::Duration,
};

use tokio::{sync::watch, time::Instant};

use crate::govern::clock;

pub(crate) const STARTING: &str = "it is still starting.";

/// How far a source has come. It goes on changing after a snapshot is made, so that a new cause of
/// failure is no change of tools.
#[derive(Clone, Debug)]
pub(crate) enum Phase {
    /// Nothing has needed it.
    Idle,
    /// Its first start began then.
    Starting(Instant),
    Up,
    Down(String),
}

/// One source, as a snapshot knows it.
#[derive(Clone)]
pub(crate) struct Origin {
    /// What its tools' names start with.
    pub(crate) prefix: String,
    /// Such as `the server "shed"`.
    pub(crate) subject: String,
    /// Whether the snapshot has its tools.
    pub(crate) is_listed: bool,
    pub(crate) phase: watch::Receiver<Phase>,
}

impl Origin {
    /// Why the snapshot lacks its tools.
    pub(crate) fn cause(&self) -> String {
        match &*self.phase.borrow() {
            Phase::Idle => "it has not been started.".to_owned(),
            Phase::Starting(_) | Phase::Up => STARTING.to_owned(),
            Phase::Down(cause) => cause.clone(),
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Roster {
    pub(crate) origins: Arc<[Origin]>,
    /// What keeps the sources. Its type belongs to a later layer.
    pub(crate) catalog: Option<Weak<dyn Any + Send + Sync>>,
}

impl Roster {
    /// The sources that would have a tool of this name, going by the longest prefix, but have not
    /// given their tools. With no name, all that have not.
    pub(crate) fn missing<'a>(&'a self, name: Option<&'a str>) -> impl Iterator<Item = &'a Origin> {
        let claim = move |origin: &Origin| match name {
            Some(name) => name.starts_with(&origin.prefix).then_some(origin.prefix.len()),
            None => Some(0),
        };
        let best = self.origins.iter().filter_map(claim).max();
        self.origins.iter().filter(move |it| !it.is_listed && best.is_some() && claim(it) == best)
    }

    /// The sources that nothing has needed.
    pub(crate) fn idle(&self) -> impl Iterator<Item = &Origin> {
        self.origins.iter().filter(|origin| matches!(*origin.phase.borrow(), Phase::Idle))
    }

    /// A wait for those of the [`missing`](Self::missing) that began to start less than `patience`
    /// ago, if there are any.
    pub(crate) fn arrival(
        &self,
        name: Option<&str>,
        patience: Duration,
    ) -> Option<impl Future<Output = ()> + Send + use<>> {
        let awaited = self.missing(name).filter_map(|origin| match *origin.phase.borrow() {
            Phase::Starting(since) if since.elapsed() < patience => {
                Some((origin.phase.clone(), since + clock::span(patience)))
            }
            // It came after this snapshot was made, so there is a newer one to look at.
            Phase::Up => Some((origin.phase.clone(), Instant::now())),
            _ => None,
        });
        let awaited: Vec<_> = awaited.collect();
        (!awaited.is_empty()).then_some(async move {
            for (mut phase, deadline) in awaited {
                let ended = phase.wait_for(|phase| !matches!(phase, Phase::Starting(_)));
                let _ = tokio::time::timeout_at(deadline, ended).await;
            }
        })
    }
}
