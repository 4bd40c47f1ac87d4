//! The resources of mounted rmcp servers, through a merge and `helve::main`.

use helve_testkit::mcp::{Client, LEGACY, MODERN};
use serde_json::json;

use super::resources::{news, pages, read};
use crate::program::{program, serve};

#[test]
fn they_are_listed_read_and_completed_whether_or_not_their_server_has_tools() {
    for (revision, missing) in [(MODERN, -32602), (LEGACY, -32002)] {
        let mut client = serve("mounted_fixture").open(revision);
        assert_eq!(pages(&mut client), [["shelf://a", "shelf://b", "bare://a", "bare://b"]]);
        let templates = client.request("resources/templates/list", json!({}));
        assert_eq!(templates["result"]["resourceTemplates"][1]["uriTemplate"], "bare://{name}");

        let result = read(&mut client, "bare://z")["result"].take();
        assert_eq!(result["contents"], json!([{"uri": "bare://z", "text": "z of bare"}]));
        assert_eq!(result.get("resultType").is_some(), revision == MODERN);
        assert_eq!(read(&mut client, "no://where")["error"]["code"], missing);
        assert_eq!(read(&mut client, "shelf://crash")["error"]["code"], -32603);

        let target = json!({"type": "ref/resource", "uri": "bare://{name}"});
        let params = json!({"ref": target, "argument": {"name": "name", "value": ""}});
        let answer = client.request("completion/complete", params);
        assert_eq!(answer["result"]["completion"]["values"], json!(["bare"]), "{answer}");
    }
}

#[test]
fn updates_pass_through_and_the_server_is_unsubscribed_after_its_last_client() {
    let shelf = || json!({"uri": "shelf://a"});
    let mut legacy = serve("mounted_fixture").open(LEGACY);
    assert_eq!(legacy.request("resources/subscribe", shelf())["result"], json!({}));
    assert_eq!(news(&mut legacy, "shelf_dust", json!({}), 1)[0]["params"], shelf());
    legacy.request("resources/unsubscribe", shelf());
    legacy.said("unsubscribed from shelf://a");

    let mut modern = serve("mounted_fixture").open(MODERN);
    let wanted = json!({"resourceSubscriptions": ["shelf://a", "no://where"]});
    let id = modern.begin("subscriptions/listen", json!({"notifications": wanted}));
    let accepted = modern.receive()["params"]["notifications"].take();
    assert_eq!(accepted, json!({"resourceSubscriptions": ["shelf://a"]}));
    assert_eq!(news(&mut modern, "shelf_dust", json!({}), 1)[0]["params"]["uri"], "shelf://a");
    modern.cancel(id);
    modern.said("unsubscribed from shelf://a");
}

#[test]
fn hiding_all_of_a_servers_tools_hides_its_resources() {
    let mut client =
        Client::serve(program("mounted_fixture").args(["--deny", "shelf_*"])).open(LEGACY);
    assert_eq!(pages(&mut client), [["bare://a", "bare://b"]]);
    assert_eq!(read(&mut client, "shelf://a")["error"]["code"], -32002);
}
