//! A server and all that it starts, as the operating system groups them.

#[cfg(not(unix))]
pub(super) use other::Group;
#[cfg(unix)]
pub(super) use unix::Group;

#[cfg(unix)]
mod unix {
    use std::io;
    use std::process::Stdio;

    use rustix::process::{Pid, Signal, kill_process_group};
    use tokio::process::{Child, Command};

    /// Waits for its input to end, as it does however this process dies, then stops its own group.
    /// The first pause is the server's chance to leave by itself.
    const WATCHDOG: &str = "trap '' HUP INT TERM; read _; sleep 0.3 || sleep 1; \
        kill -s TERM 0; sleep 1; kill -s KILL 0";

    pub(crate) struct Group {
        pub(crate) leader: Child,
        /// `None` once the group is killed, when its id may become another's.
        id: Option<Pid>,
        /// As a member, it also keeps the id ours after the leader is reaped.
        watchdog: Option<Child>,
    }

    impl Group {
        pub(crate) fn spawn(mut command: Command) -> io::Result<Self> {
            let leader = command.process_group(0).spawn()?;
            let id = leader.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
            // Without a shell there is no watchdog, and only a sudden death leaves the group running.
            let watchdog = id.and_then(|id| {
                let mut shell = Command::new("/bin/sh");
                shell.args(["-c", WATCHDOG, "helve-watchdog"]).current_dir("/");
                shell.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
                shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
                shell.process_group(id.as_raw_nonzero().get()).spawn().ok()
            });
            Ok(Self { leader, id, watchdog })
        }

        pub(crate) fn terminate(&mut self) {
            self.signal(Signal::TERM);
        }

        pub(crate) async fn kill(&mut self) {
            self.signal(Signal::KILL);
            self.id = None;
            for child in [&mut self.leader].into_iter().chain(&mut self.watchdog) {
                let _ = child.wait().await;
            }
        }

        fn signal(&self, signal: Signal) {
            if let Some(id) = self.id {
                let _ = kill_process_group(id, signal);
            }
        }
    }

    /// Dropping the watchdog closes its input, which sets it to work.
    impl Drop for Group {
        fn drop(&mut self) {
            if self.watchdog.is_none() {
                self.signal(Signal::KILL);
            }
        }
    }
}

/// Only the server itself is stopped here, not what it started.
#[cfg(not(unix))]
mod other {
    use std::io;

    use tokio::process::{Child, Command};

    pub(crate) struct Group {
        pub(crate) leader: Child,
    }

    impl Group {
        pub(crate) fn spawn(mut command: Command) -> io::Result<Self> {
            Ok(Self { leader: command.kill_on_drop(true).spawn()? })
        }

        pub(crate) fn terminate(&mut self) {
            let _ = self.leader.start_kill();
        }

        pub(crate) async fn kill(&mut self) {
            let _ = self.leader.kill().await;
        }
    }
}
