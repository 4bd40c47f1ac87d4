//! `bash`: one command, its output and how it ended.

use std::{sync::Arc, time::Duration};

use helve_core::{Context, Effect, Outcome, Ran, Tool, ToolError, ToolResult, code::INVALID_INPUT};
use helve_macros::data;

use super::execute::{Request, deadline, execute};
use crate::{config::Config, process::Shell};

#[data(crate = helve_core)]
struct Args {
    /// The command.
    #[arg(alias = "cmd")]
    command: String,
    /// Directory to run in. Default: the workspace root.
    #[arg(alias = "workdir", alias = "dir_path")]
    cwd: Option<String>,
    /// Stop the command after this long.
    #[arg(range(min = 1))]
    timeout_ms: Option<u64>,
}

pub(super) fn tool(config: Arc<Config>) -> Tool {
    let shell = Shell::find();
    let sandbox = match config.commands.sandbox {
        Some(_) => " Sandboxed: write in the workspace or $TMPDIR.",
        None => "",
    };
    Tool::builder("bash", Effect::Exec)
        .title("Run a command")
        .description(format!(
            "Run a command in a fresh `{} -c`, with empty stdin. Long output keeps its start and \
             end, and names a file with the rest. Timeout: {} ms by default, at most {}.{sandbox}",
            shell.name,
            config.bash_timeout.as_millis(),
            config.bash_timeout_max.as_millis(),
        ))
        .open_world(true)
        .confirm(config.commands.need_approval)
        .timeout(deadline(config.bash_timeout_max))
        .ignore_key("description")
        // It is seconds in Pi, and milliseconds in Claude Code and OpenCode.
        .key_hint("timeout", "Use \"timeout_ms\", in milliseconds: 30000 is 30 seconds.")
        .positional("command")
        .blocking(move |args: Args, ctx: Context| bash(&config, &shell, &args, &ctx))
}

fn bash(config: &Config, shell: &Shell, args: &Args, ctx: &Context) -> ToolResult<Outcome> {
    if args.command.contains('\0') {
        let message = "A command cannot hold a NUL. To print one, use printf '\\0'.";
        return Err(ToolError::new(INVALID_INPUT, message).with_ran(Ran::No));
    }
    let most = config.bash_timeout_max;
    let timeout = args.timeout_ms.map_or(config.bash_timeout, Duration::from_millis).min(most);
    let raise = match timeout < most {
        true => format!("Raise timeout_ms (at most {}), or run", most.as_millis()),
        false => "Run".to_owned(),
    };
    let request = Request {
        line: shell.running(&args.command),
        text: &args.command,
        cwd: args.cwd.as_deref().unwrap_or("."),
        timeout,
        if_too_slow: &format!("{raise} it with & and its output sent to a file."),
        if_too_long: "Write it to a file, then run the file.",
    };
    let ended = execute(config, request, ctx)?;
    let outcome = match &ended.failure {
        Some(error) => ended.with_output(error).into(),
        None => Outcome::from_text(ended.text()),
    };
    Ok(Outcome::with_data(outcome, ended.into_data(config)))
}
