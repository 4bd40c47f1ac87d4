//! The process under load.

use std::fs;
use std::process::{Child, Command, Stdio};

use crate::Result;

/// Linux reports times in hundredths of a second, whatever its own tick.
const MICROS_PER_TICK: f64 = 10_000.0;

/// Killed and reaped however the driver leaves.
pub struct Server(Child);

impl Server {
    pub fn spawn(command: &[String], stdin: Stdio, stdout: Stdio) -> Result<Self> {
        let (program, args) = command.split_first().ok_or("no command was given")?;
        let mut command = Command::new(program);
        Ok(Self(command.args(args).stdin(stdin).stdout(stdout).stderr(Stdio::null()).spawn()?))
    }

    /// User and system time of all threads, in microseconds.
    pub fn cpu(&self) -> Result<f64> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0.id()))?;
        let fields = stat.rsplit_once(") ").ok_or("an unreadable stat")?.1.split(' ');
        fields.skip(11).take(2).map(|ticks| Ok(ticks.parse::<f64>()? * MICROS_PER_TICK)).sum()
    }

    pub fn resident_mb(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id()))?;
        let size =
            status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("it has exited")?;
        Ok(size.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
