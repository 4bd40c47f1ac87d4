//! `x-mcp-header`: arguments that a tool wants copied into HTTP headers.

pub(crate) use helve_core::__private::headers_of;
use helve_core::__private::{HEADER_KEYWORD, ParamHeader};
use helve_core::text::quote;
use serde_json::Value;

use crate::client::transport::Headers;
use crate::client::{ClientError, Definition, ErrorKind};
use crate::protocol::param_headers::{encode, header_name, text};

pub(crate) fn uncallable(tool: &str, reason: &str) -> ClientError {
    let message =
        format!("the tool {} cannot be used: its {HEADER_KEYWORD} {reason}.", quote(tool));
    ClientError::new(ErrorKind::Protocol, message)
}

/// The headers for a call of `tool`.
pub(crate) fn headers(tool: &Definition, arguments: &Value) -> Result<Headers, ClientError> {
    let headers =
        headers_of(tool.input_schema()).map_err(|reason| uncallable(tool.name(), &reason))?;
    let header = |mark: ParamHeader| {
        let value = mark.path.iter().try_fold(arguments, |value, key| value.get(key))?;
        Some((header_name(&mark), encode(&text(value)?)))
    };
    Ok(headers.into_iter().filter_map(header).collect())
}
