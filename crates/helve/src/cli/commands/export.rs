//! `export TARGET [--strict] [--defer-loading]`.

use std::process::ExitCode;

use clap::builder::PossibleValue;
use helve_core::{ToolResult, Toolset};

use crate::cli::command::Command;
use crate::cli::output::usage_error;
use crate::cli::{Invocation, Need};
#[cfg(feature = "providers")]
use crate::providers::{Provider, Target};

#[derive(clap::Args)]
struct Export {
    /// Whose form to print
    #[arg(value_name = "TARGET")]
    form: Form,
    /// Use the target's strict form of schemas, where it has one
    #[arg(long)]
    strict: bool,
    /// Leave the search for deferred tools to the model API: openai or anthropic
    #[arg(long)]
    defer_loading: bool,
    /// The output is the same with or without this
    #[arg(long, hide = true)]
    json: bool,
}

impl Export {
    fn refuse_model_options(&self, form: &str) -> ToolResult<()> {
        let (lack, option) = match (self.strict, self.defer_loading) {
            (true, _) => ("strict form", "--strict"),
            (_, true) => ("tool search", "--defer-loading"),
            _ => return Ok(()),
        };
        Err(usage_error(format!("{form} has no {lack}; leave out {option}.")))
    }
}

#[derive(Clone, Copy)]
enum Form {
    #[cfg(feature = "providers")]
    Model(Target),
    #[cfg(feature = "providers")]
    TypeScript,
    #[cfg(feature = "tool-host")]
    ZeroAr,
}

impl clap::ValueEnum for Form {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: std::sync::LazyLock<Vec<Form>> = std::sync::LazyLock::new(|| {
            let all = std::iter::empty();
            #[cfg(feature = "providers")]
            let all =
                all.chain(Target::ALL.iter().copied().map(Form::Model)).chain([Form::TypeScript]);
            #[cfg(feature = "tool-host")]
            let all = all.chain([Form::ZeroAr]);
            all.collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            #[cfg(feature = "providers")]
            Self::Model(target) => PossibleValue::new(target.as_str()),
            #[cfg(feature = "providers")]
            Self::TypeScript => PossibleValue::new("typescript"),
            #[cfg(feature = "tool-host")]
            Self::ZeroAr => PossibleValue::new("zero-ar"),
        })
    }
}

pub(super) fn command() -> Command {
    Command::new("export", "Print the tools' definitions for another host, or as TypeScript", run)
}

async fn run(export: Export, invocation: Invocation) -> ToolResult<ExitCode> {
    invocation.stdout().reserve();
    let text = match export.form {
        #[cfg(feature = "providers")]
        Form::Model(target) => {
            if export.strict && !target.has_strict_mode() {
                invocation.warn(&format!("{target} has no strict form; --strict changes nothing."));
            }
            if export.defer_loading && !target.has_tool_search() {
                invocation.warn(&format!(
                    "{target} has no tool search; --defer-loading changes nothing."
                ));
            }
            let provider = Provider::new(target, &tools(&invocation).await?)
                .strict(export.strict)
                .defer_loading(export.defer_loading);
            for note in provider.notes() {
                invocation.warn(&format!("{note} {}", note.remedy()));
            }
            provider.declarations().to_string()
        }
        #[cfg(feature = "providers")]
        Form::TypeScript => {
            export.refuse_model_options("typescript")?;
            let toolset = tools(&invocation).await?;
            // A script names a deferred tool as it does any other.
            let callable = toolset.__own_tools(None);
            helve_core::__private::typescript::declarations(callable)
        }
        #[cfg(feature = "tool-host")]
        Form::ZeroAr => {
            export.refuse_model_options("zero-ar")?;
            let host = crate::tool_host::ToolHost::new(tools(&invocation).await?);
            serde_json::to_string(&host.manifests())?
        }
    };
    invocation.print(text).await?;
    Ok(ExitCode::SUCCESS)
}

async fn tools(invocation: &Invocation) -> ToolResult<Toolset> {
    Ok(invocation.toolset(Need::All).await?.current())
}
