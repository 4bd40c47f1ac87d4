//! How this program was started, for the commands that the inspector offers to copy.

use std::path::PathBuf;

use clap::parser::ValueSource;

use helve_core::__private::mask_text;

use crate::cli::Invocation;

/// The program and the options before its command, less their credentials.
pub(super) fn words(invocation: &Invocation) -> Vec<String> {
    let mut program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    // `serve --cwd` has left the folder that a relative path was meant for.
    if program.components().count() > 1 && !program.exists() {
        program = std::env::current_exe().unwrap_or(program);
    }
    let mut words = vec![program.to_string_lossy().into_owned()];
    let (grammar, matches) = (invocation.root().grammar(), invocation.matches());
    for arg in grammar.get_arguments() {
        let id = arg.get_id().as_str();
        if matches.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        }
        let long = arg.get_long().map(|long| format!("--{long}"));
        let flag = long.or_else(|| arg.get_short().map(|short| format!("-{short}")));
        if !arg.get_action().takes_values() {
            words.extend(flag);
            continue;
        }
        for value in matches.get_raw(id).into_iter().flatten() {
            let value = without_credential(flag.as_deref().unwrap_or(id), &value.to_string_lossy());
            match &flag {
                Some(flag) if value.starts_with('-') || arg.is_require_equals_set() => {
                    words.push(format!("{flag}={value}"));
                }
                _ => words.extend(flag.iter().cloned().chain([value])),
            }
        }
    }
    words
}

/// A header keeps its name, so that the user knows what to fill in.
fn without_credential(flag: &str, value: &str) -> String {
    match value.split_once(':').filter(|_| flag == "--header") {
        Some((name, value)) => format!("{name}: {}", mask_text(flag, value.trim())),
        None => mask_text(flag, value),
    }
}
