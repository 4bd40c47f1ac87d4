//! The last lines of an output, in constant memory.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use helve_core::text::sanitize_line;

const LINES: usize = 10;
const LINE_BYTES: usize = 300;

#[derive(Default)]
pub(super) struct Tail(Mutex<State>);

#[derive(Default)]
struct State {
    whole: VecDeque<Vec<u8>>,
    open: Vec<u8>,
}

impl Tail {
    /// Takes the next piece of the output, wherever it breaks.
    pub(super) fn write(&self, bytes: &[u8]) {
        let mut state = self.state();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            // One byte over the limit shows that the line was cut.
            let room = (LINE_BYTES + 1).saturating_sub(state.open.len());
            state.open.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut state.open);
                if !line.trim_ascii().is_empty() {
                    state.whole.push_back(line);
                }
                if state.whole.len() > LINES {
                    state.whole.pop_front();
                }
            }
        }
    }

    pub(super) fn write_line(&self, line: &[u8]) {
        self.write(line);
        self.write(b"\n");
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let state = self.state();
        let lines = state.whole.iter().chain([&state.open]).map(|line| excerpt(line));
        lines.filter(|line| !line.is_empty()).collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The start of `bytes` as one clean line.
pub(super) fn excerpt(bytes: &[u8]) -> String {
    let line = sanitize_line(&String::from_utf8_lossy(&bytes[..bytes.len().min(LINE_BYTES)]));
    if bytes.trim_ascii_end().len() > LINE_BYTES { line + "…" } else { line }
}
