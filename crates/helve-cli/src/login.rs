//! The commands `login` and `logout`.

use std::process::ExitCode;

use helve::cli::Invocation;
use helve::mcp::client::{ClientError, Endpoint, OAuth};
use helve::text::sanitize_line;
use helve::{ToolError, ToolResult, clap, code, json};

use crate::remote::RemoteOptions;

/// A variable rather than an option, since other users can read a command line.
const CLIENT_SECRET: &str = "HELVE_CLIENT_SECRET";

#[derive(clap::Args)]
pub(crate) struct LoginOptions {
    /// Ask for these scopes instead of those the server suggests (repeat it, or use spaces)
    #[arg(long, value_name = "SCOPES")]
    scope: Vec<String>,
    /// Log in as a client registered beforehand; its secret, if any, is $HELVE_CLIENT_SECRET
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// Log in as the client that this metadata document describes, where that is supported
    #[arg(long, value_name = "URL", conflicts_with = "client_id")]
    client_metadata_url: Option<String>,
    /// Listen at this loopback address, for a client registered with a fixed one
    #[arg(long, value_name = "URL")]
    redirect_uri: Option<String>,
    /// Refuse any authorisation server but this one
    #[arg(long, value_name = "URL")]
    issuer: Option<String>,
    /// Allow an authorisation server at a private address
    #[arg(long)]
    private_network: bool,
    /// Only print the address to open
    #[arg(long)]
    no_browser: bool,
}

impl LoginOptions {
    fn oauth(self) -> OAuth {
        let mut oauth = if self.no_browser { OAuth::printed() } else { OAuth::browser() }
            .scopes(self.scope.iter().flat_map(|scopes| scopes.split_whitespace()))
            .private_network(self.private_network);
        if let Some(id) = self.client_id {
            oauth = oauth.client_id(id);
            if let Some(secret) = std::env::var(CLIENT_SECRET).ok().filter(|s| !s.is_empty()) {
                oauth = oauth.client_secret(secret);
            }
        }
        if let Some(url) = self.client_metadata_url {
            oauth = oauth.client_metadata_url(url);
        }
        if let Some(uri) = self.redirect_uri {
            oauth = oauth.redirect_uri(uri);
        }
        if let Some(issuer) = self.issuer {
            oauth = oauth.issuer(issuer);
        }
        oauth
    }
}

pub(crate) async fn login(options: LoginOptions, invocation: Invocation) -> ToolResult<ExitCode> {
    let scopes = options.oauth().login(&endpoint(&invocation)?).await.map_err(failure)?;
    let text = if invocation.is_json() {
        json!({"scopes": scopes}).to_string()
    } else if scopes.is_empty() {
        "Logged in.".to_owned()
    } else {
        format!("Logged in, with the scope {}.", sanitize_line(&scopes.join(" ")))
    };
    invocation.print(text).await?;
    Ok(ExitCode::SUCCESS)
}

pub(crate) async fn logout((): (), invocation: Invocation) -> ToolResult<ExitCode> {
    let removed = OAuth::stored().logout(&endpoint(&invocation)?).await.map_err(failure)?;
    let text = match (invocation.is_json(), removed) {
        (true, _) => json!({"removed": removed}).to_string(),
        (false, true) => "Logged out.".to_owned(),
        (false, false) => "There was no login.".to_owned(),
    };
    invocation.print(text).await?;
    Ok(ExitCode::SUCCESS)
}

fn endpoint(invocation: &Invocation) -> ToolResult<Endpoint> {
    invocation.options::<RemoteOptions>()?.endpoint()
}

fn failure(error: ClientError) -> ToolError {
    ToolError::new(code::FAILED, error.to_string())
}
