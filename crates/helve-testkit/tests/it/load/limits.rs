//! Each limit at its default, on every host: at it, just over it and far over it, and then moved by its
//! variable. The process is under a cap on memory and on time, and must take the next call.

use std::io::Read;
use std::process::Command;
use std::time::Instant;

use helve::json;
use helve_testkit::http::Server;
use helve_testkit::{PATIENCE, feed};
use tempfile::TempDir;

use super::dialect::Dialect;
use super::host::{Host, SERVERS, Way, every_way};
use super::platform::allow_many_connections;
use crate::program::program;

const MIB: usize = 1 << 20;
/// In MiB.
const MEMORY: usize = 192;

fn capped(mebibytes: usize) -> Command {
    helve_testkit::capped(mebibytes, &mut program("load_fixture"))
}

fn start(way: Way, variables: &[(&str, &str)]) -> Host {
    start_within(MEMORY, way, variables)
}

fn start_within(mebibytes: usize, way: Way, variables: &[(&str, &str)]) -> Host {
    println!("{way:?} {variables:?}");
    let mut command = capped(mebibytes);
    command.envs(variables.iter().copied());
    Host::start(way, command)
}

/// The two eras of MCP read a message with the same code, so a costly case takes one on each transport.
fn one_era(way: &Way) -> bool {
    !matches!(way, Way::Stdio(Dialect::Modern) | Way::Http(Dialect::Legacy))
}

#[track_caller]
fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "no {words:?} in {:?}", &text[..text.floor_char_boundary(2000)]);
}

/// Arguments with an array of `count` times `item` under `key`.
fn array(key: &str, item: &str, count: usize) -> String {
    format!(r#"{{"{key}":[{}{item}]}}"#, format!("{item},").repeat(count - 1))
}

fn nested(levels: usize) -> String {
    format!("{}0{}", "[".repeat(levels), "]".repeat(levels))
}

#[test]
fn a_message_has_at_most_16_mib() {
    for way in every_way().filter(one_era) {
        let mut host = start(way, &[]);
        assert_eq!(host.call_of_size(16 * MIB), "taken");
        for bytes in [16 * MIB + 1, (MEMORY + 8) * MIB] {
            let refusal = host.call_of_size(bytes);
            assert_says(&refusal, "limit");
            assert_says(&refusal, "16777216");
        }
        host.assert_works();
    }
    for way in every_way() {
        let mut host = start(way, &[("HELVE_MESSAGE_BYTE_LIMIT", "1234")]);
        assert_eq!(host.call_of_size(1234), "taken");
        assert_says(&host.call_of_size(1235), "1234");
    }
}

#[test]
fn arguments_nest_at_most_64_deep() {
    let of = |levels: usize| format!(r#"{{"any":{}}}"#, nested(levels - 1));
    for way in every_way() {
        for (variable, limit) in [("", 64), ("100", 100)] {
            let mut host = start(way, &[("HELVE_NESTING_LIMIT", variable)]);
            assert_eq!(host.call("take", &of(limit)), "taken");
            for levels in [limit + 1, 100_000] {
                let words = format!("at most {limit} levels deep, the limit on nesting");
                assert_says(&host.call("take", &of(levels)), &words);
            }
            host.assert_works();
        }
    }
}

#[test]
fn arguments_hold_at_most_500_000_values() {
    let words = |limit| format!("at most {limit} values, the limit on values");
    for way in every_way().filter(one_era) {
        let mut host = start(way, &[]);
        // The object and the array are two of them.
        assert_eq!(host.call("take", &array("any", "0", 499_998)), "taken");
        assert_says(&host.call("take", &array("any", "0", 499_999)), &words(500_000));
        // Few commas, and 1.2 million values that would take twice the cap.
        assert_says(&host.call("take", &array("any", &nested(60), 20_000)), &words(500_000));
        host.assert_works();

        let mut host = start(way, &[("HELVE_VALUE_LIMIT", "10")]);
        assert_eq!(host.call("take", &array("any", "[ ]", 8)), "taken");
        assert_says(&host.call("take", &array("any", "[ ]", 9)), &words(10));
    }
}

#[test]
fn an_error_lists_at_most_20_problems() {
    for way in every_way() {
        for (variable, limit) in [("", 20), ("3", 3)] {
            let mut host = start(way, &[("HELVE_PROBLEM_LIMIT", variable)]);
            for count in [limit, limit + 1, limit * 250] {
                let error = host.call("take", &array("numbers", "true", count));
                assert_eq!(error.matches("\n- numbers[").count(), limit, "{error}");
                let is_cut = error.ends_with(&format!(" more; one error lists at most {limit}."));
                assert_eq!(is_cut, count > limit, "{error}");
            }
            host.assert_works();
        }
    }
}

#[test]
fn a_result_has_at_most_100_000_characters() {
    let give = |host: &mut Host, n: usize| host.call("give", &format!(r#"{{"n":{n}}}"#));
    for way in every_way() {
        for (variable, limit) in [("", 100_000), ("500", 500)] {
            let mut host = start(way, &[("HELVE_RESULT_CHAR_LIMIT", variable)]);
            assert!(give(&mut host, limit) == "é".repeat(limit));
            if way == Way::Once(Dialect::Call) && variable.is_empty() {
                assert!(give(&mut host, limit + 1) == "é".repeat(limit + 1));
                continue;
            }
            for n in [limit + 1, limit * 100] {
                let text = give(&mut host, n);
                assert!((limit - 10..=limit).contains(&text.chars().count()));
                let omitted = n - text.matches('é').count();
                assert_says(&text.replace('é', ""), &format!("{omitted} of {n} characters left"));
            }
            host.assert_works();
        }
    }
}

fn default_deadline(way: Way) -> u64 {
    if way == Way::Stdio(Dialect::ToolHost) { 30 } else { 120 }
}

fn nap(host: &mut Host, seconds: u64) -> String {
    host.call("nap", &format!(r#"{{"seconds":{seconds}}}"#))
}

#[test]
fn a_call_has_a_deadline_of_120_seconds() {
    for way in every_way() {
        let left: f64 = nap(&mut start(way, &[]), 0).parse().unwrap();
        let deadline = default_deadline(way) as f64;
        assert!((deadline - 10.0..=deadline).contains(&left), "{left}");

        let mut host = start(way, &[("HELVE_TIMEOUT_MS", "50")]);
        assert_eq!(
            nap(&mut host, 9999),
            "timeout: nap did not finish within its deadline of 50 ms."
        );
        host.assert_works();
    }
}

#[test]
#[ignore = "it waits for two minutes"]
fn the_default_deadline_passes_in_real_time() {
    std::thread::scope(|scope| {
        for way in every_way() {
            let deadline = default_deadline(way);
            scope.spawn(move || nap(&mut start(way, &[]), deadline - 2).parse::<f64>().unwrap());
            scope.spawn(move || {
                let (mut host, began) = (start(way, &[]), Instant::now());
                assert_says(&nap(&mut host, 9999), &format!("its deadline of {deadline} s."));
                assert!(began.elapsed().as_secs() >= deadline);
                host.assert_works();
            });
        }
    });
}

/// Makes `admitted + refused` calls that wait for a file. Exactly `refused` are answered before it exists.
fn crowd(host: &mut Host, any: &str, admitted: usize, refused: usize, words: &str) {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("released");
    let arguments = format!(r#"{{"any":{any},"file":{}}}"#, json!(file));
    (0..admitted + refused).for_each(|_| host.begin("take", &arguments));
    for _ in 0..refused {
        let refusal = host.next_answer();
        assert!(refusal.starts_with("busy: take was not run; "), "{refusal}");
        assert_says(&refusal, words);
    }
    std::fs::write(file, "").unwrap();
    (0..admitted).for_each(|_| assert_eq!(host.next_answer(), "taken"));
    host.assert_works();
}

#[test]
fn at_most_256_calls_run_and_1024_wait() {
    allow_many_connections();
    for way in SERVERS {
        if one_era(&way) {
            // Over HTTP, more than this would meet the limit on connections first.
            let far = if matches!(way, Way::Http(_)) { 700 } else { 3000 };
            // On a loaded machine, the first call may wait for minutes until the last has come.
            let mut host = start(way, &[("HELVE_TIMEOUT_MS", "900000")]);
            crowd(&mut host, "0", 1280, far, "256 running and 1024 waiting calls");
        }
        let mut host = start(way, &[("HELVE_RUNNING_LIMIT", "2"), ("HELVE_WAITING_LIMIT", "3")]);
        crowd(&mut host, "0", 5, 1, "2 running and 3 waiting calls");
    }
}

#[test]
fn calls_together_hold_at_most_four_times_the_values_of_one() {
    let any = json!(vec![0; 19_990]).to_string();
    for way in SERVERS.into_iter().filter(one_era) {
        // All of them together would not fit. The cap is meant for arguments, so it must not
        // depend on how many threads start, each with a stack and an arena of the allocator.
        let variables = [
            ("HELVE_VALUE_LIMIT", "20000"),
            ("MALLOC_ARENA_MAX", "1"),
            ("RUST_MIN_STACK", "1048576"),
        ];
        let mut host = start_within(48, way, &variables);
        crowd(&mut host, &any, 4, 30, "limit of 80000 values");
        crowd(&mut host, &any, 4, 1, "limit of 80000 values");
    }
}

#[test]
fn answer_takes_as_many_calls_as_may_run_and_wait() {
    let answer = |mebibytes, call: &str, count: usize| {
        let calls = format!("{call},").repeat(count - 1);
        let input = b"[".chain(calls.as_bytes()).chain(call.as_bytes()).chain(&b"]"[..]);
        feed(capped(mebibytes).args(["answer", "anthropic"]), input).both()
    };
    let call = Dialect::Answer.request(1, "take", "{}");
    assert_eq!(answer(MEMORY, &call, 1280).matches("taken").count(), 1280);
    assert_says(&answer(MEMORY, &call, 1281), "at most 1280 may run or wait");
    assert_says(&answer(48, "0", 3_000_000), "at most 1280 may run or wait");

    // Their arguments would not fit if all were parsed at once.
    let call = Dialect::Answer.request(1, "take", &array("any", &nested(10), 100));
    assert_eq!(answer(48, &call, 250).matches("taken").count(), 250);
}

#[tokio::test]
async fn a_call_has_at_most_10_rounds_of_input_on_either_side() {
    use helve::Answer;
    use helve::mcp::client::{Client, Endpoint};

    for (variable, client_limit, limit, words) in [
        ("", Some(1000), 10, "asked more questions than the limit of 10 rounds"),
        ("12", Some(1000), 12, "asked more questions than the limit of 12 rounds"),
        ("1000", None, 10, "the server asked for more input than the limit of 10 rounds"),
        ("1000", Some(12), 12, "the server asked for more input than the limit of 12 rounds"),
    ] {
        let mut command = capped(MEMORY);
        let stdio = Endpoint::stdio(command.get_program())
            .args(command.get_args())
            .args(["serve"])
            .env("TOKIO_WORKER_THREADS", "2")
            .env("HELVE_INPUT_ROUND_LIMIT", variable);
        let server = Server::run(command.env("HELVE_INPUT_ROUND_LIMIT", variable));
        for endpoint in [stdio, Endpoint::http(format!("http://{}/mcp", server.address))] {
            let builder = Client::builder(endpoint).probe_timeout(PATIENCE);
            let builder = client_limit.into_iter().fold(builder, |it, n| it.max_rounds(n));
            let client = builder.connect().await.unwrap();
            for tool in ["quiz", "quiz_once"] {
                for n in [1_000_000, limit + 1, limit] {
                    let request = client.request(tool, json!({"n": n}));
                    let request = request.on_input(|_| async { Ok(Answer::Accept(json!({}))) });
                    let said = request.send().await;
                    let said = said.map_or_else(|it| it.to_string(), |it| it.text().to_owned());
                    assert_says(&said, if n == limit { "answered" } else { words });
                }
            }
            client.close().await;
        }
    }
}
