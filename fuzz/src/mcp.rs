//! One message to the MCP server, in each era. It goes to the router in process, through no socket.

use std::sync::LazyLock;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{HeaderValue, Request};
use helve::mcp::{Server, StreamableHttp};
use helve::serde::de::IgnoredAny;
use helve::{Value, serde_json};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

use super::tools::{block_on, garden};

const INTERNAL_ERROR: i32 = -32603;

static ROUTER: LazyLock<Router> =
    LazyLock::new(|| StreamableHttp::new(Server::new(garden())).sessionless(true).router());

pub fn check(data: &[u8]) {
    let message: Value = serde_json::from_slice(data).unwrap_or_default();
    // Its answer never ends.
    if message["method"] == "subscriptions/listen" {
        return;
    }
    // Only then is it sure that no key was repeated.
    let is_plain = data.trim_ascii() == message.to_string().as_bytes();
    let is_call = is_plain && message["jsonrpc"] == "2.0" && message["method"].is_string();
    for revision in ["2025-03-26", "2026-07-28"] {
        let Some(answers) = block_on(post(data, &message, revision)) else { continue };
        assert!(answers.len() <= message.as_array().map_or(1, Vec::len).max(1) || !is_plain);
        for answer in &answers {
            assert_eq!(answer["jsonrpc"], "2.0", "{answer}");
            assert_ne!(answer["result"].is_object(), answer["error"]["code"].is_i64(), "{answer}");
            assert_ne!(answer["error"]["code"], INTERNAL_ERROR, "{answer}");
        }
        if is_call && (message["id"].is_string() || message["id"].is_number()) {
            assert!(answers.iter().map(|answer| &answer["id"]).eq([&message["id"]]), "{answers:?}");
        }
    }
}

/// The answers, less any notifications. `None` if one repeats an id that a `Value` cannot hold.
async fn post(data: &[u8], message: &Value, revision: &str) -> Option<Vec<Value>> {
    let mut request = Request::post("/mcp")
        .header("content-type", "application/json")
        .header("mcp-protocol-version", revision);
    let mirrored = [("mcp-method", &message["method"]), ("mcp-name", &message["params"]["name"])];
    for (name, value) in mirrored {
        if let Some(Ok(value)) = value.as_str().map(HeaderValue::from_str) {
            request = request.header(name, value);
        }
    }
    let request = request.body(Body::from(data.to_vec())).unwrap();
    let response = TowerToHyperService::new(ROUTER.clone()).call(request).await.unwrap();
    assert!(!response.status().is_server_error(), "{response:?}");
    let body = to_bytes(response.into_body(), 1 << 20).await.unwrap();

    let lines = str::from_utf8(&body).unwrap().lines();
    let texts = lines.filter_map(|line| match line.starts_with(['{', '[']) {
        true => Some(line),
        false => line.strip_prefix("data:"),
    });
    let mut answers = Vec::new();
    for text in texts {
        serde_json::from_str::<IgnoredAny>(text).unwrap();
        match serde_json::from_str(text).ok()? {
            Value::Array(batch) => answers.extend(batch),
            one => answers.push(one),
        }
    }
    answers.retain(|answer| answer.get("method").is_none());
    Some(answers)
}
