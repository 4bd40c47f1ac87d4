//! The commands, options and targets whose feature is off. Each is refused with that feature's name.
//!
//! They are no part of the grammar, so that help and completions offer only what works.

use clap::error::{ContextKind, ContextValue, ErrorKind};
use helve_core::ToolError;

use super::output::usage_error;

/// What a feature adds to the command line.
struct Feature {
    name: &'static str,
    is_on: bool,
    commands: &'static [&'static str],
    serve_options: &'static [&'static str],
    export_targets: &'static [&'static str],
}

const FEATURES: [Feature; 6] = [
    Feature {
        name: "http",
        is_on: cfg!(feature = "http"),
        commands: &[],
        serve_options: &[
            "--http",
            "--sessionless",
            "--allow-host",
            "--allow-origin",
            "--allow-unauthenticated",
            "--rate-limit",
        ],
        export_targets: &[],
    },
    Feature {
        name: "oauth-server",
        is_on: cfg!(feature = "oauth-server"),
        commands: &[],
        serve_options: &[
            "--oauth-issuer",
            "--oauth-resource",
            "--oauth-audience",
            "--oauth-jwks-url",
            "--oauth-scope",
        ],
        export_targets: &[],
    },
    Feature {
        name: "providers",
        is_on: cfg!(feature = "providers"),
        commands: &["answer", "lint"],
        serve_options: &[],
        export_targets: &[
            "typescript",
            "openai",
            "openai-chat",
            "anthropic",
            "gemini",
            "gemini-openapi",
            "bedrock",
        ],
    },
    Feature {
        name: "tool-host",
        is_on: cfg!(feature = "tool-host"),
        commands: &[],
        serve_options: &["--tool-host"],
        export_targets: &["zero-ar"],
    },
    Feature {
        name: "inspector",
        is_on: cfg!(feature = "inspector"),
        commands: &[],
        serve_options: &["--inspect"],
        export_targets: &[],
    },
    Feature {
        name: "install",
        is_on: cfg!(feature = "install"),
        commands: &["install"],
        serve_options: &[],
        export_targets: &[],
    },
];

/// The refusal of a word that is no command of this build, if it is one of another.
pub(super) fn command(word: &str, args: &[String]) -> Option<ToolError> {
    // With no target at all, there is no `export`.
    if word == "export" {
        let target = args.iter().find_map(|arg| export_target(arg));
        return target.or_else(|| Some(refusal(word, "providers")));
    }
    off()
        .find(|feature| feature.commands.contains(&word))
        .map(|feature| refusal(word, feature.name))
}

/// The same for an argument of `command` that the grammar has rejected.
pub(super) fn argument(command: &str, error: &clap::Error) -> Option<ToolError> {
    let text = |kind| match error.get(kind) {
        Some(ContextValue::String(text)) => Some(text.as_str()),
        _ => None,
    };
    match (command, error.kind()) {
        ("serve", ErrorKind::UnknownArgument) => {
            let option = text(ContextKind::InvalidArg)?;
            let feature = off().find(|feature| feature.serve_options.contains(&option))?;
            Some(refusal(&format!("serve {option}"), feature.name))
        }
        ("self", ErrorKind::InvalidSubcommand) => match text(ContextKind::InvalidSubcommand)? {
            "inspect" => Some(refusal("self inspect", "inspector")),
            "pack" => Some(refusal("self pack", "pack")),
            _ => None,
        },
        ("export", ErrorKind::InvalidValue) => export_target(text(ContextKind::InvalidValue)?),
        _ => None,
    }
}

fn export_target(target: &str) -> Option<ToolError> {
    let feature = off().find(|feature| feature.export_targets.contains(&target))?;
    Some(refusal(&format!("export {target}"), feature.name))
}

fn off() -> impl Iterator<Item = &'static Feature> {
    FEATURES.iter().filter(|feature| !feature.is_on)
}

pub(super) fn refusal(what: &str, feature: &str) -> ToolError {
    usage_error(format!(
        "`{what}` is not built into this program. Its author can turn on the feature \
         \"{feature}\": cargo add helve --features {feature}"
    ))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::cli::commands::built_in;
    use crate::cli::reserved::RESERVED;

    #[test]
    fn a_command_that_self_lacks_names_its_feature() {
        for (word, advice) in [("inspect", "--features inspector"), ("pack", "--features pack")] {
            let own = clap::Command::new("self").subcommand(clap::Command::new("prompts"));
            let error = own.try_get_matches_from(["self", word]).err();
            let refusal = error.and_then(|error| argument("self", &error));
            assert!(refusal.is_some_and(|it| it.message().ends_with(advice)));
        }
    }

    /// With every feature on, this holds the whole table to the real commands.
    #[test]
    fn the_table_names_what_the_features_add() {
        let commands: Vec<_> = built_in().iter().map(|command| command.grammar()).collect();
        let arguments = |name| {
            let named = commands.iter().filter(move |command| command.get_name() == name);
            named.flat_map(clap::Command::get_arguments)
        };
        let listed = |part: fn(&Feature) -> &'static [&'static str]| -> BTreeSet<String> {
            let on = FEATURES.iter().filter(|feature| feature.is_on);
            on.flat_map(part).map(|word| (*word).to_owned()).collect()
        };

        let options = arguments("serve").filter_map(|arg| Some(format!("--{}", arg.get_long()?)));
        let options: BTreeSet<_> = options.filter(|option| option != "--cwd").collect();
        assert_eq!(options, listed(|feature| feature.serve_options));

        let targets = arguments("export").filter(|arg| arg.is_positional());
        let targets = targets.flat_map(clap::Arg::get_possible_values);
        let targets: BTreeSet<_> = targets.map(|target| target.get_name().to_owned()).collect();
        assert_eq!(targets, listed(|feature| feature.export_targets));

        for word in RESERVED.into_iter().filter(|word| !["self", "export"].contains(word)) {
            let is_built = commands.iter().any(|command| command.get_name() == word);
            assert_eq!(command(word, &[]).is_none(), is_built, "{word}");
        }
    }
}
