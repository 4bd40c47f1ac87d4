//! Reading a store's URL. No error here shows any of it, as it may hold a password.

use helve_core::{ToolError, ToolResult, code};
use redis::io::tcp::TcpSettings;
use redis::{Client, ConnectionAddr, IntoConnectionInfo, ProtocolVersion, TlsCertificates};

/// Of the keys' layout. What follows the prefix has a version of its own.
const VERSION: u32 = 1;

pub(super) struct Address {
    /// To be tried in order. They differ only in the authorities that they trust.
    pub(super) clients: Vec<Client>,
    /// What each key starts with.
    pub(super) prefix: String,
}

impl Address {
    pub(super) fn parse(url: &str, program: &str) -> ToolResult<Self> {
        let url = redis::parse_redis_url(url.trim())
            .filter(|url| !url.scheme().contains("unix") && url.fragment().is_none())
            .ok_or_else(|| malformed("it is no such URL"))?;
        let mut name = program.to_owned();
        for (key, value) in url.query_pairs() {
            if key != "name" || value.is_empty() {
                return Err(malformed("only name=NAME may follow the ?"));
            }
            name = value.into_owned();
        }
        let unusable = |error: redis::RedisError| malformed(&error.to_string());
        let info = url.into_connection_info().map_err(unusable)?;
        let settings = info.redis_settings().clone();
        if settings.username().is_some() && settings.password().is_none() {
            return Err(malformed("a colon must come before the password"));
        }
        // Only with RESP3 does the client tell of a connection that was closed while idle.
        let info = info
            .set_redis_settings(
                settings.set_protocol(ProtocolVersion::RESP3).set_skip_set_lib_name(),
            )
            .set_tcp_settings(TcpSettings::default().set_nodelay(true));

        let mut clients = Vec::new();
        if matches!(info.addr(), ConnectionAddr::TcpTls { .. })
            && let Some(pem) = helve_io::fetch::prepare_tls().map_err(invalid)?
        {
            let private = TlsCertificates { client_tls: None, root_cert: Some(pem) };
            clients.push(Client::build_with_tls(info.clone(), private).map_err(unusable)?);
        }
        clients.push(Client::open(info).map_err(unusable)?);
        // With no colon in a name, no key of one program is a key of another.
        let name = name.replace('%', "%25").replace(':', "%3A");
        Ok(Self { clients, prefix: format!("helve:{VERSION}:{name}:") })
    }
}

fn malformed(cause: &str) -> ToolError {
    invalid(format!(
        "the store's URL cannot be used: {cause}. Write redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], \
         or rediss:// for TLS, with any punctuation in the password percent-encoded."
    ))
}

fn invalid(message: String) -> ToolError {
    ToolError::new(code::INVALID_INPUT, message)
}
