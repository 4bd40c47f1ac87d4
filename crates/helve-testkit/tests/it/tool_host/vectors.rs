//! Against manifests and answers that were recorded from Zero-AR's own tool kit.

use helve::Value;
use helve_testkit::ended;

use super::start;
use crate::program::{command, run};

/// The exchanges that the tool kit lets through, and what we answer.
const REFUSED: [(&str, &str); 2] = [
    ("output above the declared byte cost is not refused", "budget_exceeded: "),
    (
        "undeclared field named like an Object.prototype member is dropped, not refused",
        "\n- constructor: unknown key.",
    ),
];

fn vectors(part: &str) -> Vec<Value> {
    let all: Value = serde_json::from_str(include_str!("../../data/zero-ar-vectors.json")).unwrap();
    all[part].as_array().unwrap().clone()
}

#[test]
fn all_six_manifests_hash_alike() {
    let tools = vectors("tools");
    assert_eq!(tools.len(), 6);
    for tool in tools {
        let mut export = command("tool_host_fixture", &["export", "zero-ar"]);
        let exported = ended(export.env("TOOLS", tool["id"].as_str().unwrap())).json();
        let is_it = |entry: &&Value| entry["manifest"]["name"] == tool["manifest"]["name"];
        let entry = exported.as_array().unwrap().iter().find(is_it).unwrap();
        let canonical = serde_json_canonicalizer::to_string(&entry["manifest"]).unwrap();
        assert_eq!(canonical, tool["canonical"]);
        assert_eq!(entry["manifest_ref"], tool["manifest_ref"]);
        assert_eq!(entry.as_object().unwrap().len(), 2);
    }
}

#[test]
fn the_exchanges_agree_but_for_two_that_we_refuse() {
    let mut host = start(&[], &[]);
    let (mut agreed, mut refused) = (0, 0);
    for exchange in vectors("exchanges") {
        let name = exchange["name"].as_str().unwrap();
        let mut answer = host.ask(exchange["request_line"].as_str().unwrap());
        let fields = answer.as_object_mut().unwrap();
        let (error, used) = (fields.remove("error"), fields.remove("used"));
        let text = error.as_ref().map_or("", |error| error.as_str().unwrap());
        assert_eq!(
            used.map(|used| used.as_u64().unwrap()).is_some(),
            exchange["has_used"],
            "{name}"
        );
        if let Some((_, reason)) = REFUSED.iter().find(|(refused, _)| *refused == name) {
            assert!(answer["ok"] == false && text.contains(reason), "{name}: {answer} {text}");
            refused += 1;
            continue;
        }
        assert_eq!(answer, exchange["answer"], "{name}: {text}");
        assert_eq!(!text.is_empty(), exchange["has_error"], "{name}");
        if let Some(part) = exchange["error_contains"].as_str() {
            assert!(text.contains(part) && !text.contains("sk-"), "{name}: {text}");
        }
        if let Some(path) = exchange["error_path"].as_str() {
            let first = text.lines().nth(1).unwrap().strip_prefix("- ").unwrap();
            let (ours, problem) = first.split_once(": ").unwrap();
            // For an undeclared key the tool kit names the object, and we name the key in it.
            let is_unknown = problem.starts_with("unknown key") && !ours.contains('.');
            let ours = if is_unknown { "input".to_owned() } else { format!("input.{ours}") };
            assert_eq!(ours, path, "{name}: {text}");
        }
        agreed += 1;
    }
    assert_eq!((agreed, refused), (27, 2));
}

#[test]
fn export_refuses_what_it_does_not_have() {
    let strict = run("tool_host_fixture", "export zero-ar --strict").failure(2);
    assert!(strict.contains("no strict form"), "{strict}");
    assert!(run("tool_host_fixture", "export zero").failure(2).contains("zero-ar"));
}
