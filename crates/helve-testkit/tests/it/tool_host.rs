//! The Zero-AR Tool Host.

mod serving;
mod vectors;

use helve_testkit::Process;

use crate::program::command;

/// The fixture, serving.
fn start(options: &[&str], environment: &[(&str, &str)]) -> Process {
    let mut fixture = command("tool_host_fixture", options);
    Process::spawn(fixture.args(["serve", "--tool-host"]).envs(environment.iter().copied()))
}
