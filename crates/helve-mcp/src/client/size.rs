//! How many values a server's message may hold. Parsed, each takes about 100 bytes, however short
//! its text, so the limit on bytes is not enough.

use helve_core::__private::count_values;
use helve_core::Limits;

use super::{ClientError, ErrorKind};

/// A message may hold a value for each so many bytes of the limit on its size.
const VALUE_BYTES: usize = 16;

/// A limit on bytes that is lower than the default does not lower this.
pub(super) fn most_values(message_bytes: usize) -> usize {
    message_bytes.max(Limits::default().message_bytes) / VALUE_BYTES
}

/// Whether `json` may be parsed.
pub(super) fn check(json: &[u8], message_bytes: usize) -> Result<(), ClientError> {
    let limit = most_values(message_bytes);
    // Parsing stops where the text stops being UTF-8.
    let text = || json.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    if json.len() <= limit || count_values(text()) <= limit {
        return Ok(());
    }
    let message = format!("the server's reply is over the limit of {limit} values a message.");
    Err(ClientError::midway(ErrorKind::Limit, message))
}
