use helve_core::Answer;
use helve_mcp::client::{Client, Endpoint};
use serde_json::json;

use super::served::{MODERN, Served, soon};

#[tokio::test]
async fn helves_client_calls_mirrors_answers_and_hears_changes() {
    let served = Served::new().await;
    let client =
        Client::connect(Endpoint::http(&served.url).header("x-caller", "ann")).await.unwrap();
    assert_eq!(client.protocol_version(), MODERN);
    assert_eq!(client.call("who", json!({})).await.unwrap().text(), "ann none");
    for plot in ["north", " é\r\n", "=?base64?YQ==?=", ""] {
        let routed = client.call("route", json!({"plot": plot, "at": {"row": 3.0}})).await;
        assert_eq!(routed.unwrap().text(), "routed");
    }
    let asking = client.request("ask", json!({}));
    let asked = asking.on_input(|_| async { Ok(Answer::Accept(json!({"crop": "rye"}))) }).send();
    assert!(asked.await.unwrap().text().contains("rye"));

    let mut changes = client.list_changes();
    // It subscribes in its own time.
    let keep_changing = async {
        loop {
            served.change();
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };
    tokio::select! {
        heard = soon(changes.next()) => assert!(heard),
        () = keep_changing => {}
    }
    client.close().await;
}
