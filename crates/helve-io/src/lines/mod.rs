//! Serving a protocol of lines on standard input and output. Nothing here knows what a line means.
//!
//! A [`Connection`] takes the claimed [`Stdio`], and hands each line to a [`Receiver`]. That answers
//! through the [`LineWriter`], at once or from a [`Task`].

mod connection;
mod field_scanner;
mod reader;
mod stdio;
mod writer;

pub use connection::{Connection, Receiver, Task};
pub use field_scanner::FieldScanner;
pub use stdio::Stdio;
pub use writer::LineWriter;
