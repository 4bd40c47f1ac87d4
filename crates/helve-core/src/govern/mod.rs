//! Who calls, what they may spend, and the bounds and records that hold for every call.

pub(crate) mod audit;
pub(crate) mod budget;
pub(crate) mod caller;
pub(crate) mod causes;
pub(crate) mod clock;
pub(crate) mod credential;
pub(crate) mod ledger;
pub(crate) mod limits;
pub(crate) mod mask;
pub(crate) mod redact;
pub(crate) mod run;
pub(crate) mod secret;
pub(crate) mod store;
pub(crate) mod threads;
pub(crate) mod trace;
