//! A seeded mix of calls against one process. Each call that is not cancelled gets exactly one answer,
//! its own, and the process does not grow.
//!
//! ```sh
//! SOAK_CALLS=1000000 cargo test --release -p helve-testkit --test it soak -- --nocapture
//! ```
//!
//! `SOAK_SEED` chooses another mix.

mod http;
mod mix;
mod stdio;

use std::ops::Range;
use std::process::Command;
use std::time::Instant;

use helve_testkit::{eventually, until};

use self::mix::{Case, Mix};
use super::platform::Usage;
use crate::program::program;

/// How many calls await their answers at once.
const WIDTH: u64 = 32;
/// The process is measured at rest after each lap.
const LAPS: u64 = 10;
/// After this many, the allocator and the pool of threads have grown to the load.
const WARM_LAPS: u64 = 2;
/// What it may gain after that. Over a million calls, this is 5 bytes a call.
const SLACK_KIBIBYTES: usize = 4096;

trait Transport {
    fn pid(&self) -> u32;
    /// Makes these calls and checks their answers. No connection of theirs stays open.
    fn lap(&mut self, mix: Mix, calls: Range<u64>);
    /// The text of the fixture's `counts`.
    fn counts(&mut self) -> String;
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a whole number"))
}

/// Its runtime has two threads on any machine.
fn fixture() -> Command {
    let mut command = program("load_fixture");
    command.env("TOKIO_WORKER_THREADS", "2");
    command
}

fn soak(name: &str, transport: &mut impl Transport) {
    let (mix, lap) = (Mix(setting("SOAK_SEED", 1)), setting("SOAK_CALLS", 5000).div_ceil(LAPS));
    let (pid, began) = (transport.pid(), Instant::now());
    let idle = Usage::of(pid);
    println!("{name}: {mix:?}, idle: {idle:?}");
    let (mut warm, mut tallied, mut cancelled) = (idle, 0, 0);
    for done in 1..=LAPS {
        let calls = (done - 1) * lap..done * lap;
        for Case { tool, cancel, .. } in calls.clone().map(|n| mix.case(n)) {
            tallied += u64::from(tool == "tally");
            cancelled += u64::from(cancel.is_some());
        }
        transport.lap(mix, calls);

        // Every cancellation reached its handler, and no handler ran twice, and no descriptor is left open.
        let counts = format!("0 waiting, {tallied} tallied");
        eventually(|| transport.counts() == counts);
        let now = until(|| Some(Usage::of(pid)).filter(|now| now.descriptors <= idle.descriptors));
        let (calls, seconds) = (done * lap, began.elapsed().as_secs());
        println!("{name}: {calls} calls, {cancelled} cancelled, {seconds} s: {now:?}");

        // A thread that has just finished is not yet idle, so a pool may outgrow the calls in it.
        assert!(
            now.threads <= idle.threads + 4 * WIDTH as usize,
            "threads grew: {idle:?}, then {now:?}"
        );
        if done <= WARM_LAPS {
            warm = now;
        }
        let most = warm.kibibytes + SLACK_KIBIBYTES;
        assert!(now.kibibytes <= most, "memory grew: {warm:?}, then {now:?}");
    }
}

#[test]
fn stdio_answers_each_call_once_and_stays_flat() {
    let mut server = stdio::Stdio::start();
    soak("stdio", &mut server);
    server.finish();
}

#[test]
fn http_answers_each_call_once_and_stays_flat() {
    soak("http", &mut http::Http::start());
}
