//! What a connected client does: listing tools, calling them and hearing of changes.

mod call;
pub(crate) mod changes;
pub(crate) mod deadline;
mod input;
pub(crate) mod listing;
pub(crate) mod param_headers;
pub(crate) mod request;
pub(crate) mod stream;
mod task;
