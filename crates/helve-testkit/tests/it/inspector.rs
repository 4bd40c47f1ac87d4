//! The inspector's guards and routes, in programs that are built on `helve`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use helve_testkit::http::{Server, Wire};
use helve_testkit::inspector::Page;
use helve_testkit::mcp::{Client, LEGACY};
use helve_testkit::platform::{NOBODY, is_root};
use helve_testkit::{Process, Scratch, command, printed, until};
use serde_json::{Value, json};

use crate::program::{path, program};

fn open(name: &str, options: &str) -> (Process, Page) {
    Page::open(program(name).args(options.split_whitespace()))
}

fn column<'a>(rows: &'a Value, key: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap()).collect()
}

fn shell(line: &Value) -> String {
    printed(command("/bin/sh").args(["-c", line.as_str().unwrap()]))
}

#[test]
fn every_route_needs_the_token_and_this_origin() {
    let (mut process, page) = open("asking_fixture", "");
    assert!(page.address.ip().is_loopback() && page.token.len() == 64);
    let routes = "GET catalog, GET tool, GET changes, GET content, GET calls/1, GET jobs, GET jobs/1, \
        POST check, POST calls, POST calls/1/cancel, POST questions/1, POST jobs/1/cancel, POST jobs/1/answer";
    let own = page.bearer();
    for (method, route) in routes.split(", ").map(|route| route.split_once(' ').unwrap()) {
        for (headers, status) in [
            (String::new(), 401),
            (format!("Authorization: Bearer {}\r\n", "0".repeat(64)), 401),
            (format!("{own}Origin: http://page.test\r\n"), 403),
            (format!("{own}Origin: http://127.0.0.1:1\r\n"), 403),
            (format!("{own}Origin: null\r\n"), 403),
        ] {
            let mut wire = Wire::connect(page.address);
            let answer =
                wire.send(method, &format!("/api/{route}"), &headers, r#"{"tool": "runs"}"#);
            answer.answer().assert_failure(status, "denied", "");
        }
    }
    for path in ["/", "/api/catalog"] {
        let request = format!("GET {path} HTTP/1.1\r\nHost: page.test\r\n{own}\r\n");
        Wire::connect(page.address).write(request).answer().assert_failure(403, "denied", "Host");
    }
    assert_eq!(page.get("/api/changes")["calls"], json!([]));
    process.signal("TERM");
    process.assert_exits();
}

#[test]
fn every_answer_is_hardened_and_only_the_page_is_html() {
    let (_process, page) = open("probe", "");
    page.call("echo", json!({"text": "<script>alert(1)</script>"}));
    for (path, headers, status, kind) in [
        ("/", String::new(), 200, "text/html; charset=utf-8"),
        ("/main.js", String::new(), 200, "text/javascript; charset=utf-8"),
        ("/../Cargo.toml", String::new(), 404, "application/json"),
        ("/api/calls/1", String::new(), 401, "application/json"),
        ("/api/calls/1", page.bearer(), 200, "application/json"),
        ("/api/calls/2", page.bearer(), 404, "application/json"),
        ("/api/tool?name=none", page.bearer(), 404, "application/json"),
    ] {
        let answer = Wire::connect(page.address).send("GET", path, &headers, "").answer();
        assert_eq!((answer.status, answer.header("content-type")), (status, Some(kind)), "{path}");
        let policy = answer.header("content-security-policy").unwrap();
        assert!(
            policy.starts_with("default-src 'none'; script-src 'self';")
                && !policy.contains("unsafe")
        );
        assert!(policy.contains("frame-ancestors 'none'") && !answer.body.contains(&page.token));
        assert_eq!(answer.header("x-content-type-options"), Some("nosniff"));
        assert_eq!(answer.header("cache-control"), Some("no-store"));
    }
    for body in ["", "[]", "{}", r#"{"tool": "echo", "args": {}}"#, r#"{"tool": "a", "again": 1}"#]
    {
        page.send("POST", "/api/calls", body).assert_failure(400, "invalid_input", "");
    }
}

#[test]
fn the_browser_is_given_a_code_that_works_once_and_for_this_user() {
    let scratch = Scratch::new();
    // A shell writes it, as a file that this process has open for writing cannot be run.
    let script = r#"printf '#!/bin/sh\necho "$1" > opened\n' > browser"#;
    printed(scratch.command("sh").args(["-c", script]));
    fs::set_permissions(scratch.join("browser"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut inspect = scratch.command(path("probe"));
    let mut process = Process::spawn(inspect.env("BROWSER", "./browser").args(["self", "inspect"]));
    let page = Page::at(&process.line().unwrap());
    let opened =
        until(|| fs::read_to_string(scratch.join("opened")).ok().filter(|it| it.ends_with('\n')));
    let code = opened.trim().strip_prefix(&format!("http://{}/#code=", page.address)).unwrap();
    assert!(!page.token.contains(code));

    let body = json!({"code": code}).to_string();
    // Only Linux tells whose a TCP connection is.
    if is_root() && cfg!(target_os = "linux") {
        let as_other = |request: String| {
            let script = r#"exec 3<>"/dev/tcp/127.0.0.1/$1" && printf %s "$2" >&3 && cat <&3"#;
            let mut client = command("bash");
            client.env("PATH", "/usr/bin:/bin").current_dir("/").uid(NOBODY).gid(NOBODY);
            printed(client.args([
                "-c",
                script,
                "client",
                &page.address.port().to_string(),
                &request,
            ]))
        };
        let head = format!("Content-Type: application/json\r\nContent-Length: {}", body.len());
        let refused = as_other(format!("POST /api/token HTTP/1.0\r\n{head}\r\n\r\n{body}"));
        assert!(refused.starts_with("HTTP/1.0 403"), "{refused}");
        let served = as_other(format!("GET /api/jobs HTTP/1.0\r\n{}\r\n", page.bearer()));
        assert!(served.starts_with("HTTP/1.0 200"), "{served}");
    }
    let exchange =
        |body: &str| Wire::connect(page.address).send("POST", "/api/token", "", body).answer();
    exchange(r#"{"code": ""}"#).assert_failure(401, "denied", "printed");
    assert_eq!(exchange(&body).json()["token"], page.token);
    exchange(&body).assert_failure(401, "denied", "has been used");
}

#[test]
fn a_tool_is_shown_as_each_provider_would_get_it_even_when_deferred() {
    let (_process, page) = open("governed_fixture", "--defer rings");
    let catalog = page.get("/api/catalog");
    assert_eq!(column(&catalog["sources"], "name"), ["wood"]);
    assert!(column(&catalog["tools"], "name").ends_with(&["renew", "tool_search", "tool_call"]));
    assert_eq!(
        (&catalog["tools"][2]["name"], &catalog["tools"][2]["deferred"]),
        (&json!("rings"), &json!(true))
    );

    let tool = page.get("/api/tool?name=rings");
    assert_eq!(tool["examples"], json!({"accepts": [{"years": 3}], "rejects": [{"years": -1}]}));
    assert!(tool["size"]["tokens"].as_u64() > Some(10));
    let exported: Value =
        printed(program("governed_fixture").args(["export", "anthropic"])).parse().unwrap();
    let providers = tool["providers"].as_array().unwrap();
    let is_plain_anthropic = |it: &&Value| it["target"] == "anthropic" && it["strict"] == false;
    assert_eq!(providers.iter().find(is_plain_anthropic).unwrap()["declaration"], exported[2]);
    assert!(
        tool["lint"][0]["targets"].as_array().unwrap().contains(&json!("anthropic --strict")),
        "{tool}"
    );
    for provider in page.get("/api/tool?name=tool_search")["providers"].as_array().unwrap() {
        assert!(
            provider["declaration"].to_string().contains(r#""name":"tool_search""#),
            "{provider}"
        );
    }

    page.call("renew", json!({}));
    page.when("/api/changes", |changes| changes["catalog"].as_u64() > catalog["catalog"].as_u64());
    assert!(column(&page.get("/api/catalog")["tools"], "name").contains(&"sow"));
}

#[test]
fn problems_carry_their_paths_and_a_call_can_be_copied_and_made_again() {
    let (_process, page) = open("probe", "--timeout 600");
    let wrong = json!({"load_id": "a", "stops": [5]});
    let checked = page.post("/api/check", json!({"tool": "route", "arguments": wrong}));
    assert_eq!(checked["error"]["details"]["problems"][0]["path"], "stops[0]");
    let refused = page.call("route", wrong);
    assert_eq!((&refused["id"], &refused["outcome"]), (&json!(1), &checked));
    assert_eq!(refused["example"], r#"rejects = {"load_id": "a", "stops": [5]}"#);
    let unread = page.ended(&page.begin(json!({"tool": "echo", "argumentsText": "{"})));
    assert_eq!((&unread["code"], &unread["shell"]), (&json!("invalid_input"), &Value::Null));

    let text = "it's $(exit 1) `x` \\ \"q\"\n!é";
    let call = page.call("echo", json!({"text": text}));
    assert!(call["shell"].as_str().unwrap().contains("probe --timeout 600 call echo '"), "{call}");
    assert_eq!(shell(&call["shell"]), format!("{text}\n"));
    let again = page.ended(&page.begin(json!({"again": call["id"]})));
    assert_eq!((&again["outcome"]["text"], &again["caller"]), (&json!(text), &json!("inspector")));

    let large = page.call("echo", json!({"text": "x".repeat(2 << 20)}));
    assert_eq!((&large["state"], &large["tooLarge"]), (&json!("ok"), &json!(true)));
    let body = json!({"again": large["id"]}).to_string();
    page.send("POST", "/api/calls", &body).assert_failure(409, "failed", "not kept");
}

#[test]
fn a_call_shows_progress_wakes_a_waiting_page_and_can_be_cancelled() {
    let (_process, page) = open("governed_fixture", "");
    let call = page.begin(json!({"tool": "grow"}));
    let seen = page.when("/api/changes", |it| it["calls"][0]["progress"]["total"] == 4.0);
    let path = format!("/api/changes?since={}&wait=true", seen["revision"]);
    let mut waiting = Wire::connect(page.address);
    waiting.send("GET", &path, &page.bearer(), "");
    page.post(&format!("{call}/cancel"), json!({}));
    assert!(waiting.answer().json()["revision"].as_u64() > seen["revision"].as_u64());
    assert_eq!(page.ended(&call)["code"], "aborted");
}

#[test]
fn approvals_and_questions_are_answered_from_the_page() {
    let (_process, page) = open("asking_fixture", "");
    for (action, code) in [("decline", json!("denied")), ("accept", Value::Null)] {
        let call = page.begin(json!({"tool": "fell", "arguments": {"tree": "oak"}}));
        let question = page.answer(json!({"action": action}));
        assert_eq!((&question["approval"], &question["name"]), (&json!(true), &json!("fell")));
        assert_eq!(page.ended(&call)["code"], code);
    }
    let call = page.begin(json!({"tool": "sow"}));
    page.answer(json!({"action": "accept", "content": {"name": "rye"}}));
    page.answer(json!({"action": "cancel"}));
    assert_eq!(page.ended(&call)["outcome"]["text"], "rye none");
    page.send("POST", "/api/questions/1", r#"{"action": "accept"}"#).assert_failure(
        404,
        "not_found",
        "",
    );

    let call = page.begin(json!({"tool": "sow"}));
    page.when("/api/changes", |it| it["questions"] != json!([]));
    page.post(&format!("{call}/cancel"), json!({}));
    page.when("/api/changes", |it| it["questions"] == json!([]));
}

#[test]
fn the_policy_holds_for_the_pages_calls() {
    let scratch = Scratch::new();
    let options = "--read-only --deny photo --ask read --budget tool_calls=1 --audit-log audit";
    let (_process, page) =
        Page::open(scratch.command(path("governed_fixture")).args(options.split(' ')));
    for hidden in ["plant", "photo"] {
        assert!(!column(&page.get("/api/catalog")["tools"], "name").contains(&hidden));
        assert_eq!(page.call(hidden, json!({}))["code"], "unknown_tool");
    }
    let call = page.begin(json!({"tool": "rings", "arguments": {"years": 1}}));
    page.answer(json!({"action": "accept"}));
    assert_eq!(page.ended(&call)["state"], "ok");
    assert_eq!(page.call("rings", json!({"years": 1}))["code"], "budget_exceeded");
    assert_eq!(scratch.read("audit").lines().count(), 4);
}

#[test]
fn no_secret_reaches_the_page() {
    let secret = "open-sesame-4711";
    let (_process, page) = Page::open(program("governed_fixture").env("GATE_CODE", secret));
    page.call("confide", json!({}));
    page.call("gossip", json!({"word": secret}));
    page.call("rings", json!({"years": secret}));
    page.call("rings", json!({"years": 1, "password": secret.to_uppercase()}));
    assert_eq!(column(&page.get("/api/changes")["calls"], "caller"), ["inspector"; 5]);
    for id in 2..=5 {
        let call = page.get(&format!("/api/calls/{id}"));
        assert!(!call.to_string().to_lowercase().contains(secret), "{call}");
        assert_eq!(call["redacted"], true, "{call}");
    }
}

#[test]
fn resources_and_prompts_are_listed_and_opened() {
    let (_process, page) = open("offers_fixture", "");
    let content = page.get("/api/content");
    assert_eq!(column(&content["templates"], "uriTemplate"), ["farm://note/{id}{?lang}"]);
    assert_eq!(column(&content["prompts"], "name"), ["plan"]);
    assert!(column(&content["resources"], "uri").contains(&"farm://rules"));

    let rules = page.ended(&page.begin(json!({"resource": "farm://rules"})));
    assert_eq!(rules["outcome"]["data"]["contents"][0]["text"], "Shut gates.");
    assert_eq!(shell(&rules["shell"]), "Shut gates.\n");
    let plan = page.ended(&page.begin(json!({"prompt": "plan", "arguments": {"crop": "o'ats"}})));
    assert_eq!(plan["outcome"]["data"]["messages"][0]["content"]["text"], "None rows of o'ats");
    assert!(shell(&plan["shell"]).contains("None rows of o'ats"));
}

#[test]
fn an_agents_calls_and_jobs_on_stdio_are_shown_and_can_be_ended() {
    let options = "--background grow --background-after 0 serve --inspect";
    let process = Process::spawn(program("governed_fixture").args(options.split(' ')));
    let page = Page::at(&process.said("inspector at "));
    let mut agent = Client::of(process).open(LEGACY);
    agent.call("rings", json!({"years": 2}));
    agent.call("grow", json!({}));
    let calls = page.get("/api/changes")["calls"].take();
    assert_eq!(column(&calls, "state"), ["ok", "running"]);
    assert!(calls[0]["own"] == false && column(&calls, "caller")[0].starts_with("agent"));
    assert_eq!(page.ended(&page.begin(json!({"again": 1})))["arguments"], json!({"years": 2}));

    assert_eq!(page.get("/api/jobs")["jobs"][0]["id"], calls[1]["job"]);
    let job = format!("/api/jobs/{}", calls[1]["job"].as_str().unwrap());
    page.when(&job, |job| job["message"].as_str().is_some_and(|it| it.starts_with("1 of 4")));
    page.post(&format!("{job}/cancel"), json!({}));
    assert_eq!(page.when(&job, |job| job["state"] == "cancelled")["outcome"]["isError"], true);
    assert_eq!(page.ended("/api/calls/2")["code"], "aborted");
    assert_eq!(agent.finish(), [] as [Value; 0]);
}

#[test]
fn a_jobs_question_is_answered_and_its_call_ends_with_it() {
    let (_process, page) = open("asking_fixture", "--background sow --background-after 0");
    let call = page.begin(json!({"tool": "sow"}));
    let id = page.when(&call, |call| call["job"].is_string())["job"].take();
    let job = format!("/api/jobs/{}", id.as_str().unwrap());
    for name in ["rye", "oats"] {
        let key =
            page.when(&job, |job| job["state"] == "input_required")["questions"][0]["key"].take();
        page.post(
            &format!("{job}/answer"),
            json!({"key": key, "action": "accept", "content": {"name": name}}),
        );
    }
    assert_eq!(page.ended(&call)["outcome"]["text"], "rye oats");
}

#[test]
fn a_caller_on_http_is_named_and_its_call_can_be_cancelled() {
    let mut serve = program("governed_fixture");
    serve.env("HELVE_HTTP_TOKEN", "sesame").args(["serve", "--http", "0", "--inspect"]);
    let server = Server::start(&mut serve).unwrap();
    let page = Page::at(&server.process.said("inspector at "));
    let mut caller = server.connect();
    caller.send("POST", "/tools/grow", "Authorization: Bearer sesame\r\n", "{}");
    page.when("/api/changes", |it| it["calls"][0]["caller"] == "bearer");
    page.when("/api/calls/1", |call| call["arguments"] == json!({}));
    page.post("/api/calls/1/cancel", json!({}));
    assert_eq!(caller.answer().json()["error"]["code"], "aborted");
}
