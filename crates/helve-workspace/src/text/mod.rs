//! From a file's bytes to the text that a model sees.
//!
//! [`detect`] tells text from binary and names the [`Encoding`]. A [`Decoder`] turns bytes of that
//! encoding into UTF-8 with LF, and a [`TextReader`] does so for a stream. Every tool goes through
//! them, so all agree on what a file says and on where its lines end: at LF or CRLF only.
//! A [`Document`] holds a whole file, and maps changes to its text back onto its bytes.

mod align;
mod changes;
mod decode;
mod diff;
mod document;
mod encoding;
mod reader;
pub(crate) mod search;

pub(crate) use align::align;
pub(crate) use changes::changes;
pub(crate) use decode::Decoder;
pub(crate) use diff::Diff;
pub(crate) use document::{Document, Line, Splice, Unencodable};
pub(crate) use encoding::{
    Binary, Encoding, PROBE_BYTES, SCAN_BYTES, declared, declared_file, detect, detect_file,
};
pub(crate) use reader::TextReader;
