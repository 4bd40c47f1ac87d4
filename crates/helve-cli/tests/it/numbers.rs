//! A large number reaches a server exactly or is refused, in the same words on every way in.

use std::process::Command;

use helve_testkit::http::{Server, modern_call};
use helve_testkit::{Process, Scratch, finish};

use crate::HELVE;

/// Its tool `take` answers with the text of `n` as it arrived, and with large numbers as data.
const SERVER: &str = r#"
while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  n=$(printf %s "$line" | sed -n 's/.*"n":\([^,}]*\).*/\1/p')
  case $line in
    *server/discover*) result='{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}' ;;
    *tools/list*) result='{"tools":[{"name":"take","inputSchema":{"type":"object","properties":{"n":{"type":"number"}}}}]}' ;;
    *tools/call*) result='{"content":[{"type":"text","text":"got '$n'."}],"structuredContent":{"a":25000000000000000001,"b":6.02e23,"c":18446744073709551615}}' ;;
    *) continue ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done
"#;

fn helve(scratch: &Scratch, args: &[&str]) -> Command {
    scratch.write("server.sh", SERVER);
    let mut helve = scratch.command(HELVE);
    helve.args(["--stdio", "sh server.sh"]).args(args);
    helve
}

/// All that `helve` prints, or a server's first answer.
fn run(args: &[&str], input: &str) -> String {
    let scratch = Scratch::new();
    if args[0] != "serve" {
        return finish(&mut helve(&scratch, args), input).both();
    }
    let mut server = Process::spawn(&mut helve(&scratch, args));
    server.send(input);
    server.line().unwrap()
}

fn post(path: &str, body: &str) -> String {
    let scratch = Scratch::new();
    Server::run(&mut helve(&scratch, &[])).post_with(path, &modern_call("take"), body).body
}

#[test]
fn a_large_argument_is_exact_or_refused_on_every_host() {
    for (n, expected) in [
        ("25000000000000000001", "- n: 25000000000000000001 cannot be passed on exactly."),
        ("18446744073709551615", "got 18446744073709551615."),
        ("6.02e23", "got 6.02e+23."),
    ] {
        let json = format!(r#"{{"n":{n}}}"#);
        let meta = r#"{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#;
        let mcp = format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"take","arguments":{json},"_meta":{meta}}}}}"#
        );
        let invoke = format!(r#"{{"invoke_id":"1","run_id":"r","tool":"take","input":{json}}}"#);
        let tool_use = format!(r#"{{"type":"tool_use","id":"t","name":"take","input":{json}}}"#);
        for (way, printed) in [
            ("flag", run(&["take", "--n", n], "")),
            ("JSON", run(&["call", "take", &json], "")),
            ("repair", run(&["call", "take", &format!(r#"{{"n":"{n}"}}"#)], "")),
            ("answer", run(&["answer", "anthropic"], &tool_use)),
            ("Tool Host", run(&["serve", "--tool-host"], &invoke)),
            ("MCP on stdio", run(&["serve"], &mcp)),
            ("MCP over HTTP", post("/mcp", &mcp)),
            ("plain HTTP", post("/tools/take", &json)),
        ] {
            assert!(printed.contains(expected), "{way}, {n}: {printed}");
        }
    }
    assert!(run(&["take", "--n", "+025000000000000000001"], "").contains("cannot be passed on"));
}

#[test]
fn a_large_number_in_a_result_keeps_its_digits() {
    let printed = run(&["take", "--json"], "");
    let data = r#"{"a":"25000000000000000001","b":6.02e+23,"c":18446744073709551615}"#;
    assert!(printed.contains(data), "{printed}");
}
