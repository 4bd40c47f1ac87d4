//! A person at a terminal: what they type, and what they see.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};

use helve_testkit::{Ended, PATIENCE};

use super::platform;
use crate::program::command;

const COLUMNS: usize = 100;

pub(super) struct Session {
    pub(super) child: Child,
    keyboard: File,
    output: Receiver<Vec<u8>>,
    raw: Vec<u8>,
    /// How much of `raw` has been waited for.
    seen: usize,
}

impl Session {
    /// Standard input and error on the terminal, and standard output on a pipe.
    pub(super) fn start(args: &[&str]) -> Self {
        Self::start_with(args, true, |_| {})
    }

    pub(super) fn start_with(
        args: &[&str],
        controls: bool,
        set: impl FnOnce(&mut Command),
    ) -> Self {
        let (keyboard, terminal) = platform::open(COLUMNS as u16);
        let mut command = command("governed_fixture", args);
        command.env("TERM", "xterm").env("NO_COLOR", "1");
        command.stdin(terminal.try_clone().unwrap()).stderr(terminal.try_clone().unwrap());
        platform::control(&mut command, controls.then_some(&terminal));
        set(command.stdout(Stdio::piped()));
        let child = command.spawn().unwrap();
        let (mut screen, (sender, output)) = (keyboard.try_clone().unwrap(), channel());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut bytes)
                && sender.send(bytes[..count].to_vec()).is_ok()
            {}
        });
        Self { child, keyboard, output, raw: Vec::new(), seen: 0 }
    }

    /// Waits for `text` to be written, then types `keys`.
    #[track_caller]
    pub(super) fn answer(&mut self, text: &str, keys: impl AsRef<[u8]>) -> &mut Self {
        let is_text = |bytes: &[u8]| bytes == text.as_bytes();
        loop {
            if let Some(at) = self.raw[self.seen..].windows(text.len()).position(is_text) {
                self.seen += at + text.len();
                break;
            }
            assert!(self.receive(), "never wrote {text:?}:\n{}", self.screen());
        }
        self.press(keys)
    }

    pub(super) fn press(&mut self, keys: impl AsRef<[u8]>) -> &mut Self {
        self.keyboard.write_all(keys.as_ref()).unwrap();
        self
    }

    /// Waits for the exit. `stderr` is what is left on the screen.
    #[track_caller]
    pub(super) fn end(&mut self) -> Ended {
        while self.receive() {}
        let stdout = std::io::read_to_string(self.child.stdout.take().unwrap()).unwrap();
        Ended { status: self.child.wait().unwrap().code().unwrap(), stdout, stderr: self.screen() }
    }

    pub(super) fn raw(&self) -> String {
        String::from_utf8_lossy(&self.raw).into_owned()
    }

    #[track_caller]
    fn receive(&mut self) -> bool {
        match self.output.recv_timeout(PATIENCE) {
            Ok(bytes) => self.raw.extend(bytes),
            Err(RecvTimeoutError::Disconnected) => return false,
            Err(RecvTimeoutError::Timeout) => panic!("the program hangs:\n{}", self.screen()),
        }
        true
    }

    /// Plays the output as a terminal would. Any escape but the one that erases a line shows.
    fn screen(&self) -> String {
        let (mut lines, mut line, mut column) = (Vec::new(), Vec::new(), 0);
        for c in self.raw().replace("\u{1b}[2K", "\0").chars() {
            if c == '\n' || (column == COLUMNS && !matches!(c, '\r' | '\0')) {
                lines.push(std::mem::take(&mut line));
                column = 0;
            }
            match c {
                '\n' => {}
                '\r' => column = 0,
                '\0' => line.clear(),
                _ => {
                    line.resize(line.len().max(column + 1), ' ');
                    line[column] = c;
                    column += 1;
                }
            }
        }
        lines.push(line);
        let lines = lines.iter().map(|line| String::from_iter(line).trim_end().to_owned());
        lines.collect::<Vec<_>>().join("\n")
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
