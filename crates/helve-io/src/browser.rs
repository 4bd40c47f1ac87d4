//! The user's web browser.

use std::process::{Command, Stdio};

/// Tries to show `url` with `$BROWSER`, or else the system's browser, and does not wait for it.
/// Other users can read the address among that program's arguments.
///
/// # Panics
/// Outside a Tokio runtime.
pub fn open(url: &str) {
    let commands = match std::env::var_os("BROWSER").filter(|program| !program.is_empty()) {
        Some(program) => {
            let mut command = Command::new(program);
            command.arg(url);
            vec![command]
        }
        None => open::commands(url),
    };
    for command in commands {
        let mut command = tokio::process::Command::from(command);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        if command.spawn().is_ok() {
            return;
        }
    }
}
