//! What each host's own documentation says: where it looks, and how it names a variable.

use std::path::PathBuf;

use helve_core::ToolResult;
use helve_io::dirs::{self, home};

use super::error::refusal;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Host {
    Pi,
    Omp,
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Vscode,
    Codex,
    Gemini,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    /// The current directory's config.
    Project,
    User,
}

pub(super) enum Form {
    /// A folder that loads this module of the bridge.
    Extension(&'static str),
    /// An entry among the MCP servers of a file.
    Config(Format),
}

#[derive(Clone, Copy)]
pub(super) enum Format {
    /// With the key that holds the servers.
    Json(&'static str),
    Toml,
}

impl Host {
    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Pi => "Pi",
            Self::Omp => "OMP",
            Self::ClaudeCode => "Claude Code",
            Self::ClaudeDesktop => "Claude Desktop",
            Self::Cursor => "Cursor",
            Self::Vscode => "VS Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        }
    }

    pub(crate) fn has_projects(self) -> bool {
        self != Self::ClaudeDesktop
    }

    /// Whether a config can pass a variable on without holding its value.
    pub(crate) fn passes_variables(self) -> bool {
        self != Self::ClaudeDesktop
    }

    /// What the user has left to do.
    pub(crate) fn next_step(self, scope: Scope) -> String {
        let title = self.title();
        match (self, scope) {
            (Self::Pi | Self::Codex | Self::Gemini, Scope::Project) => {
                format!("Start {title} here, and trust the project: it loads this only then.")
            }
            (Self::ClaudeCode | Self::Cursor | Self::Vscode, Scope::Project) => {
                format!("Open this project in {title}, and approve the server when it asks.")
            }
            (_, Scope::Project) => format!("Start {title} here to use the tools."),
            (_, Scope::User) => format!("Restart {title} to use the tools."),
        }
    }

    pub(super) fn form(self) -> Form {
        match self {
            Self::Pi => Form::Extension("pi.js"),
            Self::Omp => Form::Extension("omp.js"),
            Self::Vscode => Form::Config(Format::Json("servers")),
            Self::Codex => Form::Config(Format::Toml),
            Self::ClaudeCode | Self::ClaudeDesktop | Self::Cursor | Self::Gemini => {
                Form::Config(Format::Json("mcpServers"))
            }
        }
    }

    /// The config file, or the folder of extensions.
    pub(super) fn location(self, scope: Scope) -> ToolResult<PathBuf> {
        let in_project = match self {
            Self::Pi => Some(".pi/extensions"),
            Self::Omp => Some(".omp/extensions"),
            Self::ClaudeCode => Some(".mcp.json"),
            Self::ClaudeDesktop => None,
            Self::Cursor => Some(".cursor/mcp.json"),
            Self::Vscode => Some(".vscode/mcp.json"),
            Self::Codex => Some(".codex/config.toml"),
            Self::Gemini => Some(".gemini/settings.json"),
        };
        let path = match in_project.filter(|_| scope == Scope::Project) {
            Some(path) => path.into(),
            None => self.user_location().ok_or_else(|| {
                refusal("the home directory is unknown, so set HOME and try again.")
            })?,
        };
        Ok(std::path::absolute(path)?)
    }

    fn user_location(self) -> Option<PathBuf> {
        let folder = |variable, default: PathBuf| match named(variable) {
            Some(path) => dirs::expand_tilde(path, home),
            None => Some(home()?.join(default)),
        };
        Some(match self {
            Self::Pi => folder("PI_CODING_AGENT_DIR", ".pi/agent".into())?.join("extensions"),
            Self::Omp => {
                let root = named("PI_CONFIG_DIR").unwrap_or_else(|| ".omp".into());
                folder("PI_CODING_AGENT_DIR", root.join("agent"))?.join("extensions")
            }
            Self::ClaudeCode => folder("CLAUDE_CONFIG_DIR", PathBuf::new())?.join(".claude.json"),
            Self::ClaudeDesktop => dirs::settings()?.join("Claude/claude_desktop_config.json"),
            Self::Cursor => home()?.join(".cursor/mcp.json"),
            Self::Vscode => dirs::settings()?.join("Code/User/mcp.json"),
            Self::Codex => folder("CODEX_HOME", ".codex".into())?.join("config.toml"),
            Self::Gemini => {
                folder("GEMINI_CLI_HOME", PathBuf::new())?.join(".gemini/settings.json")
            }
        })
    }

    /// Whether an entry says `"type": "stdio"`.
    pub(super) fn names_transport(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Cursor | Self::Vscode)
    }

    /// What the host replaces with the value of `variable`, where it works that way.
    pub(super) fn reference(self, variable: &str) -> Option<String> {
        match self {
            // With no default, an unset variable would arrive as the placeholder's own text.
            Self::ClaudeCode => Some(format!("${{{variable}:-}}")),
            Self::Cursor | Self::Vscode => Some(format!("${{env:{variable}}}")),
            Self::Gemini => Some(format!("${{{variable}}}")),
            Self::Pi | Self::Omp | Self::ClaudeDesktop | Self::Codex => None,
        }
    }

    /// Whether the host could take part of `text` for a placeholder. None documents an escape.
    pub(super) fn would_expand(self, text: &str) -> bool {
        let starts_one = |rest: &str| match self {
            Self::ClaudeCode | Self::Cursor | Self::Vscode => rest.starts_with('{'),
            Self::Gemini => {
                rest.starts_with(|c: char| c.is_ascii_alphanumeric() || "_{".contains(c))
            }
            Self::Pi | Self::Omp | Self::ClaudeDesktop | Self::Codex => false,
        };
        text.split('$').skip(1).any(starts_one)
    }
}

fn named(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}
