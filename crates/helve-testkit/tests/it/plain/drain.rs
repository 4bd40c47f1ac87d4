use std::net::TcpStream;

use helve_testkit::http::STREAM;
use helve_testkit::until;

use super::server::Server;

#[test]
fn sigterm_lets_running_calls_finish_and_then_closes_the_run() {
    let server = Server::start(&[], &[]);
    let (mut plain, mut streamed, mut idle) =
        (server.wait(""), server.wait(STREAM), server.connect());
    assert_eq!(idle.send("GET", "/health", "", "").answer().status, 200);
    server.process.signal("TERM");
    idle.assert_closed();
    assert!(TcpStream::connect(server.address).is_err());

    server.release();
    let answer = plain.answer();
    assert_eq!((answer.status, answer.header("connection")), (200, Some("close")));
    assert_eq!(streamed.answer().events().last().unwrap().1["isError"], false);
    server.process.said("closed");
    server.assert_exits();
}

#[test]
fn a_busy_keep_alive_connection_is_told_to_close_and_loses_no_request() {
    let server = Server::start(&[], &[]);
    let mut wire = server.connect();
    assert_eq!(wire.send("POST", "/tools/dot", "", "{}").answer().status, 200);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            until(|| {
                let answer = wire.send("POST", "/tools/dot", "", "{}").answer();
                assert_eq!(answer.status, 200);
                answer.header("connection").map(|word| assert_eq!(word, "close"))
            });
        });
        server.process.signal("TERM");
    });
    server.assert_exits();
}

#[test]
fn health_goes_unready_while_calls_are_still_taken() {
    let server = Server::start(&[], &[("HELVE_HTTP_DRAIN_DELAY_MS", "600000")]);
    assert_eq!(server.get("/health").json()["text"], "ok");
    server.process.signal("TERM");
    let unready = until(|| Some(server.get("/health")).filter(|answer| answer.status != 200));
    unready.assert_failure(503, "unavailable", "shutting down");
    assert_eq!(server.post("/tools/dot", "{}").status, 200);
}

#[test]
fn a_call_that_outlasts_the_drain_is_cancelled_and_answered() {
    let server = Server::start(&[], &[("HELVE_HTTP_DRAIN_TIMEOUT_MS", "50")]);
    let mut running = server.wait("");
    server.process.signal("TERM");
    running.answer().assert_failure(500, "aborted", "cancelled");
    server.process.said("closed");
    server.assert_exits();
}
