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
    // The first is for the gap between the listing and the subscription.
    assert!(soon(changes.next()).await);
    served.change();
    assert!(soon(changes.next()).await);
    client.close().await;
}
