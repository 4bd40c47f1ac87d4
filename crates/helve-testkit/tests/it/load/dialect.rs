//! A call and its answer as each host spells them. Arguments stay text, so they may be of any size or depth.

use helve::Value;
use helve_testkit::http::{ACCEPT, in_session, modern_call};
use helve_testkit::mcp::MODERN;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dialect {
    Legacy,
    Modern,
    Plain,
    ToolHost,
    /// `call NAME -`
    Call,
    /// `answer anthropic`
    Answer,
}

impl Dialect {
    /// What stands before the arguments of a call, and what after.
    pub(super) fn around(self, id: u64, tool: &str) -> (String, String) {
        let before = match self {
            Self::Legacy | Self::Modern => {
                let mut meta = Vec::new();
                if reports_progress(tool) {
                    meta.push(format!(r#""progressToken":{id}"#));
                }
                if self == Self::Modern {
                    meta.push(format!(r#""io.modelcontextprotocol/protocolVersion":"{MODERN}""#));
                    meta.push(r#""io.modelcontextprotocol/clientCapabilities":{}"#.to_owned());
                }
                let meta = meta.join(",");
                let before = format!(
                    r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"_meta":{{{meta}}},"name":"{tool}","arguments":"#
                );
                return (before, "}}".to_owned());
            }
            Self::Call => return Default::default(),
            Self::Plain => format!(r#"{{"name":"{tool}","args":"#),
            Self::ToolHost => {
                format!(r#"{{"invoke_id":"{id}","run_id":"r","tool":"{tool}","input":"#)
            }
            Self::Answer => format!(r#"{{"type":"tool_use","id":"{id}","name":"{tool}","input":"#),
        };
        (before, "}".to_owned())
    }

    pub(super) fn request(self, id: u64, tool: &str, arguments: &str) -> String {
        let (before, after) = self.around(id, tool);
        [&before, arguments, &after].concat()
    }

    /// The path and the headers of a call over HTTP. Only a legacy one is in the `session`.
    pub(super) fn route(self, tool: &str, session: &str) -> (&'static str, String) {
        match self {
            Self::Legacy => ("/mcp", in_session(session)),
            Self::Modern => ("/mcp", modern_call(tool)),
            _ => ("/call", if reports_progress(tool) { ACCEPT } else { "" }.to_owned()),
        }
    }
}

fn reports_progress(tool: &str) -> bool {
    matches!(tool, "steps" | "hold" | "hold_sync")
}

/// What a model would read of a message in any dialect. `None` if it is no answer.
pub(super) fn text(message: &Value) -> Option<&str> {
    [
        &message["result"]["content"][0]["text"],
        &message["text"],
        &message["error"]["message"],
        &message["output"]["text"],
        &message["error"],
        &message["content"],
        &message["content"][0]["text"],
    ]
    .into_iter()
    .find_map(Value::as_str)
}

/// The messages in the body of an HTTP response, which is JSON or an event stream.
pub(super) fn messages(body: &str) -> Vec<Value> {
    let parse = |json| serde_json::from_str(json).unwrap_or_else(|_| panic!("not JSON: {json}"));
    if body.starts_with('{') {
        return vec![parse(body)];
    }
    body.lines().filter_map(|line| line.strip_prefix("data: ")).map(parse).collect()
}
