//! The commands, a file each. To add one, write its `command()` and name it in [`built_in`].

#[cfg(feature = "providers")]
mod answer;
mod call;
mod check;
mod completions;
mod content;
#[cfg(any(feature = "providers", feature = "tool-host"))]
mod export;
#[cfg(feature = "inspector")]
mod inspect;
#[cfg(feature = "inspector")]
mod inspect_line;
#[cfg(feature = "install")]
mod install;
#[cfg(feature = "providers")]
mod lint;
mod list;
#[cfg(feature = "pack")]
mod pack;
mod prompt;
mod request;
mod serve;
#[cfg(feature = "http")]
mod serve_guard;
#[cfg(feature = "http")]
mod serve_http;
mod serve_inspect;
mod test;
pub(super) mod tool;

use super::command::Command;

/// In the order that help shows them.
pub(super) fn built_in() -> Vec<Command> {
    vec![
        call::command(),
        check::command(),
        list::command(),
        serve::command(),
        #[cfg(any(feature = "providers", feature = "tool-host"))]
        export::command(),
        #[cfg(feature = "providers")]
        answer::command(),
        #[cfg(feature = "providers")]
        lint::command(),
        test::command(),
        prompt::command(),
        #[cfg(feature = "install")]
        install::command(),
        completions::command(),
    ]
}

/// Those under `self`. An author's command of the same name takes the place of one.
pub(super) fn under_self() -> Vec<Command> {
    let commands = content::commands().into_iter();
    #[cfg(feature = "inspector")]
    let commands = commands.chain([inspect::command()]);
    #[cfg(feature = "pack")]
    let commands = commands.chain([pack::command()]);
    commands.collect()
}
