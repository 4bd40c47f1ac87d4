//! Calls that outlive the request that made them. The pipeline hands a call over; this layer keeps
//! it, and knows nothing of tools.

pub(crate) mod job;
pub(crate) mod output;
pub(crate) mod owner;
pub(crate) mod reader;
pub(crate) mod registry;
pub(crate) mod shared;
pub(crate) mod status;
pub(crate) mod summary;
