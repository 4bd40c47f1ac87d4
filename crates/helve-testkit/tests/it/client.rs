//! Helve's client against Helve's server.

use helve::mcp::client::{Client, Endpoint, Update};
use helve::{Event, Level, Ran, Value, json};
use helve_testkit::PATIENCE;

use crate::program::path;

async fn fixture() -> Client {
    let builder = Client::builder(Endpoint::stdio(path("mcp_fixture")));
    builder.probe_timeout(PATIENCE).connect().await.unwrap()
}

#[tokio::test]
async fn outcomes_come_back_as_the_pipeline_made_them() {
    let client = fixture().await;
    assert_eq!((client.server_name(), client.protocol_version()), (Some("fixture"), "2026-07-28"));
    assert!(client.instructions().unwrap().contains("Measure first."));

    let forecast = client.call("forecast", Value::Null).await.unwrap();
    assert_eq!(forecast.text(), "Frost is due tonight.");
    assert_eq!(forecast.data(), Some(&json!({"celsius": -2})));
    let primes = client.call("primes", Value::Null).await.unwrap();
    assert_eq!(primes.parse::<Vec<u32>>().unwrap(), [2, 3, 5]);
    assert_eq!(client.call("media", Value::Null).await.unwrap().content().len(), 5);

    for (name, code) in [("count", "invalid_input"), ("cuont", "unknown_tool")] {
        let outcome = client.call(name, Value::Null).await.unwrap();
        let error = outcome.error().unwrap();
        assert_eq!((error.code(), error.ran()), (code, Ran::No));
        assert_eq!(outcome.text(), error.to_string());
        assert_eq!(outcome.text().matches(code).count(), 1);
    }
    client.close().await;
}

#[tokio::test]
async fn logs_and_changes_are_heard() {
    let client = fixture().await;
    let mut stream = client.request("chatter", Value::Null).log_level(Level::Error).stream();
    let alarm = Update::Event(Event::log(Level::Error, "alarm"));
    assert_eq!(stream.next().await.unwrap().unwrap(), alarm);

    let before = client.list_all().await.unwrap().tools().len();
    let mut changes = client.list_changes();
    // The first is for the gap between the listing and the subscription.
    assert!(changes.next().await);
    client.call("remove", json!({"name": "media"})).await.unwrap();
    assert!(changes.next().await);
    assert_eq!(client.list_all().await.unwrap().tools().len(), before - 1);
    client.close().await;
}
