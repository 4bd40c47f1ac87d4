//! Lines typed at the terminal.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use tokio::task::JoinHandle;

/// Linux drops what is typed beyond this on one line, so a line this long may have been cut.
pub(super) const LINE_BYTES: usize = 4095;

type Line = io::Result<Option<Vec<u8>>>;

pub(super) struct Keyboard {
    terminal: Arc<File>,
    /// A read cannot be called off. One that outlives its question serves the next, whose answer it
    /// would otherwise swallow.
    reading: Option<JoinHandle<Line>>,
}

impl Keyboard {
    pub(super) fn new(terminal: File) -> Self {
        Self { terminal: Arc::new(terminal), reading: None }
    }

    /// Drops what has been typed so far, which must not answer a question that nobody has read.
    pub(super) fn forget_typed(&mut self) {
        helve_io::terminal::discard_typed(&self.terminal);
        self.reading.take_if(|reading| reading.is_finished());
    }

    /// The next line without its end, or `None` at the end of input.
    pub(super) async fn line(&mut self) -> Line {
        let terminal = Arc::clone(&self.terminal);
        let start = || tokio::task::spawn_blocking(move || read_line(&terminal));
        let line = self.reading.get_or_insert_with(start).await;
        self.reading = None;
        line?
    }
}

/// A byte at a time, so that later lines stay with the terminal.
fn read_line(mut terminal: &File) -> Line {
    let (mut line, mut byte) = (Vec::new(), [0]);
    loop {
        match terminal.read_exact(&mut byte) {
            Ok(()) if byte == *b"\n" => break,
            Ok(()) if line.len() < LINE_BYTES => line.extend(byte),
            Ok(()) => {}
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
            Err(error) => return Err(error),
        }
    }
    line.pop_if(|last| *last == b'\r');
    Ok(Some(line))
}
