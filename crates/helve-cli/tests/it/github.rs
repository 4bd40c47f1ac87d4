//! The 117 definitions of GitHub's MCP server, as subcommands of the real binary.
//!
//! They are not in the repository, but in `../shared/data`, beside the checkout.

use helve_testkit::{Scratch, ended, shared_data};
use serde_json::{Map, Value, json};

use crate::HELVE;

/// Lists `tools.json`, and answers each call with the request itself.
const SERVER: &str = r#"
while IFS= read -r line; do
  id=${line#*\"id\":}
  case $line in
    *'"method":"notifications/'*) continue ;;
    *'"method":"tools/call"'*) reply='"result":{"content":[],"structuredContent":'$line'}' ;;
    *'"method":"tools/list"'*) reply='"result":{"tools":'$(cat tools.json)'}' ;;
    *'"method":"initialize"'*) reply='"result":{"protocolVersion":"2025-11-25",'\
'"capabilities":{"tools":{}},"serverInfo":{"name":"github","version":"1"}}' ;;
    *) reply='"error":{"code":-32601,"message":"unknown method"}' ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "${id%%[,\}]*}" "$reply"
done
"#;

#[test]
fn every_github_tool_has_a_subcommand_whose_flags_reach_the_server() {
    let Some(text) = shared_data("github-tools.json") else { return };
    let tools: Vec<Value> = serde_json::from_str(&text).unwrap();
    assert_eq!(tools.len(), 117);
    let scratch = Scratch::new();
    scratch.write("tools.json", json!(tools).to_string());
    scratch.write("server.sh", SERVER);
    let helve = |args: &[String]| -> Value {
        let ended =
            ended(scratch.command(HELVE).args(["--stdio", "sh server.sh", "--json"]).args(args));
        assert!(ended.status == 0 && ended.stderr.is_empty(), "{args:?}: {ended:?}");
        ended.json()
    };

    let listed = helve(&["list".to_owned()]);
    assert_eq!(listed.as_array().unwrap().len(), tools.len());
    for (listed, tool) in listed.as_array().unwrap().iter().zip(&tools) {
        for key in ["name", "description", "icons"] {
            assert_eq!(listed[key], tool[key]);
        }
        assert_eq!(listed["inputSchema"], tool["inputSchema"]);
    }

    let check = |tool: &Value| {
        let mut args = vec![kebab(tool["name"].as_str().unwrap())];
        let mut expected = Map::new();
        for (key, schema) in tool["inputSchema"]["properties"].as_object().into_iter().flatten() {
            let value = sample(schema);
            args.extend(spell(&kebab(key), &value));
            expected.insert(key.clone(), value);
        }
        let sent = &helve(&args)["data"]["params"];
        assert_eq!((&sent["name"], &sent["arguments"]), (&tool["name"], &expected.into()));
    };
    std::thread::scope(|scope| {
        for half in tools.chunks(tools.len().div_ceil(2)) {
            scope.spawn(|| half.iter().for_each(check));
        }
    });
}

/// A value that fits `schema`. Its strings look like numbers, which only the schema can settle.
fn sample(schema: &Value) -> Value {
    if let Some(choice) = schema["enum"].as_array().and_then(|choices| choices.last()) {
        return choice.clone();
    }
    let branch = schema.get("oneOf").or(schema.get("anyOf")).map(|branches| &branches[0]);
    match (schema["type"].as_str(), branch) {
        (_, Some(branch)) => sample(branch),
        (Some("number" | "integer"), _) => schema.get("minimum").cloned().unwrap_or(json!(1)),
        (Some("boolean"), _) => json!(schema["default"] != true),
        (Some("array"), _) => json!([sample(&schema["items"]), sample(&schema["items"])]),
        (Some("object"), _) => {
            let fields = schema["properties"].as_object().into_iter().flatten();
            fields.map(|(key, field)| (key.clone(), sample(field))).collect()
        }
        _ => json!("42"),
    }
}

/// The words that a person would type to give `value`.
fn spell(flag: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Bool(true) => vec![format!("--{flag}")],
        Value::Bool(false) => vec![format!("--no-{flag}")],
        Value::Array(items) => items.iter().flat_map(|item| spell(flag, item)).collect(),
        Value::String(text) => vec![format!("--{flag}"), text.clone()],
        other => vec![format!("--{flag}"), other.to_string()],
    }
}

fn kebab(name: &str) -> String {
    let mut words = String::new();
    for (before, c) in " ".chars().chain(name.chars()).zip(name.chars()) {
        if before.is_lowercase() && c.is_uppercase() {
            words.push('-');
        }
        words.push(if c == '_' { '-' } else { c.to_ascii_lowercase() });
    }
    words
}
