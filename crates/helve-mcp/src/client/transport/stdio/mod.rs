//! A server that runs as a child process.

mod environment;
mod input;
mod output;

use std::io;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use helve_core::CancellationToken;
use helve_core::text::quote;
use helve_io::process;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::task::JoinSet;
use tokio::time::timeout;

use self::environment::Inherited;
use self::input::{Input, Queue};
use self::output::Output;
use super::{Outgoing, Transport};
use crate::client::echo::Echo;
use crate::client::endpoint::Program;
use crate::client::router::Router;
use crate::client::{ClientError, ErrorKind};

/// How long a server has to leave once its input is closed, and again once it is told to.
const GRACE: Duration = Duration::from_secs(1);

pub(crate) struct Child {
    pub(crate) router: Arc<Router>,
    /// Fires when the whole process group has ended.
    gone: CancellationToken,
    lines: Input,
}

impl Child {
    /// The server runs until it exits or the router is closed.
    pub(in crate::client) fn start(
        program: &Program,
        message_bytes: usize,
        echo: Option<Echo>,
    ) -> Result<Self, ClientError> {
        let path = process::locate(program.path.as_ref(), &program.env, program.dir.as_deref());
        let mut command = Command::new(path.map_err(|error| unstartable(program, &error))?);
        let Inherited { variables, mut secrets, withheld } = environment::inherited(program);
        secrets.extend(program.secrets());
        command.args(&program.args).env_clear().envs(variables).envs(program.env.iter().cloned());
        if let Some(dir) = &program.dir {
            command.current_dir(dir);
        }
        let (server, stdin, stdout, stderr) =
            process::Child::spawn(command, GRACE).map_err(|error| unstartable(program, &error))?;

        let (router, gone) = (Arc::new(Router::new(secrets, withheld)), CancellationToken::new());
        let _ = echo.map(|echo| router.echo.set(echo));
        let (lines, queue) = input::queue();
        // Fires when the server's input is to be closed.
        let leaving = router.closed.child_token();
        let output = Output::new(Arc::clone(&router), lines.clone(), message_bytes);
        let mut pipes = JoinSet::new();
        pipes.spawn(write(stdin, queue, leaving.clone()));
        pipes.spawn(read(stdout, output, leaving.clone()));
        pipes.spawn(keep_tail(stderr, Arc::clone(&router)));
        let ending = Ending { router: Arc::clone(&router), gone: gone.clone() };
        tokio::spawn(supervise(server, pipes, leaving, ending));
        Ok(Self { router, gone, lines })
    }
}

impl Transport for Child {
    fn send(&self, message: Outgoing) -> BoxFuture<'_, Result<(), ClientError>> {
        Box::pin(async move {
            self.lines.send(message.id, message.json).await;
            Ok(())
        })
    }

    fn send_detached(&self, message: Outgoing) {
        self.lines.try_send(message.json);
    }

    fn withdraw(&self, id: u64) -> bool {
        self.lines.withdraw(id)
    }

    fn close(&self) -> &CancellationToken {
        &self.gone
    }
}

fn unstartable(program: &Program, error: &io::Error) -> ClientError {
    let cause = match &program.dir {
        Some(dir) if !dir.is_dir() => {
            format!("there is no directory {}", quote(&dir.to_string_lossy()))
        }
        _ if error.kind() == io::ErrorKind::NotFound => "there is no such program".to_owned(),
        _ => error.to_string(),
    };
    let message = format!("cannot start {}: {cause}.", quote(&program.path.to_string_lossy()));
    ClientError::new(ErrorKind::Unreachable, message)
}

async fn write(mut stdin: ChildStdin, mut queue: Queue, leaving: CancellationToken) {
    let _leave = leaving.clone().drop_guard();
    let writing = async {
        while let Some(mut line) = queue.next().await {
            line.push(b'\n');
            stdin.write_all(&line).await?;
        }
        io::Result::Ok(())
    };
    // What is queued goes out first, as far as the pipe takes it: a cancellation, most likely.
    tokio::select! {
        biased;
        _ = writing => {}
        () = leaving.cancelled() => {}
    }
}

async fn read(stdout: ChildStdout, output: Output, leaving: CancellationToken) {
    output.read(stdout).await;
    leaving.cancel();
}

async fn keep_tail(mut stderr: ChildStderr, router: Arc<Router>) {
    let mut buffer = vec![0; 16 << 10];
    let echo = |bytes: &[u8]| {
        if let Some(echo) = router.echo.get() {
            echo.write(bytes, &router.redaction.current());
        }
    };
    while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
        router.stderr.write(&buffer[..count]);
        echo(&buffer[..count]);
        // A flood must not keep other tasks, deadlines among them, from their turn.
        tokio::task::yield_now().await;
    }
    echo(b"\n");
}

/// Says that the server is gone, even if the runtime drops its supervisor.
struct Ending {
    router: Arc<Router>,
    gone: CancellationToken,
}

impl Drop for Ending {
    fn drop(&mut self) {
        self.router.close("the runtime that ran the server has stopped.");
        self.gone.cancel();
    }
}

async fn supervise(
    mut server: process::Child,
    mut pipes: JoinSet<()>,
    leaving: CancellationToken,
    ending: Ending,
) {
    leaving.run_until_cancelled(server.exited()).await;
    leaving.cancel();
    let status = server.stop().await;
    // The pipes end when the last process that holds them does, and may hold a last reply.
    let _ = timeout(GRACE, async { while pipes.join_next().await.is_some() {} }).await;
    ending.router.close(farewell(status));
}

fn farewell(status: Option<ExitStatus>) -> String {
    match status.map(|status| (status.code(), status)) {
        Some((Some(code), _)) => format!("the server exited with status {code}."),
        Some((None, status)) => format!("the server was ended by {status}."),
        None => "the server closed its standard input or output, and was stopped.".to_owned(),
    }
}
