//! Resources, templates and their updates.

use helve_testkit::ended;
use helve_testkit::mcp::{Client, LEGACY, MODERN, REVISIONS};
use serde_json::{Value, json};

use super::probe;
use crate::program::{program, serve};

pub(super) fn farm(revision: &'static str) -> Client {
    serve("offers_fixture").open(revision)
}

pub(super) fn read(client: &mut Client, uri: &str) -> Value {
    client.request("resources/read", json!({"uri": uri}))
}

/// Each page's URIs.
pub(super) fn pages(client: &mut Client) -> Vec<Vec<String>> {
    let uri = |resource: &Value| resource["uri"].as_str().unwrap().to_owned();
    client.pages("resources").iter().map(|page| page.iter().map(uri).collect()).collect()
}

/// Calls a tool, and returns the first `count` notifications, whichever side of its answer they fall.
pub(super) fn news(client: &mut Client, tool: &str, arguments: Value, count: usize) -> Vec<Value> {
    let id = client.begin_call(tool, arguments);
    let (mut news, answer) = client.until_answer(id);
    assert_eq!(answer["result"]["isError"], false, "{answer}");
    while news.len() < count {
        news.push(client.receive());
    }
    news
}

#[test]
fn capabilities_and_methods_exist_only_where_something_is_offered() {
    let offered = serve("offers_fixture").initialize(LEGACY)["capabilities"].take();
    assert_eq!(offered["resources"], json!({"subscribe": true, "listChanged": true}));
    assert_eq!((&offered["prompts"], &offered["completions"]), (&json!({}), &json!({})));

    let mut bare = probe(MODERN);
    let offered = bare.request("server/discover", json!({}))["result"]["capabilities"].take();
    for capability in ["resources", "prompts", "completions"] {
        assert_eq!(offered.get(capability), None);
    }
    for method in ["resources/list", "resources/read", "prompts/list", "completion/complete"] {
        assert_eq!(bare.request(method, json!({}))["error"]["code"], -32601, "{method}");
    }
}

#[test]
fn text_bytes_and_templates_are_read_in_every_revision() {
    for revision in REVISIONS {
        let mut client = farm(revision);
        for contents in [
            json!({"uri": "farm://rules", "text": "Shut gates.", "mimeType": "text/markdown"}),
            json!({"uri": "farm://map", "blob": "AP8="}),
            json!({"uri": "farm://season", "text": "spring"}),
            json!({"uri": "farm://large", "text": "x".repeat(150_000)}),
            json!({"uri": "farm://note/%37?lang=welsh", "text": "note 7 in Some(Welsh)", "mimeType": "text/plain"}),
        ] {
            let result = read(&mut client, contents["uri"].as_str().unwrap())["result"].take();
            assert_eq!(result["contents"], json!([contents]));
            for modern in ["resultType", "ttlMs", "cacheScope", "_meta"] {
                assert_eq!(result.get(modern).is_some(), revision == MODERN, "{modern}");
            }
        }
    }
}

#[test]
fn listings_come_in_pages_and_leave_out_what_the_caller_may_not_have() {
    let mut client = farm(MODERN);
    let pages: Vec<_> =
        pages(&mut client).iter().map(|it| it.join(" ").replace("farm://", "")).collect();
    assert_eq!(pages, ["rules map season large", "asked crash stuck slow", "locked note/1 note/2"]);
    assert_eq!(
        client.request("resources/list", json!({}))["result"]["resources"][0],
        json!({"uri": "farm://rules", "name": "rules", "title": "The rules", "mimeType": "text/markdown"})
    );
    assert_eq!(
        client.request("resources/templates/list", json!({}))["result"]["resourceTemplates"],
        json!([{"uriTemplate": "farm://note/{id}{?lang}", "name": "note", "mimeType": "text/plain"}])
    );
    for cursor in ["x", "1:farm://books"] {
        let answer = client.request("resources/list", json!({"cursor": cursor}));
        assert_eq!(answer["error"]["code"], -32602, "{answer}");
    }
}

#[test]
fn failures_have_the_codes_of_their_era() {
    for (revision, missing) in [(MODERN, -32602), (LEGACY, -32002)] {
        let mut client = farm(revision);
        for (uri, code, start) in [
            ("farm://none", missing, r#"not_found: there is no resource "farm://none"."#),
            ("farm://books", missing, r#"not_found: there is no resource "farm://books"."#),
            ("farm://note/10", missing, "not_found: there is no resource"),
            ("farm://note/ten", -32602, "invalid_input: note was not run"),
            ("farm://locked", -32603, "denied: not today."),
            ("farm://slow", -32603, "timeout: slow did not finish"),
            ("farm://crash", -32603, "internal: crash stopped on a bug"),
        ] {
            let error = read(&mut client, uri)["error"].take();
            assert_eq!((&error["code"], &error["data"]["uri"]), (&json!(code), &json!(uri)));
            assert!(error["message"].as_str().unwrap().starts_with(start), "{error}");
            assert!(!error.to_string().contains("private"), "{error}");
        }
        for params in [json!({}), json!({"uri": 1}), json!({"uri": "a:".repeat(5000)})] {
            assert_eq!(client.request("resources/read", params)["error"]["code"], -32602);
        }
    }
}

#[test]
fn a_resource_too_large_for_a_message_is_refused_and_never_cut() {
    let mut client =
        Client::serve(program("offers_fixture").env("HELVE_MESSAGE_BYTE_LIMIT", "100000"))
            .open(LEGACY);
    let error = read(&mut client, "farm://large")["error"].take();
    assert_eq!(error["data"]["helve/error"]["code"], "output_limit", "{error}");
}

#[test]
fn a_read_is_dropped_when_cancelled_and_answered_when_the_server_ends() {
    for revision in [MODERN, LEGACY] {
        let mut client = farm(revision);
        let id = client.begin("resources/read", json!({"uri": "farm://stuck"}));
        client.said("stuck has started");
        client.cancel(id);
        client.said("stuck was dropped");

        let id = client.begin("resources/read", json!({"uri": "farm://stuck"}));
        let [answer] = &client.finish()[..] else { panic!("one answer is owed") };
        assert_eq!(answer["id"], id);
        assert_eq!(answer["error"]["data"]["helve/error"]["code"], "aborted", "{answer}");
    }
}

#[test]
fn reads_spend_none_of_the_budget_for_tools() {
    let mut client =
        Client::serve(program("offers_fixture").args(["--budget", "tool_calls=1"])).open(MODERN);
    for _ in 0..2 {
        assert_eq!(read(&mut client, "farm://rules")["result"]["resultType"], "complete");
    }
    assert_eq!(client.call("touch", json!({"uris": []}))["isError"], false);
}

#[test]
fn a_handler_asks_the_user_in_both_eras() {
    let reply = json!({"action": "accept", "content": {"name": "Ours"}});
    for revision in [MODERN, LEGACY] {
        let mut client = serve("offers_fixture");
        client.capabilities = json!({"elicitation": {}});
        let mut client = client.open(revision);
        client.begin("resources/read", json!({"uri": "farm://asked"}));
        let asked = client.receive();
        if revision == MODERN {
            let mut retry = json!({"uri": "farm://rules", "inputResponses": {"question": reply}});
            retry["requestState"] = asked["result"]["requestState"].clone();
            assert_eq!(client.request("resources/read", retry.clone())["error"]["code"], -32602);
            retry["uri"] = "farm://asked".into();
            client.begin("resources/read", retry);
        } else {
            client.send(json!({"jsonrpc": "2.0", "id": asked["id"], "result": reply}));
        }
        assert_eq!(client.receive()["result"]["contents"][0]["text"], "Ours");
    }
}

#[test]
fn a_legacy_client_hears_of_what_it_subscribed_to_until_it_unsubscribes() {
    let mut client = farm(LEGACY);
    let touches = || json!({"uris": ["farm://map", "farm://note/3", "list"]});
    let note = || json!({"uri": "farm://note/3"});
    assert_eq!(client.request("resources/subscribe", note())["result"], json!({}));
    let hidden = client.request("resources/subscribe", json!({"uri": "farm://books"}));
    assert_eq!(hidden["error"]["code"], -32002);

    let heard = news(&mut client, "touch", touches(), 2);
    assert_eq!(heard[0]["method"], "notifications/resources/updated");
    assert_eq!(heard[0]["params"], note());
    assert_eq!(heard[1]["method"], "notifications/resources/list_changed");

    assert_eq!(client.request("resources/unsubscribe", note())["result"], json!({}));
    let heard = news(&mut client, "touch", touches(), 1);
    assert_eq!(heard[0]["method"], "notifications/resources/list_changed");
}

#[test]
fn a_modern_client_hears_on_its_subscription_only_what_was_acknowledged() {
    let mut client = farm(MODERN);
    let removed = client.request("resources/subscribe", json!({"uri": "farm://rules"}));
    assert_eq!(removed["error"]["code"], -32601);

    let wanted = json!({"resourceSubscriptions": ["farm://rules", "farm://books", "no://where"]});
    let id = client.begin("subscriptions/listen", json!({"notifications": wanted}));
    let accepted = client.receive()["params"]["notifications"].take();
    assert_eq!(accepted, json!({"resourceSubscriptions": ["farm://rules"]}));

    let touches = json!({"uris": ["list", "farm://books", "farm://rules"]});
    assert_eq!(
        news(&mut client, "touch", touches, 1)[0]["params"],
        json!({"uri": "farm://rules", "_meta": {"io.modelcontextprotocol/subscriptionId": id}})
    );
}

#[test]
fn no_update_is_lost_in_a_flood_of_others() {
    let mut client = farm(LEGACY);
    client.request("resources/subscribe", json!({"uri": "farm://rules"}));
    let uris = [vec!["farm://rules"], vec!["farm://map"; 5000]].concat();
    assert_eq!(
        news(&mut client, "touch", json!({"uris": uris}), 1)[0]["params"]["uri"],
        "farm://rules"
    );
}

#[test]
fn subscriptions_have_a_limit() {
    let uris: Vec<_> = (0..=256).map(|id| format!("farm://note/{id}")).collect();
    let mut client = farm(LEGACY);
    let refused = uris.iter().position(|uri| {
        client.request("resources/subscribe", json!({"uri": uri}))["error"]["code"] == -32000
    });
    assert_eq!(refused, Some(256));
    let wanted = json!({"notifications": {"resourceSubscriptions": uris}});
    assert_eq!(farm(MODERN).request("subscriptions/listen", wanted)["error"]["code"], -32000);
}

#[test]
fn mistakes_in_definitions_stop_the_server_and_are_told_together() {
    let stderr = ended(program("offers_fixture").arg("serve").env("MISTAKES", "1")).failure(1);
    for mistake in [
        r#"resource "rules": it must start with a scheme"#,
        r#"template "farm://{id}": its handler does not take "id""#,
        r#"its handler requires "name", which is no variable"#,
        r#"it completes "nmae", which is no argument"#,
        r#"prompt "plan": it was added twice"#,
    ] {
        assert!(stderr.contains(mistake), "{stderr}");
    }
}
