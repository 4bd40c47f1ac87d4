use std::sync::atomic::{AtomicBool, Ordering};

use helve_mcp::client::{Client, ErrorKind};
use serde_json::json;

use super::mock::{Mock, Say, discovery, failure};

#[tokio::test]
async fn a_server_that_refuses_a_revision_which_it_lists_is_asked_once_more() {
    for relents in [true, false] {
        let has_refused = AtomicBool::new(false);
        let mock = Mock::start(move |seen| {
            if has_refused.swap(true, Ordering::Relaxed) && relents {
                return Say::Result(discovery());
            }
            let mut refusal = failure(&seen.body, -32022);
            refusal["error"]["data"] = json!({"supported": ["2026-07-28"]});
            Say::Http("400 Bad Request", refusal.to_string())
        })
        .await;
        assert_eq!(Client::connect(mock.endpoint()).await.is_ok(), relents);
        let expected = ["server/discover", "server/discover", "initialize"];
        assert_eq!(mock.methods(), expected[..if relents { 2 } else { 3 }]);
    }
}

#[tokio::test]
async fn an_introduction_needs_a_known_revision_and_nothing_else() {
    for (result, expected) in [
        (json!({"protocolVersion": "2024-11-05", "serverInfo": 7}), Ok("2024-11-05")),
        (json!({"supportedVersions": ["2026-07-28"], "capabilities": []}), Ok("2026-07-28")),
        (json!({"protocolVersion": "2031-01-01"}), Err("speaks only revision \"2031-01-01\"")),
        (json!([]), Err("without naming a revision")),
    ] {
        let mock = Mock::start(move |_| Say::Result(result.clone())).await;
        match (Client::connect(mock.endpoint()).await, expected) {
            (Ok(client), Ok(revision)) => assert_eq!(client.protocol_version(), revision),
            (Err(error), Err(words)) if error.kind() == ErrorKind::Protocol => {
                assert!(error.to_string().contains(words), "{error}");
            }
            (connected, _) => panic!("{connected:?}, not {expected:?}"),
        }
    }
}
