//! Deferred tools, `tool_search` and `tool_call`.

#[path = "../../benches/search/github.rs"]
mod github;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use helve_core::{
    Answer, Call, Caller, Effect, Policy, Run, Tool, ToolBuilder, Toolset, ToolsetBuilder, Value,
    json, schema,
};

use crate::fixtures::{call, code, define, only, seeded};

fn echo(tool: ToolBuilder) -> Tool {
    tool.handler(|arguments: serde_json::Map<String, Value>, _| async { Value::from(arguments) })
}

fn garden() -> ToolsetBuilder {
    let tool = |name, effect, text| define(name, effect).description(text).deferred(true);
    let litres =
        schema::object([("litres", schema::integer().max(9).description("From the tap."))]);
    let crop = schema::enum_of(["leek", "rhubarb"]);
    let rows = schema::array(schema::object([("cropKind", crop)]));
    Toolset::builder("garden").tools([
        echo(define("weather", Effect::Read).description("Say whether to water the beds.")),
        echo(tool("water_bed", Effect::Write, "Irrigate one bed.").input(litres)),
        echo(
            tool("sowSeeds", Effect::Write, "Plant rows.").input(schema::object([("rows", rows)])),
        ),
        echo(
            tool("delete_tree", Effect::Destructive, "Fell a tree.")
                .title("Chainsaw")
                .confirm(true),
        ),
        echo(tool("readHTTPSensors", Effect::Read, "Measure the soil. 土壌を測る")),
    ])
}

fn names<'a>(tools: impl Iterator<Item = &'a Tool>) -> String {
    tools.map(Tool::name).collect::<Vec<_>>().join(" ")
}

fn search(query: &str) -> Call {
    Call::new("tool_search", json!({"query": query}))
}

fn through(name: &str, arguments: Value) -> Call {
    Call::new("tool_call", json!({"name": name, "arguments": arguments}))
}

#[test]
fn search_reads_every_field_and_puts_a_named_tool_first() {
    let toolset = garden().build().unwrap();
    for (query, found) in [
        ("watering the beds", "water_bed weather"),
        ("seed", "sowSeeds"),
        ("http", "readHTTPSensors"),
        ("sensor", "readHTTPSensors"),
        ("CHAINSAW", "delete_tree"),
        ("irrigation", "water_bed"),
        ("irrig", "water_bed"),
        ("litre", "water_bed"),
        ("tap", "water_bed"),
        ("kind", "sowSeeds"),
        ("rhubarb", "sowSeeds"),
        ("remove", "delete_tree"),
        ("土壌", "readHTTPSensors"),
        ("irrigate one bed with litres, or sow-seeds", "sowSeeds water_bed weather"),
        ("the zeppelin", ""),
        ("", ""),
        (" ?! ", ""),
    ] {
        assert_eq!(names(toolset.search(query, None)), found, "{query}");
    }
    assert_eq!(names(toolset.search(&format!("{} tree", "é".repeat(1 << 20)), None)), "");

    let tool = |name| echo(define(name, Effect::Read));
    let tools = ["stop_virtual_machine", "start_virtual_machine", "a_b", "a-b", "stop"].map(tool);
    let toolset = Toolset::builder("t").tools(tools).build().unwrap();
    assert_eq!(names(toolset.search("stop the VMs", None).take(1)), "stop_virtual_machine");
    assert_eq!(names(toolset.search("a-b", None)), "a-b a_b");
}

#[test]
fn the_two_tools_are_derived_anew_for_every_toolset() {
    let toolset = garden().build().unwrap();
    let listed = |toolset: &Toolset| names(toolset.listing(None));
    let effect = |toolset: &Toolset| toolset.get("tool_call").map(Tool::effect);
    assert_eq!(listed(&toolset), "weather tool_search tool_call");
    assert_eq!((toolset.len(), effect(&toolset)), (5, Some(Effect::Destructive)));
    assert!(toolset.discovery_tools(None).all(|tool| tool.verify().is_empty()));
    assert_eq!(
        toolset.get("tool_search").unwrap().description(),
        "Find tools that are not listed, and get their definitions. Run one with tool_call. \
         It has 4 tools: water_bed, sowSeeds, delete_tree, readHTTPSensors."
    );

    let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| toolset.namespaced(name).unwrap());
    assert_eq!(listed(&a), "a_weather tool_search tool_call");
    let all = Toolset::builder("all").merge(&a).merge(&b).merge(&c).merge(&d).build().unwrap();
    assert_eq!(listed(&all), "a_weather b_weather c_weather d_weather tool_search tool_call");
    let overview =
        "16 tools. Namespaces: a, b, c, d. Topics: bed, http, seeds, sensors, sow, tree, water.";
    assert!(all.get("tool_search").unwrap().description().ends_with(overview));

    assert_eq!(effect(&Policy::new().read_only(true).apply(&toolset)), Some(Effect::Read));
    assert_eq!(listed(&Policy::new().defer("*").unwrap().apply(&toolset)), "tool_search tool_call");
    assert_eq!(
        listed(&Policy::new().allow("water*").unwrap().apply(&toolset)),
        "tool_search tool_call"
    );
    let plain = toolset.filter(|tool| !tool.is_deferred());
    assert_eq!((&*listed(&plain), effect(&plain)), ("weather", None));
    assert_eq!(plain.check(search("bed")).unwrap_err().code(), "unknown_tool");
}

#[tokio::test]
async fn taken_names_are_left_to_their_owners() {
    let taken = ["tool_call", "tool_search_2"].map(|name| echo(define(name, Effect::Read)));
    let toolset = garden().tools(taken).build().unwrap();
    assert_eq!(names(toolset.discovery_tools(None)), "tool_search_3 tool_call_3");
    assert!(toolset.get("tool_search_3").unwrap().description().contains("with tool_call_3."));
    let envelope = json!({"name": "water_bed", "arguments": {"litres": 1}});
    let own = toolset.call(Call::new("tool_call", envelope.clone())).await;
    assert_eq!(own.text(), envelope.to_string());
    assert_eq!(toolset.call(Call::new("tool_call_3", envelope)).await.text(), r#"{"litres":1}"#);
}

#[tokio::test]
async fn a_caller_learns_nothing_of_the_tools_hidden_from_it() {
    let toolset = garden()
        .allow_if(|tool, caller| match caller {
            Some(caller) => caller.has_scope(tool.name()),
            None => !tool.is_deferred(),
        })
        .build()
        .unwrap();
    assert_eq!(names(toolset.listing(None)), "weather");
    assert_eq!(code(&toolset.call(search("tree")).await), "unknown_tool");
    assert_eq!(code(&toolset.call(through("water_bed", json!({}))).await), "unknown_tool");

    let ann = Caller::new("ann").with_scopes(["water_bed"]);
    let listed: Vec<_> = toolset.listing(Some(&ann)).collect();
    assert_eq!(
        listed.iter().map(|tool| tool.effect()).collect::<Vec<_>>(),
        [Effect::Read, Effect::Write]
    );
    assert!(listed[0].description().ends_with("Run one with tool_call."));
    let found = toolset.call(search("delete_tree water").caller(ann.clone())).await;
    assert_eq!(found.text(), toolset.get("water_bed").unwrap().definition().to_string());
    for hidden in ["delete_tree", "weather"] {
        let outcome = toolset.call(through(hidden, json!({})).caller(ann.clone())).await;
        assert_eq!(code(&outcome), "unknown_tool");
        assert_eq!(outcome.text(), toolset.call(call(hidden).caller(ann.clone())).await.text());
    }
}

#[tokio::test]
async fn tool_search_gives_whole_definitions_at_every_limit() {
    let toolset = garden().build().unwrap();
    let query = "water_bed sowSeeds delete_tree weather";
    let whole = toolset.call(search(query)).await;
    let definition = |name| toolset.get(name).unwrap().definition().to_string();
    let lines = ["water_bed", "sowSeeds", "delete_tree"].map(definition);
    assert_eq!(whole.text(), lines.join("\n"));
    let one = Call::new("tool_search", json!({"query": query, "limit": 1}));
    assert_eq!(toolset.call(one).await.text(), lines[0]);

    let shortest = lines.iter().map(String::len).min().unwrap();
    for limit in (1..whole.text().len()).step_by(7) {
        let outcome = toolset.call(search(query).result_limit(limit)).await;
        assert_eq!(code(&outcome), if limit < shortest { "output_limit" } else { "ok" });
        let is_whole =
            |line: &str| lines.iter().any(|whole| whole == line) || line.starts_with("No room");
        assert!(
            outcome.is_error() || outcome.omitted() == 0 && outcome.text().lines().all(is_whole)
        );
    }
    let tight = toolset.call(search(query).result_limit(whole.text().len() - 1)).await;
    assert!(tight.text().ends_with("}\nNo room for: delete_tree. Search for one by its name."));
    assert_eq!(
        toolset.call(search("weather")).await.text(),
        "No deferred tool matches \"weather\". Try other words."
    );
}

#[tokio::test]
async fn tool_call_is_approved_charged_and_observed_once_as_the_inner_tool() {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let (observed, asked) = (heard.clone(), heard.clone());
    let toolset = garden().observer(move |record| {
        let line = format!("{} {} {}", record.call_id(), record.name(), code(record.outcome()));
        observed.lock().unwrap().push(line);
    });
    let (toolset, run) = (toolset.build().unwrap(), Run::new());
    let fell = through("delete_tree", json!({})).id("1").in_run(&run).asker(move |question| {
        asked.lock().unwrap().push(question.message().to_owned());
        async { Ok(Answer::Accept(json!({}))) }
    });
    toolset.call(fell).await;
    assert_eq!(run.spent().tool_calls, 1);
    toolset.call(through("delete_tree", json!({})).id("2")).await;
    toolset.call(through("weather", json!({})).id("3")).await;
    toolset.call(search("tree").id("4")).await;
    assert_eq!(
        *heard.lock().unwrap(),
        [
            "Allow delete_tree (destructive) to run?",
            "1 delete_tree ok",
            "2 delete_tree denied",
            "3 tool_call invalid_input",
            "4 tool_search ok"
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn tool_call_answers_as_a_direct_call_does() {
    let deferred = |name| define(name, Effect::Read).deferred(true);
    let slow = deferred("slow").timeout(Duration::from_secs(500));
    let toolset = garden()
        .tool(slow.handler(|(), _| std::future::pending::<String>()))
        .tool(deferred("long").result_limit(200).handler(|(), _| async { "x".repeat(999) }))
        .build()
        .unwrap();
    for (name, arguments, expected) in [
        ("water_bed", json!({"litres": "3"}), "ok"),
        ("water_bed", json!({"liters": 10}), "invalid_input"),
        ("waterbed", json!({}), "unknown_tool"),
        ("slow", json!({}), "timeout"),
        ("long", Value::Null, "ok"),
    ] {
        let direct = toolset.call(Call::new(name, arguments.clone())).await;
        let wrapped = toolset.call(through(name, arguments)).await;
        assert_eq!((code(&wrapped), wrapped.text()), (expected, direct.text()));
    }
}

#[tokio::test]
async fn the_envelope_is_repaired_and_holds_only_deferred_tools() {
    let toolset = garden().build().unwrap();
    let text = r#"{"name": "water_bed", "arguments": "{\"litres\": \"3\"}"}"#;
    assert_eq!(
        toolset.check(Call::from_text("tool_call", text)).unwrap(),
        json!({"name": "water_bed", "arguments": {"litres": 3}})
    );
    let refusal = |call| toolset.check(call).unwrap_err().message().to_owned();
    assert!(refusal(through("water_bed", json!({}))).starts_with("water_bed was not run"));
    assert!(refusal(through("water_bed", json!([]))).starts_with("tool_call was not run"));
    for name in ["weather", "tool_search", "tool_call"] {
        let reason = format!("\"{name}\" is not a deferred tool. Call it directly.");
        assert_eq!(refusal(through(name, json!({}))), format!("tool_call was not run; {reason}"));
    }

    let copied = garden().tools(toolset.discovery_tools(None).cloned()).build().unwrap();
    assert_eq!(
        copied.call(through("water_bed", json!({"litres": 2}))).await.text(),
        r#"{"litres":2}"#
    );
    assert_eq!(code(&copied.call(through("weather", json!({}))).await), "invalid_input");
}

#[test]
fn deferring_githubs_tools_shrinks_the_listing_by_95_percent() {
    let Some(tools) = github::tools() else { return };
    let toolset = Toolset::builder("github").tools(tools).build().unwrap();
    let deferred = Policy::new().defer("*").unwrap().apply(&toolset);
    let [before, after] = [&toolset, &deferred].map(|toolset| {
        toolset.listing(None).map(Tool::definition).collect::<Value>().to_string().len()
    });
    assert!(after * 20 <= before, "{before} bytes became {after}");
    assert_eq!(names(deferred.listing(None)), "tool_search tool_call");
    for name in toolset.tools().map(Tool::name) {
        assert_eq!(names(deferred.search(name, None).take(1)), name);
    }
}

proptest::proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn any_text_is_searched_and_a_tool_is_found_by_its_name(name in "[a-zA-Z0-9_.-]{1,12}", text in "\\PC{0,40}") {
        let toolset = only(echo(define(&name, Effect::Read).description(format!("A {text}"))));
        assert!(toolset.search(&text, None).count() <= 1);
        assert_eq!(names(toolset.search(&name, None)), name);
    }
}
