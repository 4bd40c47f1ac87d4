//! A large number reaches a server exactly or is refused, in the same words on every way in.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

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

fn start(home: &TempDir, args: &[&str]) -> Child {
    std::fs::write(home.path().join("server.sh"), SERVER).unwrap();
    Command::new(env!("CARGO_BIN_EXE_helve"))
        .args(["--stdio", "sh server.sh"])
        .args(args)
        .env_clear()
        .env("HOME", home.path())
        .env("PATH", "/usr/bin:/bin")
        .current_dir(home.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// All that `helve` prints. A server's input stays open until it has answered.
fn run(args: &[&str], input: &str) -> String {
    let home = TempDir::new().unwrap();
    let mut child = start(&home, args);
    let mut printed = String::new();
    if !input.is_empty() {
        writeln!(child.stdin.as_mut().unwrap(), "{input}").unwrap();
    }
    if args[0] == "serve" {
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut printed).unwrap();
    }
    let output = child.wait_with_output().unwrap();
    printed + &String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

fn post(path: &str, body: &str) -> String {
    let home = TempDir::new().unwrap();
    let mut child = start(&home, &["serve", "--http", "0"]);
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    let address =
        log.find_map(|line| Some(line.ok()?.split_once("http://")?.1.to_owned())).unwrap();
    let mut client = TcpStream::connect(&address).unwrap();
    let length = body.len();
    write!(
        client,
        "POST {path} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\nContent-Length: {length}\r\n\
         Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n\
         MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: take\r\n\r\n{body}"
    )
    .unwrap();
    let mut answer = String::new();
    client.read_to_string(&mut answer).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    answer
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
