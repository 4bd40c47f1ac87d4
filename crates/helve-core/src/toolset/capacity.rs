use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use super::order::Queue;
use crate::Limits;

/// Parsed arguments take many times the memory of their text, so a host's limit on bytes is not
/// enough. Calls may together hold this many times the values that one may...
const ARGUMENTS_HELD: usize = 4;
/// ...beyond so many of each. Large calls then can't keep out a small one.
const FREE_VALUES: usize = 256;

/// The room that a toolset has for calls: running, waiting for a slot, and waiting for the user;
/// and for their arguments.
pub(crate) struct Capacity {
    sizes: [usize; 4],
    running: Arc<Semaphore>,
    waiting: Semaphore,
    parked: Semaphore,
    values: Semaphore,
    pub(crate) queue: Arc<Queue>,
}

impl Capacity {
    pub(crate) fn new(limits: &Limits) -> Self {
        let sizes = Self::sizes(limits);
        let [running, waiting, parked, values] =
            sizes.map(|n| Semaphore::new(n.min(Semaphore::MAX_PERMITS)));
        Self { sizes, running: Arc::new(running), waiting, parked, values, queue: Arc::default() }
    }

    fn sizes(limits: &Limits) -> [usize; 4] {
        [
            limits.running,
            limits.waiting,
            limits.parked,
            limits.values.saturating_mul(ARGUMENTS_HELD),
        ]
    }

    pub(crate) fn fits(&self, limits: &Limits) -> bool {
        self.sizes == Self::sizes(limits)
    }

    pub(crate) fn try_take(&self) -> Option<CallPermit> {
        self.running.clone().try_acquire_owned().ok().map(CallPermit::new)
    }

    /// Waits in line for a slot. `None` if the line is full.
    pub(crate) async fn wait(&self) -> Option<CallPermit> {
        let _place = self.try_wait()?;
        self.running.clone().acquire_owned().await.ok().map(CallPermit::new)
    }

    pub(crate) fn try_wait(&self) -> Option<SemaphorePermit<'_>> {
        self.waiting.try_acquire().ok()
    }

    /// Room for arguments of `values`, if they need any. The error is the limit on all together.
    pub(crate) fn try_hold(&self, values: usize) -> Result<Option<SemaphorePermit<'_>>, usize> {
        let [.., limit] = self.sizes;
        match u32::try_from(values.saturating_sub(FREE_VALUES)).unwrap_or(u32::MAX) {
            0 => Ok(None),
            needed => self.values.try_acquire_many(needed).map(Some).map_err(|_| limit),
        }
    }

    pub(crate) fn try_park(&self) -> Option<SemaphorePermit<'_>> {
        self.parked.try_acquire().ok()
    }
}

/// An extension of a source's tools and content handlers: their calls run and wait in slots of their own,
/// so that a source which hangs takes none from the rest.
#[derive(Clone, Default)]
pub(crate) struct OwnSlots(Arc<Mutex<Vec<Arc<Capacity>>>>);

impl OwnSlots {
    /// As many as the `limits` of the toolset that makes the call allow.
    pub(crate) fn under(&self, limits: &Limits) -> Arc<Capacity> {
        let mut made = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        made.iter().find(|capacity| capacity.fits(limits)).cloned().unwrap_or_else(|| {
            let capacity = Arc::new(Capacity::new(limits));
            made.push(capacity.clone());
            capacity
        })
    }
}

impl fmt::Debug for OwnSlots {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OwnSlots").finish_non_exhaustive()
    }
}

/// The right to run, shared by a call, the calls nested in it, and its sync handler's thread.
pub(crate) struct CallPermit(Mutex<Slot>);

struct Slot {
    /// `None` once the call is a job, which needs no slot.
    running: Option<Arc<Semaphore>>,
    permit: Option<OwnedSemaphorePermit>,
}

impl CallPermit {
    fn new(permit: OwnedSemaphorePermit) -> Self {
        Self(Mutex::new(Slot { running: Some(permit.semaphore().clone()), permit: Some(permit) }))
    }

    /// Lets another call run while this one waits for the user.
    pub(crate) fn release(&self) {
        self.slot().permit.take();
    }

    pub(crate) async fn retake(&self) {
        let running =
            Some(self.slot()).filter(|it| it.permit.is_none()).and_then(|it| it.running.clone());
        if let Some(running) = running {
            let permit = running.acquire_owned().await.ok();
            let mut slot = self.slot();
            slot.permit = permit.filter(|_| slot.running.is_some());
        }
    }

    /// Gives the slot back for good.
    pub(crate) fn retire(&self) {
        *self.slot() = Slot { running: None, permit: None };
    }

    /// Goes on in the slot of `other`, and comes back to its like after a release.
    #[cfg(feature = "source")]
    pub(crate) fn replace(&self, other: Self) {
        let mut slot = self.slot();
        if slot.running.is_some() {
            *slot = other.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn slot(&self) -> MutexGuard<'_, Slot> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
