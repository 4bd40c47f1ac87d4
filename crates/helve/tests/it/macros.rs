//! `#[tool]` and `#[data]`: the definitions they make, the calls they answer, the errors they give.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use helve::{
    Call, Context, Effect, Json, Outcome, State, Tool, ToolResult, Toolset, Value, data, json, tool,
};

async fn call(tool: Tool, arguments: Value) -> Outcome {
    let call = Call::new(tool.name(), arguments);
    let toolset = Toolset::builder("test").tool(tool).state(Greeting("hello")).build();
    toolset.expect("a valid toolset").call(call).await
}

struct Greeting(&'static str);

/// Repeat a word.
///
/// Notes:
///   - it keeps indentation
#[tool(effect = read)]
fn repeat(
    /// The word.
    #[arg(positional, length(min = 1, max = 5))]
    word: String,
    #[arg(range(min = 1, max = 10), description = "How often.")] times: Option<usize>,
) -> String {
    vec![word; times.unwrap_or(2)].join(" ")
}

#[test]
fn the_function_stays_a_function() {
    assert_eq!(repeat("a".into(), Some(3)), "a a a");
}

#[test]
fn the_signature_and_comments_make_the_definition() {
    let tool = repeat_tool();
    assert_eq!((tool.name(), tool.effect()), ("repeat", Effect::Read));
    assert_eq!(tool.description(), "Repeat a word.\n\nNotes:\n  - it keeps indentation");
    assert_eq!(tool.cli().positionals(), ["word"]);
    let expected = json!({
        "type": "object",
        "properties": {
            "word": {"type": "string", "description": "The word.", "minLength": 1, "maxLength": 5},
            "times": {"type": "integer", "description": "How often.", "minimum": 1, "maximum": 10},
        },
        "required": ["word"],
        "additionalProperties": false,
    });
    assert_eq!(tool.input_schema(), &expected);
}

#[tokio::test]
async fn rules_are_enforced() {
    assert_eq!(call(repeat_tool(), json!({"word": "a"})).await.text(), "a a");
    for arguments in [json!({}), json!({"word": ""}), json!({"word": "a", "times": 11})] {
        let outcome = call(repeat_tool(), arguments).await;
        assert!(outcome.text().starts_with("invalid_input: "), "{}", outcome.text());
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Tier(u8);

fn shout(outcome: &Outcome) -> String {
    outcome.text().to_uppercase()
}

#[tool(
    effect = destructive,
    name = "drop-table",
    title = "Drop a table",
    description = "Remove a table.",
    namespace = "db",
    version = "2.0.0",
    idempotent,
    open_world = false,
    confirm,
    deferred,
    snippet = "Removes tables",
    guideline = "Look first.",
    guideline = "Ask first.",
    secret = "DB_USER",
    secret = "DB_PASSWORD",
    timeout = "90s",
    cost(bytes = 4096),
    meta(owner = "ops", "example.com/tags" = ["a", {"b": null}]),
    extension = Tier(3),
    cli_skip,
    cli_formatter = shout,
)]
fn drop_table(#[arg(parser = str::parse::<Value>)] table: String) -> String {
    table
}

#[test]
fn every_key_means_the_builder_method_of_its_name() {
    let tool = drop_table_tool();
    assert_eq!((tool.name(), tool.effect()), ("drop-table", Effect::Destructive));
    assert_eq!((tool.title(), tool.description()), (Some("Drop a table"), "Remove a table."));
    assert_eq!((tool.namespace(), tool.version()), (Some("db"), Some("2.0.0")));
    assert!(tool.is_idempotent() && tool.needs_approval() && tool.is_deferred());
    assert!(!tool.is_open_world());
    assert_eq!(tool.snippet(), Some("Removes tables"));
    assert_eq!(tool.guidelines(), ["Look first.", "Ask first."]);
    assert_eq!(tool.secrets(), ["DB_USER", "DB_PASSWORD"]);
    assert_eq!(tool.timeout(), Some(Duration::from_secs(90)));
    assert_eq!(tool.cost(), Some(helve::Cost::Bytes(4096)));
    assert_eq!(tool.definition()["_meta"]["owner"], "ops");
    assert_eq!(tool.definition()["_meta"]["example.com/tags"], json!(["a", {"b": null}]));
    assert_eq!(tool.extension::<Tier>(), Some(&Tier(3)));
    assert!(tool.cli().is_skipped());
    assert_eq!(tool.cli().parse("table", "\"a\""), Some(Ok(json!("a"))));
    assert_eq!(tool.cli().format(&Outcome::from_text("done")).as_deref(), Some("DONE"));
}

/// Write much.
#[tool(
    effect = read,
    result_limit = 300,
    keep = tail,
    accepts = {"end": "y"},
    accepts = {"end": "z"},
    rejects = {"end": [1, null]},
)]
fn long(end: String) -> String {
    "a".repeat(1000) + &end
}

#[tokio::test]
async fn the_result_is_capped_at_the_chosen_end() {
    let outcome = call(long_tool(), json!({"end": "z"})).await;
    assert!(outcome.text().ends_with("aaz") && outcome.text().len() <= 300, "{}", outcome.text());
}

#[test]
fn examples_reach_the_definition() {
    let tool = long_tool();
    assert_eq!(tool.accepted_examples(), [json!({"end": "y"}), json!({"end": "z"})]);
    assert_eq!(tool.rejected_examples(), [json!({"end": [1, null]})]);
}

/// Show borrowed arguments.
#[tool(effect = read)]
async fn borrowed(
    r#type: &str,
    numbers: &[u8],
    path: &Path,
    note: Option<&str>,
    count: Option<&u8>,
) -> String {
    tokio::task::yield_now().await;
    format!("{type} {numbers:?} {} {note:?} {count:?}", path.display())
}

#[tokio::test]
async fn arguments_may_be_borrowed_and_raw() {
    let mut arguments = json!({"type": "t", "numbers": [1, 2], "path": "a/b"});
    assert_eq!(call(borrowed_tool(), arguments.clone()).await.text(), "t [1, 2] a/b None None");
    (arguments["note"], arguments["count"]) = (json!("n"), json!(7));
    assert_eq!(call(borrowed_tool(), arguments).await.text(), "t [1, 2] a/b Some(\"n\") Some(7)");
}

/// Take any JSON.
#[tool(effect = read)]
fn anything(needed: helve::Value, spare: Option<helve::Value>) -> String {
    format!("{needed} {spare:?}")
}

#[tokio::test]
async fn an_option_of_any_json_may_be_left_out() {
    assert_eq!(anything_tool().input_schema()["required"], json!(["needed"]));
    assert_eq!(call(anything_tool(), json!({"needed": 1})).await.text(), "1 None");
}

const SEPARATOR: &str = ",";

/// Show defaults.
#[tool(effect = read)]
fn defaults(
    #[arg(default)] all: bool,
    #[arg(default = 2 + 3)] limit: u32,
    #[arg(default = ".")] path: PathBuf,
    #[arg(default = SEPARATOR, rename = "sep")] separator: &str,
) -> String {
    format!("{all} {limit} {} {separator}", path.display())
}

#[tokio::test]
async fn defaults_are_published_and_used() {
    let tool = defaults_tool();
    let published = ["all", "limit", "path", "sep"]
        .map(|key| tool.input_schema()["properties"][key]["default"].clone());
    assert_eq!(published, [json!(false), json!(5), json!("."), json!(",")]);
    assert_eq!(call(tool.clone(), json!({})).await.text(), "false 5 . ,");
    assert_eq!(call(tool, json!({"limit": 1, "sep": ";"})).await.text(), "false 1 . ;");
}

/// Greet someone.
#[tool(effect = read)]
async fn greet(name: String, greeting: State<Greeting>, context: &Context) -> ToolResult<String> {
    let Greeting(word) = *greeting;
    Ok(format!("{word} {} from {}", name.parse::<u8>()?, context.tool().name()))
}

/// Greet nobody.
#[tool(effect = read)]
fn greet_sync(_: Context, greeting: &State<Greeting>) -> &'static str {
    let Greeting(word) = **greeting;
    word
}

#[tokio::test]
async fn state_and_context_are_supplied_and_are_not_arguments() {
    assert_eq!(greet_tool().input_schema()["properties"], json!({"name": {"type": "string"}}));
    assert_eq!(call(greet_tool(), json!({"name": "7"})).await.text(), "hello 7 from greet");
    assert_eq!(call(greet_sync_tool(), json!({})).await.text(), "hello");
    let failed = call(greet_tool(), json!({"name": "x"})).await;
    assert_eq!(failed.text(), "failed: invalid digit found in string");
}

#[test]
fn missing_state_is_found_by_build() {
    let error = Toolset::builder("test").tool(greet_tool()).build().expect_err("no state");
    assert!(error.to_string().contains("Greeting"), "{error}");
}

const MOST: usize = 3;

#[data]
#[derive(Debug)]
#[serde(rename_all = "snake_case")]
enum Order {
    OldestFirst,
    NewestFirst,
}

#[data]
struct Query {
    /// What to find.
    #[arg(length(min = 1), pattern = "^[a-z]+$", rename = "q")]
    text: String,
    #[arg(default = 20, range(min = -1, max = 5_000_000_000), description = "How many.")]
    limit: i64,
    #[arg(default = Order::NewestFirst)]
    order: Order,
    #[arg(length(max = MOST))]
    tags: Option<Vec<String>>,
    #[arg(length(max = MOST), default)]
    labels: BTreeMap<String, String>,
    #[arg(format = "date", header = "Since")]
    since: Option<String>,
}

/// Search, with the arguments in a struct.
#[tool(effect = read)]
fn search(#[arg(flatten)] query: Query) -> Json<Query> {
    Json(query)
}

/// Search, with the same arguments as parameters.
#[tool(effect = read)]
fn search_inline(
    /// What to find.
    #[arg(length(min = 1), pattern = "^[a-z]+$", rename = "q")]
    _: String,
    #[arg(default = 20, range(min = -1, max = 5_000_000_000), description = "How many.")]
    limit: i64,
    #[arg(default = Order::NewestFirst)] order: Order,
    #[arg(length(max = MOST))] tags: Option<Vec<String>>,
    #[arg(length(max = MOST), default)] labels: BTreeMap<String, String>,
    #[arg(format = "date", header = "Since")] since: Option<String>,
) -> String {
    format!("{limit} {order:?} {tags:?} {labels:?} {since:?}")
}

#[test]
fn a_rule_means_the_same_on_a_field_as_on_a_parameter() {
    let tool = search_tool();
    assert_eq!(tool.input_schema(), search_inline_tool().input_schema());
    let properties = &tool.input_schema()["properties"];
    assert_eq!(properties["q"]["pattern"], "^[a-z]+$");
    assert_eq!(properties["limit"]["minimum"], -1);
    assert_eq!(properties["limit"]["maximum"], 5_000_000_000_u64);
    assert_eq!(properties["order"]["enum"], json!(["oldest_first", "newest_first"]));
    assert_eq!(properties["tags"]["maxItems"], 3);
    assert_eq!(properties["labels"]["maxProperties"], 3);
    assert_eq!(properties["since"]["format"], "date");
    assert_eq!(properties["since"]["x-mcp-header"], "Since");
}

#[data]
struct Misruled {
    #[arg(length(max = 3))]
    count: u8,
}

/// Bound the length of a number.
#[tool(effect = read)]
fn misruled(_inner: Vec<Misruled>) {}

#[test]
fn a_rule_that_a_field_cannot_have_is_found_by_build() {
    let error = Toolset::builder("test").tool(misruled_tool()).build().expect_err("a wrong rule");
    let expected = "at _inner[].count, has a `length` rule, which does not apply";
    assert!(error.to_string().contains(expected), "{error}");
}

#[tokio::test]
async fn a_data_type_is_an_argument_and_a_result() {
    let outcome = call(search_tool(), json!({"q": "abc"})).await;
    let expected = json!({
        "q": "abc", "limit": 20, "order": "newest_first", "tags": null, "labels": {}, "since": null,
    });
    assert_eq!(outcome.data(), Some(&expected), "{}", outcome.text());
    assert!(search_tool().output_schema().is_some());
}

#[data(crate = helve_core)]
#[derive(serde::Serialize)]
struct Page<T> {
    items: Vec<T>,
    #[arg(default = "end")]
    next: String,
    #[cfg(any())]
    #[arg(default)]
    absent: NoSuchType,
}

#[data]
enum Shape {
    Circle {
        #[arg(default = 1.5)]
        radius: f64,
    },
}

#[test]
fn data_takes_generics_variants_cfg_and_derives_of_the_authors_own() {
    let page: Page<Shape> = serde_json::from_value(json!({"items": [{"Circle": {}}]})).unwrap();
    assert_eq!(json!(page), json!({"items": [{"Circle": {"radius": 1.5}}], "next": "end"}));
}

macro_rules! declare {
    ($name:ident, $effect:ident, $ty:ty, $timeout:expr) => {
        #[doc = concat!("Made by ", "a macro.")]
        #[tool(effect = $effect, timeout = $timeout, crate = helve_core)]
        fn $name($name: $ty, #[cfg(any())] absent: NoSuchType) -> usize {
            $name.len()
        }
    };
}
declare!(args, write, &str, "5m");

#[tokio::test]
async fn another_macro_may_write_the_tool() {
    assert_eq!(args_tool().description(), "Made by a macro.");
    assert_eq!(call(args_tool(), json!({"args": "abc"})).await.text(), "3");
}

#[test]
fn a_wrong_use_is_explained_at_the_authors_own_code() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
