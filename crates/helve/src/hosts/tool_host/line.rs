//! Reads one line of the protocol. Pure: the same bytes always give the same result.

use std::fmt;
use std::time::Duration;

use helve_core::text::quote;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Envelope, Isolation, PROTOCOL, Reply, Request};

/// The host remembers runs by their ids, so an id's size has a bound of its own.
const MAX_RUN_ID: usize = 1024;
/// The greatest whole number that JavaScript holds exactly.
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

const KEYS: [&str; 12] = [
    "invoke_id",
    "protocol",
    "op",
    "run_id",
    "tool",
    "input",
    "timeout_ms",
    "tenant",
    "tool_call_id",
    "binding_ref",
    "profile_ref",
    "trust_tier",
];

/// A line that was understood. An operation carries its `invoke_id`.
#[derive(Debug)]
pub enum Message {
    /// Asks for the tools.
    Handshake(String),
    /// Asks whether the host is ready.
    Health(String),
    /// Calls a tool.
    Call(Box<Request>),
}

impl Message {
    pub(super) fn invoke_id(&self) -> &str {
        match self {
            Self::Handshake(id) | Self::Health(id) => id,
            Self::Call(request) => &request.invoke_id,
        }
    }
}

/// Reads a line that is not blank.
///
/// # Errors
/// The reply that a bad line gets.
pub fn parse_line(line: &[u8]) -> Result<Message, Reply> {
    let fields = str::from_utf8(line)
        .map_err(|error| format!("the line is not UTF-8: {error}."))
        .and_then(|line| match line.trim_start().starts_with('{') {
            true => serde_json::from_str::<Fields>(line)
                .map_err(|error| format!("the line is not valid JSON: {error}.")),
            false => Err("the line is not a JSON object. Send one object a line.".to_owned()),
        })
        .map_err(|why| refusal(None, &why))?;
    fields.message().map_err(|why| refusal(fields.text("invoke_id"), &why))
}

/// The reply to a line that is no request.
pub(super) fn refusal(invoke_id: Option<String>, why: &str) -> Reply {
    Reply::failure(invoke_id, &format!("invalid request: {why}"))
}

/// The values of [`KEYS`], still as text, so that a line takes no more memory than its size.
struct Fields<'a>([Option<&'a RawValue>; KEYS.len()]);

impl<'a> Fields<'a> {
    fn message(&self) -> Result<Message, String> {
        if self.raw("protocol").is_some() && self.text("protocol").as_deref() != Some(PROTOCOL) {
            return Err(format!("protocol must be \"{PROTOCOL}\", or be left out."));
        }
        let invoke_id = self.required("invoke_id")?;
        let timeout = self.timeout()?;
        let operation = self.text("op");
        let input = self.raw("input").unwrap_or(if operation.is_some() { "{}" } else { "" });
        match operation.as_deref() {
            _ if !input.starts_with('{') => Err("input must be a JSON object.".to_owned()),
            Some("handshake") => Ok(Message::Handshake(invoke_id)),
            Some("health") => Ok(Message::Health(invoke_id)),
            Some(other) => {
                Err(format!("op must be \"handshake\" or \"health\", not {}.", quote(other)))
            }
            None => Ok(Message::Call(Box::new(Request {
                invoke_id,
                tool: self.required("tool")?,
                run_id: self.run_id()?,
                envelope: self.envelope()?,
                input: input.to_owned(),
                timeout,
                cancel: None,
            }))),
        }
    }

    fn raw(&self, key: &str) -> Option<&'a str> {
        self.0[position(key)?].map(RawValue::get)
    }

    /// The protocol reads anything but a non-empty string as no string.
    fn text(&self, key: &str) -> Option<String> {
        serde_json::from_str(self.raw(key)?).ok().filter(|text: &String| !text.is_empty())
    }

    fn required(&self, key: &str) -> Result<String, String> {
        self.text(key).ok_or_else(|| format!("{key} must be a string that is not empty."))
    }

    fn run_id(&self) -> Result<String, String> {
        Some(self.required("run_id")?)
            .filter(|id| id.len() <= MAX_RUN_ID)
            .ok_or_else(|| format!("run_id must be at most {MAX_RUN_ID} bytes long."))
    }

    fn timeout(&self) -> Result<Option<Duration>, String> {
        let Some(raw) = self.raw("timeout_ms") else { return Ok(None) };
        match serde_json::from_str::<f64>(raw) {
            Ok(ms) if ms.fract() == 0.0 && (1.0..=MAX_SAFE_INTEGER).contains(&ms) => {
                Ok(Some(Duration::from_millis(ms as u64)))
            }
            _ => {
                Err("timeout_ms must be a whole number from 1 to 2^53 - 1, or be left out."
                    .to_owned())
            }
        }
    }

    fn envelope(&self) -> Result<Envelope, String> {
        let trust_tier = match self.text("trust_tier").as_deref() {
            None if self.raw("trust_tier").is_none() => None,
            Some("process") => Some(Isolation::Process),
            Some("container") => Some(Isolation::Container),
            Some("remote") => Some(Isolation::Remote),
            _ => return Err(r#"trust_tier must be "process", "container" or "remote"."#.to_owned()),
        };
        Ok(Envelope {
            tenant: self.text("tenant"),
            tool_call_id: self.text("tool_call_id"),
            binding_ref: self.text("binding_ref"),
            profile_ref: self.text("profile_ref"),
            trust_tier,
        })
    }
}

fn position(key: &str) -> Option<usize> {
    KEYS.iter().position(|known| *known == key)
}

/// By hand, since a derived reader refuses a repeated key (JavaScript takes the last) and takes
/// `null` for absent.
impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self([None; KEYS.len()]))
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            if let Some(position) = position(&key) {
                self.0[position] = Some(value);
            }
        }
        Ok(self)
    }
}
