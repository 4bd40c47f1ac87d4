//! Results that come in pages. A page ends at a whole row, and fits both `MAX_OUTPUT_BYTES` and
//! the call's result limit with its footer, so the pipeline never has to cut one.

mod fit;
mod listing;

pub(crate) use fit::{LINE_TRUNCATED, Page};
pub(crate) use listing::{Listing, printable};
