//! Same mistake, same answer: the table of `data/parity.json` through every host in this crate.

#[path = "../../src/fixtures/parity.rs"]
pub(crate) mod tools;

use helve::{Call, Value, json};
use helve_testkit::http::{Server, in_session, modern_call};
use helve_testkit::mcp::{LEGACY, MODERN, modern, request};
use helve_testkit::{Process, ended, finish};
use serde::Deserialize;

use crate::program::{command, program, serve};

pub(crate) const FIXTURE: &str = "parity_fixture";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Case {
    name: String,
    tool: String,
    arguments: Value,
    text: String,
    is_error: bool,
    needs_repair: bool,
}

impl Case {
    #[track_caller]
    fn assert(&self, host: &str, text: Option<&str>, is_error: Option<bool>) {
        let expected = (Some(self.text.as_str()), Some(self.is_error));
        assert_eq!((text, is_error), expected, "{} on {host}", self.name);
    }

    #[track_caller]
    fn assert_outcome(&self, host: &str, outcome: &Value) {
        self.assert(host, outcome["text"].as_str(), outcome["isError"].as_bool());
    }

    /// MCP answers an unknown tool, and nothing else, with a protocol error.
    #[track_caller]
    fn assert_mcp(&self, host: &str, answer: &Value) {
        if self.text.starts_with("unknown_tool: ") {
            let error = &answer["error"];
            return self.assert(host, error["message"].as_str(), Some(error["code"] == -32602));
        }
        let result = &answer["result"];
        assert_eq!(result["content"].as_array().map(Vec::len), Some(1), "{answer}");
        self.assert(host, result["content"][0]["text"].as_str(), result["isError"].as_bool());
    }

    fn params(&self) -> Value {
        json!({"name": self.tool, "arguments": self.arguments})
    }
}

fn table() -> Vec<Case> {
    let cases: Vec<Case> = serde_json::from_str(include_str!("../data/parity.json")).unwrap();
    assert!(cases.len() >= 24);
    cases
}

#[tokio::test]
async fn the_library_gives_the_tables_answers_and_needs_repair_where_it_says() {
    let toolset = tools::toolset().build().unwrap();
    for case in table() {
        let call = || Call::new(&case.tool, case.arguments.clone());
        let outcome = toolset.call(call()).await;
        case.assert("the library", Some(outcome.text()), Some(outcome.is_error()));
        let unrepaired = toolset.call(call().repair(false)).await;
        assert_eq!(unrepaired != outcome, case.needs_repair, "{}", case.name);
    }
}

#[test]
fn the_command_line_agrees() {
    for case in table() {
        let call = |options: &[&str]| {
            // `call` caps a result only when asked.
            let mut command = command(FIXTURE, &["--result-limit", "100000"]);
            command.args(options).args(["call", &case.tool, &case.arguments.to_string()]);
            ended(&mut command)
        };
        case.assert_outcome("call --json", &call(&["--json"]).json());

        let ended = call(&[]);
        let line = format!("{}\n", case.text.strip_suffix('\n').unwrap_or(&case.text));
        if case.is_error {
            // Standard error is the program's log too: a panic comes before, and a hint after.
            assert!(format!("\n{}", ended.stderr).contains(&format!("\n{line}")), "{ended:?}");
            assert!(ended.status != 0 && ended.stdout.is_empty(), "{ended:?}");
        } else {
            assert_eq!(ended.success(), line, "{}", case.name);
        }
    }
}

#[test]
fn mcp_on_stdio_agrees() {
    for revision in [MODERN, LEGACY] {
        let mut client = serve(FIXTURE).open(revision);
        for case in table() {
            case.assert_mcp(revision, &client.request("tools/call", case.params()));
        }
    }
}

#[test]
fn plain_http_agrees() {
    let server = Server::run(&mut program(FIXTURE));
    for case in table() {
        let body = json!({"name": case.tool, "args": case.arguments});
        let by_path = server.post(&format!("/tools/{}", case.tool), &case.arguments);
        for (route, answer) in [("/call", server.post("/call", body)), ("/tools", by_path)] {
            case.assert_outcome(route, &answer.json());
            assert_eq!(answer.status != 200, case.is_error, "{} on {route}", case.name);
        }
    }
}

#[test]
fn mcp_on_http_agrees() {
    let server = Server::run(&mut program(FIXTURE));
    let session = in_session(&server.connect().open_session());
    let post = |headers: &str, params| {
        server.post_with("/mcp", headers, request(1, "tools/call", params)).json()
    };
    for case in table() {
        case.assert_mcp(LEGACY, &post(&session, case.params()));
        case.assert_mcp(MODERN, &post(&modern_call(&case.tool), modern(case.params(), &json!({}))));
    }
}

#[test]
fn every_providers_answer_agrees() {
    use crate::answering::wire::{TARGETS, call, result};

    let cases = table();
    for (target, options) in TARGETS.iter().flat_map(|t| [(t, &[][..]), (t, &["--strict"][..])]) {
        let calls: Value = cases
            .iter()
            .map(|case| call(target, &case.name, &case.tool, &case.arguments))
            .collect();
        let mut command = command(FIXTURE, &["answer", target]);
        let printed = finish(command.args(options), calls.to_string()).success();
        let results: Vec<Value> = serde_json::from_str(&printed).unwrap();
        assert_eq!(results.len(), cases.len());
        for (case, printed) in cases.iter().zip(results) {
            let expected = result(target, &case.name, &case.tool, &case.text, case.is_error);
            assert_eq!(printed, expected, "{target} {options:?}");
        }
    }
}

#[test]
fn the_tool_host_agrees_where_no_repair_is_needed() {
    let mut host = Process::spawn(&mut command(FIXTURE, &["serve", "--tool-host"]));
    for case in table() {
        let request =
            json!({"invoke_id": "1", "run_id": "r", "tool": case.tool, "input": case.arguments});
        let reply = host.ask(request);
        let text = reply["error"].as_str().or(reply["output"]["text"].as_str());
        // A tool with an output schema answers with its data, of which the text is the JSON.
        let text = text.map_or_else(|| reply["output"].to_string(), str::to_owned);
        if case.needs_repair {
            assert!(text.starts_with("invalid_input: "), "{}: {reply}", case.name);
        } else {
            case.assert("the Tool Host", Some(&text), reply["ok"].as_bool().map(|ok| !ok));
        }
    }
}
