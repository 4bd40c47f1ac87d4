//! What stdio cannot show: messages that come with callers, and keys given in code.

use std::sync::Arc;

use helve_core::{Caller, Context, Effect, Tool, Toolset};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::Rounds;
use crate::Server;
use crate::server::outbox::{Outbox, SharedOutbox};
use crate::server::session::Session;

impl Outbox for mpsc::UnboundedSender<Vec<u8>> {
    fn respond(&self, message: Vec<u8>) {
        self.send(message).unwrap();
    }

    fn notify(&self, message: Vec<u8>) {
        self.respond(message);
    }

    fn is_congested(&self) -> bool {
        false
    }
}

fn server() -> Server {
    let tool = |name, effect| {
        Tool::builder(name, effect).description("Ask, then name the caller.").handler(
            |(): (), context: Context| async move {
                let answer = context.ask::<()>("Go on?").await;
                answer.map(|_| context.caller().map_or("nobody", Caller::id).to_owned())
            },
        )
    };
    let tools = [tool("replayed", Effect::Read), tool("parked", Effect::Write)];
    Server::new(Toolset::builder("callers").tools(tools).build().unwrap())
}

fn session(server: Server) -> Session {
    let rounds = Rounds::new(&server.state_keys).unwrap();
    Session::new(server.into(), rounds)
}

async fn call(session: &Session, caller: Option<&str>, name: &str, state: &Value) -> Value {
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {
        "name": name,
        "requestState": state,
        "inputResponses": {"question": {"action": "accept"}},
        "_meta": {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
        },
    }});
    let (outbox, mut sent) = mpsc::unbounded_channel();
    let (outbox, caller): (SharedOutbox, _) = (Arc::new(outbox), caller.map(Caller::new));
    session.receive(request.to_string().as_bytes(), caller.as_ref(), &outbox).unwrap().await;
    serde_json::from_slice(&sent.try_recv().unwrap()).unwrap()
}

#[tokio::test]
async fn another_callers_state_is_refused_and_stays_good_for_its_own() {
    let session = session(server());
    for name in ["replayed", "parked"] {
        let state =
            call(&session, Some("ann"), name, &Value::Null).await["result"]["requestState"].take();
        for other in [Some("bob"), None] {
            let error = call(&session, other, name, &state).await["error"].take();
            assert!(error["message"].as_str().unwrap().contains("another caller"), "{error}");
        }
        assert_eq!(
            call(&session, Some("ann"), name, &state).await["result"]["content"][0]["text"],
            "ann"
        );
    }
}

#[tokio::test]
async fn an_authors_keys_sign_rotate_and_are_never_shown() {
    let (old, new) = ("o".repeat(32), "n".repeat(32));
    let first = session(server().state_key(&*old));
    let state = call(&first, None, "replayed", &Value::Null).await["result"]["requestState"].take();
    let stranger = session(server().state_key(&*new));
    assert_eq!(call(&stranger, None, "replayed", &state).await["error"]["code"], -32602);
    let rotated = session(server().state_key(&*new).state_key(&*old));
    assert_eq!(call(&rotated, None, "replayed", &state).await["result"]["isError"], false);

    assert!(format!("{:?}", first.server).contains("[Key(..)]"));
    let short = Rounds::new(&server().state_key("short").state_keys).err().unwrap();
    assert!(
        short.to_string().starts_with("a key given to Server::state_key has 5 bytes"),
        "{short}"
    );
}
