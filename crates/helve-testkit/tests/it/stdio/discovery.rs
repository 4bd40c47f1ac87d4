//! Deferred tools, as a client meets them.

use helve_testkit::mcp::{Client, LEGACY, MODERN, text};
use serde_json::{Value, json};

use crate::program::program;

#[test]
fn a_client_finds_and_runs_a_deferred_tool() {
    for revision in [MODERN, LEGACY] {
        let mut client = Client::serve(program("words").args(["--defer", "*"])).open(revision);
        let listed: Value = client.tools().iter().map(|tool| tool["name"].clone()).collect();
        assert_eq!(listed, json!(["tool_search", "tool_call"]));
        let found = client.call("tool_search", json!({"query": "repeating words"}));
        let found: Value = serde_json::from_str(text(&found)).unwrap();
        assert_eq!(found["inputSchema"]["required"], json!(["word"]));
        for (arguments, is_error) in [(json!({"word": "ho"}), false), (json!({"wrod": "ho"}), true)]
        {
            let envelope = json!({"name": found["name"], "arguments": arguments});
            let result = client.call("tool_call", envelope);
            assert_eq!(result["isError"] == true, is_error);
            assert_eq!(result, client.call("repeat", arguments));
        }
    }
}
