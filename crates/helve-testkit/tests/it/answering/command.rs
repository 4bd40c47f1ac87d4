//! `answer TARGET`.

use helve::{Value, json};
use helve_testkit::{Ended, finish};

use super::wire::{call, result};
use crate::parity::FIXTURE;
use crate::program::program;

fn run(line: &str, input: impl ToString) -> Ended {
    finish(program(FIXTURE).args(line.split_whitespace()), input.to_string())
}

#[test]
fn one_call_gets_one_result_under_the_shared_options_and_exit_0_even_if_it_failed() {
    let fell = call("bedrock", "1", "fell", &json!({"tree": "ash"}));
    let refused = run("answer bedrock", &fell);
    assert_eq!((refused.status, &refused.json()["toolResult"]["status"]), (0, &json!("error")));
    let approved = run("--yes answer bedrock", &fell).json();
    assert_eq!(approved, result("bedrock", "1", "fell", "felled ash", false));
    assert_eq!(run("answer bedrock", " []").success(), "[]\n");

    let plant = call("openai", "1", "plant", &json!({"tree": "ash"}));
    let spent = run("--budget tool_calls=1 answer openai", json!([plant, plant])).json();
    assert_eq!(spent[0]["output"], "planted ash");
    assert!(spent[1]["output"].as_str().unwrap().starts_with("budget_exceeded: "), "{spent}");
}

#[test]
fn results_have_the_default_cap() {
    let long = call("openai", "1", "pick", &json!({"items": ["a".repeat(150_000)]}));
    let length = |line| run(line, &long).json()["output"].as_str().unwrap().len();
    assert!((99_990..=100_000).contains(&length("answer openai")));
    assert_eq!(length("--result-limit 0 answer openai"), 150_000);
}

#[test]
fn input_that_cannot_be_answered_is_bad_usage() {
    let many = Value::from(vec![0; 1281]).to_string();
    for (input, words) in [
        ("", "must be a tool call, or an array of them, as JSON: EOF"),
        ("[{}", "must be a tool call, or an array of them, as JSON: EOF"),
        (r#"{"name": "plant"}"#, r#"malformed: "id" is missing. A call has the form {"type""#),
        (&many, "has 1281 calls, and at most 1280 may run or wait"),
    ] {
        let stderr = run("answer anthropic", input).failure(2);
        assert!(stderr.contains(words), "{stderr}");
    }
    assert!(run("answer nobody", "[]").failure(2).contains("anthropic"));
}

#[test]
fn a_call_that_is_malformed_or_too_deep_to_parse_costs_only_itself() {
    let good = call("anthropic", "1", "repeat", &json!({"word": "ho"}));
    let deep = good.to_string().replace("\"ho\"", &("[".repeat(5000) + &"]".repeat(5000)));
    let ended = run("answer anthropic", format!("[{deep}, 7, {good}]"));
    let results = ended.json();
    assert!(results[0]["content"].as_str().unwrap().contains(" 64 "), "{results}");
    assert_eq!((&results[1]["tool_use_id"], &results[1]["is_error"]), (&json!(null), &json!(true)));
    assert_eq!(results[2], result("anthropic", "1", "repeat", "ho ho", false));
    assert!(ended.stderr.starts_with("warning: call 2: the tool call is malformed"), "{ended:?}");
    assert_eq!(ended.status, 0);
}
