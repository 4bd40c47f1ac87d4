//! A program that runs to its end.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

#[derive(Debug, PartialEq)]
pub struct Ended {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    /// Closes the child's input, and waits. It must not be killed.
    #[track_caller]
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let Some(status) = output.status.code() else { panic!("it was killed: {output:?}") };
        let [stdout, stderr] = [output.stdout, output.stderr].map(String::from_utf8);
        Self { status, stdout: stdout.unwrap(), stderr: stderr.unwrap() }
    }

    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, 0, "{self:?}");
        self.stdout
    }

    #[track_caller]
    pub fn failure(self, status: i32) -> String {
        assert_eq!((self.status, self.stdout.as_str()), (status, ""), "{self:?}");
        self.stderr
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// Standard output, and then standard error.
    pub fn both(self) -> String {
        self.stdout + &self.stderr
    }
}

/// A program with no variables, and with pipes for its three streams.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // Windows has no sockets without it.
    command.envs(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
    command
}

/// The same program, arguments, variables and folder, after the shell commands in `setup`.
pub fn after_shell(setup: &str, inner: &Command) -> Command {
    let mut shell = command("/bin/sh");
    shell.args(["-ec", &format!("{setup}\nexec \"$0\" \"$@\"")]);
    shell.arg(inner.get_program()).args(inner.get_args());
    shell.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    inner.get_current_dir().map(|folder| shell.current_dir(folder));
    shell
}

/// `inner`, which dies if it allocates more than `mebibytes` or computes for 30 seconds. Time on the
/// processor does not grow with the machine's load, and two threads let one cap suit any machine.
pub fn capped(mebibytes: usize, inner: &mut Command) -> Command {
    let limits = format!("{}; ulimit -t 30", crate::platform::limit_memory(mebibytes));
    after_shell(&limits, inner.env("TOKIO_WORKER_THREADS", "2"))
}

#[track_caller]
pub fn feed(command: &mut Command, mut input: impl Read) -> Ended {
    let mut child = command.spawn().unwrap();
    // The program may exit without reading.
    child.stdin.as_mut().map(|stdin| io::copy(&mut input, stdin));
    Ended::of(child)
}

#[track_caller]
pub fn finish(command: &mut Command, input: impl AsRef<[u8]>) -> Ended {
    feed(command, input.as_ref())
}

#[track_caller]
pub fn ended(command: &mut Command) -> Ended {
    finish(command, "")
}

/// The output of a command that must succeed.
#[track_caller]
pub fn printed(command: &mut Command) -> String {
    ended(command).success()
}
