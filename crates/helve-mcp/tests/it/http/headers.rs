use helve_core::schema::{array, number, object, string};
use helve_core::{Context, Effect, Tool, Toolset};
use reqwest::Method;
use serde_json::{Value, json};

use super::served::*;

const MISMATCH: (u16, i64) = (400, -32020);
const SERVED: (u16, i64) = (200, 0);

#[tokio::test]
async fn the_content_type_and_accept_are_checked() {
    let served = Served::new().await;
    let json = "application/json";
    for (content_type, accept, expected) in [
        ("Application/JSON; charset=utf-8", "*/*", 200),
        (json, "text/*;q=0.5, application/json", 200),
        ("text/plain", "*/*", 415),
        ("application/json-seq", "*/*", 415),
        (json, json, 406),
        (json, "text/event-stream", 406),
        (json, "*/*, text/event-stream;q=0", 406),
    ] {
        let body = request("initialize", json!({"protocolVersion": LEGACY})).to_string();
        let post = served.request(Method::POST).header("content-type", content_type);
        assert_eq!(
            status(post.header("accept", accept).body(body)).await,
            expected,
            "{content_type} {accept}"
        );
    }
    let session = served.session("ann").await;
    assert_eq!(status(session.request(Method::GET).header("accept", json)).await, 406);
    for method in [Method::GET, Method::DELETE, Method::PUT] {
        let response = send(served.request(method)).await;
        assert_eq!(
            (response.status().as_u16(), response.headers()["allow"].as_bytes()),
            (405, &b"POST"[..])
        );
    }
}

#[tokio::test]
async fn a_modern_error_has_its_status_and_its_requests_id() {
    let served = Served::new().await;
    let mut future = modern("tools/list", json!({}));
    future["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2099-01-01".into();
    let versioned =
        |message: &Value, version| served.post(message).header("mcp-protocol-version", version);
    let mut unable = modern("tools/call", json!({"name": "ask"}));
    unable["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    for (request, status, code) in [
        (served.modern("no/such", json!({})), 404, -32601),
        (served.modern("ping", json!({})), 404, -32601),
        (served.modern("initialize", json!({})), 404, -32601),
        (served.call("no_such"), 200, -32602),
        (served.call("ask").body(unable.to_string()), 400, -32021),
        (served.call("who").body(r#"{"id":1,"#), 400, -32700),
        (versioned(&request("tools/list", json!({})), MODERN), 400, -32602),
        (versioned(&request("tools/list", json!([])), MODERN), 400, -32602),
        (versioned(&request("tools/list", json!({})), "2099-01-01"), 400, -32022),
        (versioned(&future, "2099-01-01"), 400, -32022),
        (versioned(&future, MODERN), 400, -32020),
    ] {
        let (got, body) = reply(request).await;
        assert_eq!(
            (got, &body["error"]["code"], &body["id"]),
            (status, &json!(code), &json!(1)),
            "{body}"
        );
    }
}

#[tokio::test]
async fn the_routing_headers_must_agree_with_the_body() {
    let served = Served::new().await;
    let (version, method, name) =
        (("mcp-protocol-version", MODERN), ("mcp-method", "tools/call"), ("mcp-name", "who"));
    for (headers, expected) in [
        (&[version, method, name][..], SERVED),
        (&[version, method, ("mcp-name", "=?base64?d2hv?=")], SERVED),
        (&[method, name], MISMATCH),
        (&[("mcp-protocol-version", LEGACY), method, name], MISMATCH),
        (&[version, name], MISMATCH),
        (&[version, ("mcp-method", "TOOLS/CALL"), name], MISMATCH),
        (&[version, method], MISMATCH),
        (&[version, method, ("mcp-name", "steps")], MISMATCH),
        (&[version, method, name, name], MISMATCH),
    ] {
        let post = served.post(&modern("tools/call", json!({"name": "who"})));
        let post = headers.iter().fold(post, |post, (name, value)| post.header(*name, *value));
        assert_eq!(refusal(post).await, expected, "{headers:?}");
    }
}

#[tokio::test]
async fn marked_arguments_must_agree_with_their_headers() {
    let served = Served::new().await;
    let (plot, row) = ("mcp-param-plot", "mcp-param-row");
    for (arguments, header, expected) in [
        (json!({"plot": "north"}), Some((plot, "north")), SERVED),
        (json!({"plot": "é"}), Some((plot, "=?base64?w6k=?=")), SERVED),
        (json!({"plot": null}), None, SERVED),
        (json!({"at": {"row": 3}}), Some((row, "3.0")), SERVED),
        (json!({"at": {"row": 3.0}}), Some((row, "3")), SERVED),
        (json!({"plot": "north"}), None, MISMATCH),
        (json!({"plot": "north"}), Some((plot, "south")), MISMATCH),
        (json!({"plot": "3"}), Some((plot, "3.0")), MISMATCH),
        (json!({"plot": "é"}), Some((plot, "=?base64?w6k?=")), MISMATCH),
        (json!({}), Some((plot, "north")), MISMATCH),
        (json!({"at": {"row": 3}}), Some((row, "4")), MISMATCH),
        // Repair would hand these to the tool as objects.
        (json!({"at": r#"{"row": 3}"#}), None, MISMATCH),
        (json!(r#"{"plot": "north"}"#), None, MISMATCH),
    ] {
        let call = served.modern("tools/call", json!({"name": "route", "arguments": arguments}));
        let call = header.into_iter().fold(call, |call, (name, value)| call.header(name, value));
        assert_eq!(refusal(call).await, expected, "{arguments} {header:?}");
    }
    let hidden = |caller| {
        let params = json!({"name": "private", "arguments": {"plot": "north"}});
        served.modern("tools/call", params).header("x-caller", caller)
    };
    assert_eq!(
        (refusal(hidden("ann")).await, refusal(hidden("bob")).await),
        (MISMATCH, (200, -32602))
    );
}

#[test]
fn a_mark_that_clients_would_refuse_fails_the_build() {
    for (fields, expected) in [
        (vec![("a", number().header("A"))], r#"is on "a", which is no string, integer or boolean"#),
        (vec![("a", string().header("A B"))], r#"on "a" is no name for a header"#),
        (vec![("a", array(string().header("A")))], "is not on a plain property"),
        (vec![("a", string().header("A")), ("b", string().header("a"))], r#"names "a" twice"#),
    ] {
        let tool = Tool::builder("dig", Effect::Read).description("Dig.").input(object(fields));
        let tool = tool.handler(|_: Value, _: Context| async { "" });
        let error = Toolset::builder("garden").tool(tool).build().unwrap_err().to_string();
        assert!(error.contains(&format!("has an x-mcp-header that {expected}")), "{error}");
    }
}
