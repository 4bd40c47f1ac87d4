use std::sync::{Arc, Mutex};

use helve_core::{
    Call, Caller, Content, Context, Effect, Level, Outcome, Ran, Tool, ToolError, ToolResult,
    Toolset, Value, json, schema,
};

use crate::fixtures::{call, code, define, only};

const VALUE: &str = "s3cr\"et-0123456789";

fn provided(tool: Tool) -> helve_core::ToolsetBuilder {
    Toolset::builder("t").tool(tool).secret_provider(|name, _| async move {
        Ok::<_, String>((name == "KEY").then(|| VALUE.to_owned()))
    })
}

#[tokio::test]
async fn a_tool_gets_the_secrets_that_it_declares_from_the_environment() {
    // Cargo sets both variables for a test.
    let tool = define("t", Effect::Read).secret("CARGO_PKG_NAME").blocking(|(): (), ctx| {
        let own = ctx.secret("CARGO_PKG_NAME").unwrap();
        format!("{} {own:?} {}", own.expose().len(), ctx.secret("CARGO_PKG_VERSION").unwrap_err())
    });
    assert_eq!(
        only(tool).call(call("t")).await.text(),
        "10 [redacted] internal: t did not declare the secret \"CARGO_PKG_VERSION\"."
    );
}

#[tokio::test]
async fn a_missing_secret_says_how_to_set_it_and_so_can_an_authors_error() {
    let outcome =
        only(define("t", Effect::Read).secret("HELVE_TEST_UNSET").handler(|(): (), _| async {}))
            .call(call("t"))
            .await;
    let guidance = "Ask the user to set HELVE_TEST_UNSET in the environment of this program, then restart it. \
                    Do not ask for the value in the conversation.";
    assert_eq!(
        outcome.text(),
        format!("missing_secret: t was not run; it needs the secret HELVE_TEST_UNSET.\n{guidance}")
    );
    assert_eq!(outcome.error().unwrap().ran(), Ran::No);
    let own =
        ToolError::new("expired", "the key has expired.").with_secret_guidance("HELVE_TEST_UNSET");
    assert_eq!(own.message(), format!("the key has expired.\n{guidance}"));
}

#[tokio::test]
async fn a_provider_sees_the_caller() {
    let toolset = Toolset::builder("t")
        .tool(
            define("t", Effect::Read)
                .secret("KEY")
                .blocking(|(): (), ctx| ctx.secret("KEY").map(|key| key.expose().len())),
        )
        .secret_provider(|_, caller: Option<Caller>| async move {
            match caller {
                Some(caller) if caller.id() == "down" => Err("the vault is sealed"),
                caller => Ok(caller.map(|caller| format!("key-{}", caller.id()))),
            }
        })
        .build()
        .unwrap();
    assert_eq!(toolset.call(call("t").caller(Caller::new("ab"))).await.text(), "6");
    assert_eq!(code(&toolset.call(call("t")).await), "missing_secret");
    assert_eq!(
        toolset.call(call("t").caller(Caller::new("down"))).await.text(),
        "unavailable: t was not run; the secret KEY could not be read: the vault is sealed"
    );
}

fn leak(way: &str, ctx: &Context) -> ToolResult<Outcome> {
    let value = ctx.secret("KEY")?.expose();
    ctx.progress(1.0, None, value);
    ctx.log(Level::Info, format!("{value:?} {ctx:?}"));
    Ok(match way {
        "text" => Outcome::from_text(format!("a {value} b")),
        "json" => {
            Outcome::from_text(json!({"key": value}).to_string()).with_data(json!({value: [value]}))
        }
        "blocks" => Outcome::from_content([
            Content::text(value),
            Content::resource_text(value, value),
            Content::link(value, value),
        ]),
        "cut" => Outcome::from_text(value.repeat(99)),
        "split" => return Err(format!("{}\u{1b}[0m{}", &value[..3], &value[3..]).into()),
        _ => return Err(ToolError::new("refused", value).with_detail(value, value)),
    })
}

#[tokio::test]
async fn a_value_is_redacted_in_a_url_and_in_base64() {
    let said = "?key=s3cr%22et-0123456789 Basic bWU6czNjciJldC0wMTIzNDU2Nzg5";
    let tool = define("t", Effect::Read).secret("KEY").blocking(move |(): (), _| said);
    let outcome = provided(tool).build().unwrap().call(call("t")).await;
    assert_eq!(outcome.text(), "?key=[redacted] Basic bWU6[redacted]");
}

#[tokio::test]
async fn no_value_leaves_a_call_by_any_way() {
    let seen = Arc::new(Mutex::new(String::new()));
    let (events, records) = (seen.clone(), seen.clone());
    let input = || schema::object([("way", schema::string())]);
    let leaking = |builder: helve_core::ToolBuilder| {
        builder
            .secret("KEY")
            .input(input())
            .blocking(|args: Value, ctx| leak(args["way"].as_str().unwrap(), &ctx))
    };
    let toolset = provided(leaking(define("t", Effect::Read)))
        .tool(leaking(
            define("typed", Effect::Read).output(schema::object([("n", schema::integer())])),
        ))
        .observer(move |record| {
            records.lock().unwrap().push_str(&format!("{record:?} {}", record.arguments()))
        })
        .build()
        .unwrap();
    for tool in ["t", "typed"] {
        for way in ["text", "json", "blocks", "cut", "split", "error", VALUE] {
            let events = events.clone();
            let call = Call::new(tool, json!({"way": way})).result_limit(300);
            let outcome =
                toolset
                    .call(call.on_event(move |event| {
                        events.lock().unwrap().push_str(&format!("{event:?}"))
                    }))
                    .await;
            let all = format!("{} {}", json!(outcome), std::mem::take(&mut *seen.lock().unwrap()));
            assert!(
                all.contains("[redacted]") && !all.contains("s3cr") && !all.contains("et-01"),
                "{tool} {way}: {all}"
            );
        }
    }
}

#[tokio::test]
async fn a_secret_from_the_environment_is_redacted_from_a_refusal_too() {
    let seen = Arc::new(Mutex::new(Value::Null));
    let sink = seen.clone();
    let tool = define("t", Effect::Read)
        .secret("CARGO_PKG_NAME")
        .input(schema::object([("n", schema::integer())]))
        .handler(|_: Value, _| async {});
    let toolset = Toolset::builder("t")
        .tool(tool)
        .observer(move |record| *sink.lock().unwrap() = record.arguments().clone())
        .build()
        .unwrap();
    let call = || Call::new("t", json!({"n": "helve-core"}));
    let outcome = toolset.call(call()).await;
    assert!(outcome.text().ends_with("not the string \"[redacted]\"."), "{}", outcome.text());
    assert_eq!(toolset.check(call()).unwrap_err().to_string(), outcome.text());
    assert_eq!(*seen.lock().unwrap(), json!({"n": "[redacted]"}));
}

#[tokio::test]
async fn a_secret_that_is_handed_to_a_nested_call_stays_out_of_its_record() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let sink = seen.clone();
    let outer =
        define("outer", Effect::Read).secret("KEY").handler(|(): (), ctx: Context| async move {
            let value = ctx.secret("KEY")?.expose();
            ctx.call(Call::new("inner", json!({"text": value}))).await;
            ctx.call(Call::new("inner", json!({"text": [value]}))).await;
            ToolResult::Ok(())
        });
    let inner = define("inner", Effect::Read)
        .input(schema::object([("text", schema::string())]))
        .handler(|args: Value, _| async { args });
    let toolset = provided(outer)
        .tool(inner)
        .observer(move |record| {
            sink.lock().unwrap().push(format!("{record:?} {}", record.arguments()))
        })
        .build()
        .unwrap();
    toolset.call(call("outer")).await;
    let seen = seen.lock().unwrap();
    assert!(
        seen[..2].iter().all(|record| record.contains("[redacted]") && !record.contains("s3cr")),
        "{seen:?}"
    );
}
