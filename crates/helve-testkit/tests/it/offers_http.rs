//! What only HTTP can show of resources and prompts: callers, and clients with no session.

use helve_testkit::http::{ACCEPT, Server};
use helve_testkit::mcp::{self, LEGACY};
use serde_json::{Value, json};

use crate::program::command;

const TOKEN: &str = "0123456789abcdef0123456789abcdef";

fn farm() -> Server {
    let mut serve = command("offers_fixture", &["serve", "--http", "0", "--sessionless"]);
    Server::start(serve.env("HELVE_HTTP_TOKEN", TOKEN)).unwrap()
}

fn request(farm: &Server, method: &str, params: Value) -> Value {
    let headers =
        format!("{ACCEPT}Authorization: Bearer {TOKEN}\r\nMCP-Protocol-Version: {LEGACY}\r\n");
    farm.post_with("/mcp", &headers, mcp::request(1, method, params)).json()
}

#[test]
fn the_caller_reaches_gates_and_handlers() {
    let farm = farm();
    let books = request(&farm, "resources/read", json!({"uri": "farm://books"}));
    assert_eq!(books["result"]["contents"][0]["text"], "for bearer", "{books}");
    assert_eq!(request(&farm, "prompts/list", json!({}))["result"]["prompts"][1]["name"], "plans");
}

#[test]
fn a_client_with_no_session_is_promised_no_updates() {
    let farm = farm();
    let hello = request(&farm, "initialize", json!({"protocolVersion": "2025-11-25"}));
    assert_eq!(hello["result"]["capabilities"]["resources"], json!({}), "{hello}");
    let refused = request(&farm, "resources/subscribe", json!({"uri": "farm://rules"}));
    assert_eq!(refused["error"]["code"], -32601, "{refused}");
}
