//! A program that goes on, and speaks in lines.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel, sync_channel};
use std::time::Duration;

use serde_json::Value;

use crate::wait::{PATIENCE, until};

/// It is killed when dropped. A test that does not receive is a client that does not read.
pub struct Process {
    pub child: Child,
    /// `None` ends the input.
    pub input: Option<Box<dyn Write + Send>>,
    pub patience: Duration,
    untouched: Option<Box<dyn Read + Send>>,
    output: Option<Receiver<String>>,
    errors: Receiver<String>,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        Self::over(child, input, output)
    }

    pub fn over(
        mut child: Child,
        input: impl Write + Send + 'static,
        output: impl Read + Send + 'static,
    ) -> Self {
        let errors = all_lines(child.stderr.take().unwrap());
        let (input, untouched) = (Some(Box::new(input) as _), Some(Box::new(output) as _));
        Self { child, input, patience: PATIENCE, untouched, output: None, errors }
    }

    /// Takes in all output as it comes, so that the program never waits for the test.
    pub fn read_ahead(mut self) -> Self {
        self.output = self.untouched.take().map(all_lines);
        self
    }

    pub fn stop_reading(&mut self) {
        (self.untouched, self.output) = (None, None);
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    #[track_caller]
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.input.as_mut().unwrap().write_all(bytes.as_ref()).expect("the program reads");
    }

    #[track_caller]
    pub fn send(&mut self, line: impl std::fmt::Display) {
        self.write(format!("{line}\n"));
    }

    /// `None` at the end of the output.
    #[track_caller]
    pub fn line(&mut self) -> Option<String> {
        if let Some(output) = self.untouched.take() {
            let (sender, lines) = sync_channel(0);
            each_line(output, move |line| sender.send(line).is_ok());
            self.output = Some(lines);
        }
        match self.output.as_ref()?.recv_timeout(self.patience) {
            Err(RecvTimeoutError::Timeout) => panic!("it is silent: {:?}", self.errors_so_far()),
            line => line.ok(),
        }
    }

    #[track_caller]
    pub fn receive(&mut self) -> Value {
        let Some(line) = self.line() else { panic!("it has ended: {:?}", self.errors_so_far()) };
        parse(line)
    }

    #[track_caller]
    pub fn ask(&mut self, line: impl std::fmt::Display) -> Value {
        self.send(line);
        self.receive()
    }

    /// Waits for a line on standard error that starts with `start`, and returns its rest.
    #[track_caller]
    pub fn said(&self, start: &str) -> String {
        match self.try_said(start) {
            Ok(rest) => rest,
            Err(instead) => panic!("it never said {start:?}, but: {instead}"),
        }
    }

    /// The error is what it said instead.
    pub fn try_said(&self, start: &str) -> Result<String, String> {
        let mut instead = String::new();
        while let Ok(line) = self.errors.recv_timeout(self.patience) {
            match line.strip_prefix(start) {
                Some(rest) => return Ok(rest.to_owned()),
                None => instead += &(line + "\n"),
            }
        }
        Err(instead)
    }

    /// What is left on standard error, once it has exited.
    pub fn stderr(&self) -> String {
        self.errors.iter().map(|line| line + "\n").collect()
    }

    fn errors_so_far(&self) -> Vec<String> {
        self.errors.try_iter().collect()
    }

    /// `name` is as in `TERM`.
    pub fn signal(&self, name: &str) {
        crate::platform::signal(self.pid(), name);
    }

    /// Waits for the exit, with the input as it is. `None` if it was killed.
    #[track_caller]
    pub fn exit_status(&mut self) -> Option<i32> {
        until(|| self.child.try_wait().unwrap()).code()
    }

    #[track_caller]
    pub fn assert_exits(&mut self) {
        assert_eq!(self.exit_status(), Some(0), "{:?}", self.errors_so_far());
    }

    /// What else it says, once it has exited with success.
    #[track_caller]
    pub fn remainder(&mut self) -> Vec<Value> {
        let rest = std::iter::from_fn(|| self.line()).map(parse).collect();
        self.assert_exits();
        rest
    }

    /// Ends the input, and gives the [`remainder`](Self::remainder).
    #[track_caller]
    pub fn finish(&mut self) -> Vec<Value> {
        self.input = None;
        self.remainder()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn parse(line: String) -> Value {
    serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}"))
}

fn all_lines(from: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = channel();
    each_line(from, move |line| sender.send(line).is_ok());
    lines
}

fn each_line(from: impl Read + Send + 'static, take: impl FnMut(String) -> bool + Send + 'static) {
    std::thread::spawn(move || BufReader::new(from).lines().map_while(Result::ok).all(take));
}
