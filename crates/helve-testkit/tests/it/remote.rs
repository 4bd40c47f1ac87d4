//! A Helve server as the source of another toolset.

use std::sync::{Arc, Mutex};

use helve::mcp::client::{Endpoint, Remote, Remotes};
use helve::{Call, Effect, Tool, json};
use helve_testkit::soon;

use crate::program::{path, run};

fn fixture() -> Remote {
    Remote::new("fixture", Endpoint::stdio(path("mcp_fixture")))
}

#[tokio::test]
async fn definitions_come_back_exactly_when_trusted() {
    for program in ["cli_fixture", "probe"] {
        let listed: Vec<helve::Value> =
            serde_json::from_value(run(program, "list --json").json()).unwrap();
        let endpoint = Endpoint::stdio(path(program)).args(["serve"]);
        let remotes = Remotes::connect([Remote::new(program, endpoint).trust_hints(true)]).await;
        let tools = remotes.handle().current();
        assert!(!listed.is_empty() && listed.len() == tools.len());
        for (mut original, imported) in listed.into_iter().zip(tools.tools()) {
            // The server asks for approval itself.
            original["_meta"].as_object_mut().unwrap().shift_remove("helve/confirm");
            assert_eq!(imported.definition(), original);
        }
    }
}

#[tokio::test]
async fn results_progress_and_list_changes_pass_through() {
    let remotes = Remotes::connect([fixture()]).await;
    let (tools, mut changes) = (remotes.handle().current(), remotes.handle().changes());
    assert!(tools.tools().map(Tool::effect).all(|effect| effect == Effect::Exec));
    assert_eq!(tools.instructions().unwrap(), "Measure first.");

    let forecast = tools.call(Call::new("forecast", json!({}))).await;
    assert_eq!(forecast.text(), "Frost is due tonight.");
    assert_eq!(forecast.data(), Some(&json!({"celsius": -2})));
    assert_eq!(tools.call(Call::new("primes", json!({}))).await.data(), Some(&json!([2, 3, 5])));
    assert_eq!(tools.call(Call::new("media", json!({}))).await.content().len(), 5);

    let events = Arc::new(Mutex::new(Vec::new()));
    let heard = events.clone();
    let count = Call::new("count", json!({"steps": 1}));
    tools.call(count.on_event(move |event| heard.lock().unwrap().push(event))).await;
    assert_eq!(*events.lock().unwrap(), [helve::Event::progress(1.0, Some(1.0), "step 1")]);

    tools.call(Call::new("remove", json!({"name": "primes"}))).await;
    assert!(soon(changes.next()).await);
    assert_eq!(remotes.handle().current().len(), tools.len() - 1);
    let gone = tools.call(Call::new("primes", json!({}))).await;
    assert!(gone.text().starts_with("unknown_tool: "), "{}", gone.text());
    remotes.close().await;
}
