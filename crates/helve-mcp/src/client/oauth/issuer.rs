//! Talking to an authorisation server, through rmcp: discovery, registration and both grants.

use std::collections::HashSet;
use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use helve_core::__private::Redactor;
use helve_core::text::{self, Keep};
use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, AuthorizationRequest,
    AuthorizationSession, CredentialStore, InMemoryCredentialStore, OAuthClientConfig,
    OAuthTokenResponse, StoredCredentials,
};
use serde_json::{Value, json};

use super::record::{Record, Registration, Tokens, now};
use super::refused;
use crate::client::ClientError;
use crate::client::secrets::Secrets;

const CLIENT_NAME: &str = "Helve";
const OFFLINE_ACCESS: &str = "offline_access";
/// How much of an authorisation server's complaint is quoted.
const CAUSE_CHARS: usize = 600;

/// The authorisation server that an MCP server names today.
pub(super) struct Issuer {
    manager: AuthorizationManager,
    metadata: AuthorizationMetadata,
    published: bool,
    steps: Steps,
}

/// An authorisation that waits for the user.
pub(super) struct Pending {
    session: AuthorizationSession,
    issuer: String,
    url: Url,
    steps: Steps,
}

/// Gives each step its deadline, and words its failure without the secrets it was sent.
struct Steps {
    timeout: Duration,
    secrets: Vec<String>,
}

impl Issuer {
    /// rmcp makes HTTP clients of its own, on the TLS provider that connecting has installed.
    pub(super) async fn discover(
        server: &Url,
        challenge: Option<&str>,
        expected: Option<&str>,
        private_network: bool,
        timeout: Duration,
    ) -> Result<Self, ClientError> {
        require_tls("the server's URL", server.as_str())?;
        let mut in_url = Secrets::default();
        in_url.add_url(server.as_str());
        let mut steps = Steps { timeout, secrets: in_url.into_values() };
        steps.secrets.extend(server.query().map(Into::into));
        let discovering = async {
            let mut manager = if private_network {
                AuthorizationManager::new_allowing_private_addresses(server.clone()).await?
            } else {
                AuthorizationManager::new(server.clone()).await?
            };
            if let Some(expected) = expected {
                manager.set_expected_issuer(expected)?;
            }
            let found = manager.resolve_metadata_from_challenge(challenge).await?;
            manager.set_metadata(found.metadata.clone());
            Ok((manager, found))
        };
        let (manager, found) = steps.run("finding the authorisation server", discovering).await?;
        let metadata = found.metadata;
        require_tls("the authorisation endpoint", &metadata.authorization_endpoint)?;
        require_tls("the token endpoint", &metadata.token_endpoint)?;
        Ok(Self { manager, metadata, published: found.source.is_discovered(), steps })
    }

    /// What credentials are bound to. The oldest servers publish no issuer.
    pub(super) fn name(&self) -> &str {
        self.metadata.issuer.as_deref().unwrap_or(&self.metadata.token_endpoint)
    }

    /// Whether the server published metadata. If not, the endpoints are those of MCP 2025-03-26.
    pub(super) fn is_published(&self) -> bool {
        self.published
    }

    pub(super) fn takes_metadata_documents(&self) -> bool {
        let supported =
            self.metadata.additional_fields.get("client_id_metadata_document_supported");
        supported == Some(&Value::Bool(true))
    }

    /// `kept`; then `wanted`, or else what the server asks for; and what brings a refresh token.
    pub(super) async fn scopes(&self, wanted: &[String], kept: &[String]) -> Vec<String> {
        let added = match wanted {
            [] => self.manager.select_initial_scopes(&[]).await,
            wanted => wanted.to_vec(),
        };
        let mut scopes = [kept, &added].concat();
        let mut offered = self.metadata.scopes_supported.iter().flatten();
        if !scopes.is_empty() && offered.any(|scope| scope == OFFLINE_ACCESS) {
            scopes.push(OFFLINE_ACCESS.to_owned());
        }
        distinct(scopes)
    }

    pub(super) async fn register(
        &mut self,
        redirect_uri: &str,
        scopes: &[String],
    ) -> Result<Registration, ClientError> {
        let Some(endpoint) = &self.metadata.registration_endpoint else {
            return Err(refused(
                "the authorisation server does not register clients by itself. Register one \
                 with it, and give its id (`helve login --client-id ID`).",
            ));
        };
        require_tls("the registration endpoint", endpoint)?;
        let what = if self.published {
            "registering with the authorisation server"
        } else {
            "the server publishes no OAuth metadata, so it may want a key in a header. Registering"
        };
        let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();
        let registering = self.manager.register_client(CLIENT_NAME, redirect_uri, &scopes);
        let made = self.steps.run(what, registering).await?;
        let redirect_uri = made.redirect_uri;
        Ok(Registration { id: made.client_id, secret: made.client_secret, redirect_uri })
    }

    pub(super) async fn begin(
        mut self,
        client: &Registration,
        is_document: bool,
        scopes: &[String],
    ) -> Result<Pending, ClientError> {
        let mut request = AuthorizationRequest::new(&client.redirect_uri)
            .with_scopes(scopes)
            .with_initial_scope_selection();
        if is_document {
            request.client_metadata_url = Some(client.id.clone());
        } else {
            request.client_id = Some(client.id.clone());
            request.client_secret.clone_from(&client.secret);
        }
        self.steps.secrets.extend(client.secret.clone());
        let issuer = self.name().to_owned();
        let beginning = async {
            let made = AuthorizationSession::new(self.manager, request).await;
            let session = made.map_err(|(_, error)| error)?;
            Ok((Url::parse(session.get_authorization_url())?, session))
        };
        let (url, session) = self.steps.run("preparing the login", beginning).await?;
        Ok(Pending { session, issuer, url, steps: self.steps })
    }

    /// `None` if the authorisation server no longer honours the refresh token.
    pub(super) async fn refresh(mut self, record: &Record) -> Result<Option<Tokens>, ClientError> {
        let Record { client, tokens, .. } = record;
        let secrets = [Some(&tokens.access), tokens.refresh.as_ref(), client.secret.as_ref()];
        self.steps.secrets.extend(secrets.into_iter().flatten().cloned());
        let refreshing = async {
            let held = json!({
                "access_token": tokens.access,
                "refresh_token": tokens.refresh,
                "token_type": "Bearer",
            });
            let held = serde_json::from_value(held).ok();
            let credentials = StoredCredentials::new(client.id.clone(), held, Vec::new(), None);
            let store = InMemoryCredentialStore::new();
            store.save(credentials.with_issuer(Some(record.issuer.clone()))).await?;
            self.manager.set_credential_store(store);
            let mut config = OAuthClientConfig::new(&client.id, &client.redirect_uri);
            config.client_secret.clone_from(&client.secret);
            self.manager.configure_client(config)?;
            match self.manager.refresh_token().await {
                Err(AuthError::TokenRefreshRejected(_) | AuthError::AuthorizationRequired) => {
                    Ok(None)
                }
                // A server that has forgotten the client has forgotten its tokens too.
                Err(AuthError::TokenRefreshFailed(why)) if why.contains("invalid_client") => {
                    Ok(None)
                }
                other => other.map(Some),
            }
        };
        let response = self.steps.run("refreshing the token", refreshing).await?;
        response.as_ref().map(tokens_of).transpose()
    }
}

impl Pending {
    /// Where the user must go.
    pub(super) fn url(&self) -> &Url {
        &self.url
    }

    /// Trades the code in `back`, the address that the user came back to, for tokens and scopes.
    pub(super) async fn finish(mut self, back: &str) -> Result<(Tokens, Vec<String>), ClientError> {
        let back = Url::parse(back)
            .ok()
            .filter(|back| parameter(back, "state") == parameter(&self.url, "state"))
            .ok_or_else(|| refused("the redirect does not carry the `state` of this login."))?;
        if let Some(error) = parameter(&back, "error") {
            // RFC 9207: what another issuer says is not to be shown as this one's word.
            if parameter(&back, "iss").is_some_and(|issuer| issuer != self.issuer) {
                return Err(refused("the redirect came from another issuer than was asked."));
            }
            let detail = parameter(&back, "error_description").unwrap_or_default();
            let cause = self.steps.clean(format!("{error} {detail}"));
            return Err(refused(format!("the login was refused: {cause}.")));
        }
        self.steps.secrets.extend(parameter(&back, "code"));
        let exchanging = self.session.handle_callback_url(back.as_str());
        let response = self.steps.run("completing the login", exchanging).await?;
        Ok((tokens_of(&response)?, self.session.auth_manager.get_current_scopes().await))
    }
}

impl Steps {
    async fn run<T>(
        &self,
        what: &str,
        step: impl Future<Output = Result<T, AuthError>>,
    ) -> Result<T, ClientError> {
        let timeout = self.timeout;
        let done = tokio::time::timeout(timeout, Box::pin(step)).await;
        let done = done.map_err(|_| refused(format!("{what} took longer than {timeout:?}.")))?;
        done.map_err(|error| {
            let chain = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
            let cause = chain.map(ToString::to_string).collect::<Vec<_>>().join(": ");
            refused(format!("{what} failed: {}.", self.clean(cause)))
        })
    }

    fn clean(&self, mut cause: String) -> String {
        Redactor::new(self.secrets.iter().map(String::as_str)).redact_text(&mut cause);
        let cause = text::cap(&cause, CAUSE_CHARS, Keep::Head).into_text();
        text::sanitize_line(&cause).trim_end_matches(['.', ' ']).to_owned()
    }
}

fn tokens_of(response: &OAuthTokenResponse) -> Result<Tokens, ClientError> {
    let response = serde_json::to_value(response).unwrap_or_default();
    let text = |key: &str| response[key].as_str().filter(|text| !text.is_empty());
    let access = text("access_token")
        .filter(|token| token.bytes().all(|byte| byte.is_ascii_graphic()))
        .ok_or_else(|| refused("the authorisation server's token cannot be sent in a header."))?;
    let issued_at = now();
    Ok(Tokens {
        access: access.to_owned(),
        refresh: text("refresh_token").map(str::to_owned),
        issued_at,
        expires_at: response["expires_in"].as_u64().map(|life| issued_at.saturating_add(life)),
    })
}

/// This also keeps a `file:` or `javascript:` address from the user's browser.
fn require_tls(what: &str, url: &str) -> Result<(), ClientError> {
    let safe = |url: Url| url.scheme() == "https" || url.scheme() == "http" && is_loopback(&url);
    if Url::parse(url).is_ok_and(safe) {
        return Ok(());
    }
    Err(refused(format!("{what} must use https for OAuth, unless it is on loopback.")))
}

pub(super) fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

pub(super) fn distinct(mut scopes: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    scopes.retain(|scope| seen.insert(scope.clone()));
    scopes
}

pub(super) fn address_of(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}

pub(super) fn is_loopback(url: &Url) -> bool {
    url.host_str() == Some("localhost") || address_of(url).is_some_and(|ip| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_https_and_loopback_may_carry_credentials() {
        for (url, allowed) in [
            ("https://id.example/token", true),
            ("http://localhost:1/token", true),
            ("http://127.0.0.1/token", true),
            ("http://[::1]/token", true),
            ("http://id.example/token", false),
            ("http://localhost.example/token", false),
            ("ftp://localhost/token", false),
            ("/token", false),
        ] {
            assert_eq!(require_tls("it", url).is_ok(), allowed, "{url}");
        }
    }
}
