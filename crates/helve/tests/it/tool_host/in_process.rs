//! The development host, and toolsets that were not written for Zero-AR.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use helve::prelude::*;
use helve::schema::{imported, object, raw, string};
use helve::tool_host::{Disclosure, Envelope, Request, ToolHost, make_id, parse_line};
use helve::{Budget, CancellationToken, Run, ToolBuilder, ToolsetHandle, Value};
use helve_testkit::seeded;
use proptest::prelude::{any, prop, prop_assert, prop_oneof, proptest};

fn define(name: &str) -> ToolBuilder {
    Tool::builder(name, Effect::Read).description("A tool.")
}

fn named(name: &str) -> Tool {
    define(name).handler(|(): (), context: Context| async move { context.tool().name().to_owned() })
}

fn toolset(tools: impl IntoIterator<Item = Tool>) -> Toolset {
    Toolset::builder("test").tools(tools).build().unwrap()
}

fn request(tool: &str) -> Request {
    Request::new(tool, json!({}))
}

#[test]
fn required_fields_are_published_in_the_declared_order() {
    let written = || object([("row", string()), ("bed", string())]);
    let [first, second] = [written(), written().keyword("required", ["bed", "row"])].map(|input| {
        let tool = define("sow").input(input).handler(|_: Value, _| async {});
        ToolHost::new(toolset([tool])).manifests().remove(0)
    });
    assert_eq!(first.as_json()["input_schema"]["required"], json!(["row", "bed"]));
    assert_eq!(second.as_json()["input_schema"]["required"], json!(["bed", "row"]));
    assert_ne!(first.manifest_ref(), second.manifest_ref());
}

#[tokio::test]
async fn every_tool_gets_a_legal_name_that_reaches_it() {
    let expected = [
        ("a-b", "a-b"),
        ("a-b-7af53b2c", "a_b"),
        ("files.read-all", "files.read_all"),
        ("getuser-787a24c0", "getUser"),
        ("t-7z--x-62253ee2", "7z._x"),
    ];
    let host = ToolHost::new(toolset(expected.map(|(_, own)| named(own))));
    let manifests = host.manifests();
    assert_eq!(manifests.len(), expected.len());
    for (manifest, (mapped, own)) in manifests.iter().zip(expected) {
        assert_eq!(manifest.name(), mapped);
        assert_eq!(host.invoke(request(mapped)).await.output(), Some(&json!({"text": own})));
    }
}

#[tokio::test]
async fn every_result_is_an_object_that_fits_its_manifest() {
    let nested = json!({"type": "array", "items": {"$ref": "#"}});
    let cases = [
        (define("a").handler(|(): (), _| async { "hi" }), json!({"text": "hi"})),
        (
            define("a").handler(|(): (), _| async { json!([1]) }),
            json!({"text": "[1]", "data": [1]}),
        ),
        (define("a").handler(|(): (), _| async { Json(vec![1]) }), json!({"data": [1]})),
        (define("a").handler(|(): (), _| async { Json(None::<u8>) }), json!({"data": null})),
        (
            define("a").output(raw(nested.clone())).handler(|(): (), _| async { json!([[[]]]) }),
            json!({"data": [[[]]]}),
        ),
        (
            define("a").output(imported(nested)).handler(|(): (), _| async { json!([[[]]]) }),
            json!({"data": [[[]]]}),
        ),
        (
            define("a").handler(|(): (), _| async { Content::image("x", "image/png") }),
            json!({"text": "", "content": [{"type": "image", "data": "eA==", "mimeType": "image/png"}]}),
        ),
    ];
    for (tool, expected) in cases {
        let host = ToolHost::new(toolset([tool]));
        assert_eq!(host.invoke(request("a")).await.output(), Some(&expected));
        let schema = imported(host.manifests()[0].as_json()["output_schema"].clone());
        let judge = toolset([define("judge").input(schema).handler(|_: Value, _| async {})]);
        judge.check(Call::new("judge", expected).repair(false)).unwrap();
        judge.check(Call::new("judge", json!({}))).unwrap_err();
    }
}

#[test]
fn a_manifest_stays_within_the_protocol() {
    let manifest = |tool: ToolBuilder| {
        let tools =
            Toolset::builder("test").version("4.5.6").tool(tool.handler(|(): (), _| async {}));
        ToolHost::new(tools.build().unwrap()).manifests()[0].as_json().clone()
    };
    for (own, expected) in [("v1.2-rc.3", "1.2.0"), ("1.2.3.4", "1.2.3"), ("latest", "4.5.6")] {
        assert_eq!(manifest(define("a").version(own))["version"], expected);
    }
    assert_eq!(ToolHost::new(toolset([named("a")])).manifests()[0].version(), "0.0.0");
    assert_eq!(manifest(define("a").timeout(Duration::ZERO))["timeout_ms"], Value::Null);
    assert_eq!(manifest(define("a").effect(Effect::Exec))["operation_class"], "effect-proposal");
    let long = manifest(define("a").extension(Disclosure::new().use_when("🌱".repeat(251))));
    assert_eq!(long["disclosure"], json!({"use_when": "🌱".repeat(249) + "…"}));
}

#[tokio::test]
async fn a_handler_sees_the_ids_and_the_envelope() {
    let tool = define("a").handler(|(): (), context: Context| async move {
        let Envelope { tenant, trust_tier, .. } = context.extension().unwrap();
        json!([context.call_id(), context.run_id(), tenant, trust_tier])
    });
    let line = r#"{"invoke_id":"i","run_id":"r","tool":"a","input":{},"tenant":"t","trust_tier":"remote"}"#;
    let reply = ToolHost::new(toolset([tool])).answer(line).await;
    assert_eq!(reply.output().unwrap()["data"], json!(["i", "r", "t", "remote"]));

    let id = make_id("ctl");
    assert_eq!((id.len(), &id[..4], &id[16..17]), (36, "ctl_", "7"));
    assert!(id[4..].bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')), "{id}");
}

#[tokio::test]
async fn one_budget_and_one_cancellation_span_the_runs() {
    let run = Run::with_budget(Budget::new().tool_calls(1));
    let host = ToolHost::new(toolset([named("a")])).in_run(&run);
    let cancelled = CancellationToken::new();
    cancelled.cancel();
    let error = async |request| host.invoke(request).await.error().unwrap().to_owned();
    assert!(error(request("a").cancellation(cancelled)).await.starts_with("aborted: "));
    assert!(host.invoke(request("a")).await.is_ok());
    assert!(error(request("a")).await.starts_with("budget_exceeded: "));
    run.cancel();
    assert!(error(request("a")).await.starts_with("aborted: "));
}

#[tokio::test]
async fn only_the_longest_idle_run_is_closed_to_make_room() {
    let closed = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&closed);
    let tool = define("a").handler(move |(): (), context: Context| {
        let (log, id) = (Arc::clone(&log), context.run_id().unwrap().to_owned());
        context.on_close(async move { log.lock().unwrap().push(id) });
        async {}
    });
    let hang = define("hang").handler(|(): (), _| std::future::pending::<()>());
    let host = ToolHost::new(toolset([tool, hang]));
    let busy = host.invoke(request("hang").timeout(Duration::ZERO));
    let others = async {
        for run in (0..1023).chain([0, 1023]) {
            assert!(host.invoke(request("a").run_id(run.to_string())).await.is_ok());
        }
        tokio::task::yield_now().await;
        assert_eq!(*closed.lock().unwrap(), ["1"]);
        host.close().await;
    };
    let (busy, ()) = tokio::join!(biased; busy, others);
    assert!(busy.error().unwrap().starts_with("aborted: "));
    assert_eq!(closed.lock().unwrap().len(), 1025);
}

#[tokio::test]
async fn a_deferred_tool_has_no_manifest_and_can_be_called() {
    let rare = define("rare_one").deferred(true).handler(|(): (), _| async { Json(7) });
    let host = ToolHost::new(toolset([rare]));
    let manifests = host.manifests();
    assert!(manifests.iter().map(|tool| tool.name()).eq(["tool-call", "tool-search"]));
    assert_eq!(host.invoke(request("rare-one")).await.output(), Some(&json!({"data": 7})));
    let reply = host.invoke(Request::new("tool-call", json!({"name": "rare_one"}))).await;
    assert_eq!(reply.output(), Some(&json!({"text": "7", "data": 7})), "{reply}");
}

#[tokio::test]
async fn a_replaced_toolset_is_followed() {
    let handle = ToolsetHandle::new(toolset([named("old_tool")]));
    let host = ToolHost::new(handle.clone());
    assert_eq!(host.manifests()[0].name(), "old-tool");
    handle.replace(toolset([named("new_tool")]));
    assert_eq!(host.manifests()[0].name(), "new-tool");
    assert!(host.invoke(request("new-tool")).await.is_ok());
    assert!(host.invoke(request("old-tool")).await.error().unwrap().starts_with("unknown_tool: "));
}

#[test]
fn the_envelope_is_read_as_javascript_reads_it() {
    let long_run = format!(r#""run_id":"{}""#, "r".repeat(1025));
    for (field, is_valid) in [
        (r#""timeout_ms":1e3"#, true),
        (r#""tool":"again""#, true),
        (r#""op":null,"tenant":7"#, true),
        (r#""timeout_ms":null"#, false),
        (r#""timeout_ms":1.5"#, false),
        (r#""timeout_ms":1e300"#, false),
        (r#""protocol":null"#, false),
        (r#""trust_tier":3"#, false),
        (r#""tool":"""#, false),
        (r#""input":"{}""#, false),
        (&long_run, false),
    ] {
        let line = format!(r#"{{"invoke_id":"i","run_id":"r","tool":"a","input": {{}},{field}}}"#);
        let refused = parse_line(line.as_bytes()).err();
        assert_eq!(
            refused.as_ref().map(|reply| reply.invoke_id()),
            (!is_valid).then_some("i"),
            "{field}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(5, 256))]

    #[test]
    fn a_damaged_line_is_read_or_refused_on_one_line(
        damage in prop::collection::vec((0..80_usize, prop_oneof![any::<u8>(), 32..127_u8]), 1..4),
    ) {
        let mut line = br#"{"invoke_id":"i\n","run_id":"r","tool":"a","input":{"a":[1]},"timeout_ms":10000}"#.to_vec();
        damage.into_iter().for_each(|(at, byte)| line[at] = byte);
        if let Err(reply) = parse_line(&line) {
            let text = reply.to_string();
            prop_assert!(!text.contains('\n') && serde_json::from_str::<Value>(&text)?["ok"] == false);
        }
    }
}
