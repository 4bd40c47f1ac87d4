//! Which users of the machine may call. Another user's client needs the tests to run as root.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;

use helve_testkit::platform::{NOBODY, is_root};
use helve_testkit::{command, printed};

use super::{Served, serve, start};

/// The response to a GET from `user`, or from this one, with bash as the client.
fn get(user: Option<u32>, host: &str, served: &Served, path: &str, token: &str) -> String {
    let port = served.0.port();
    let script = r#"exec 3<>"/dev/tcp/$1/$2" && printf %s "$3" >&3 && cat <&3"#;
    let request =
        format!("GET {path} HTTP/1.0\r\nhost: localhost\r\nauthorization: Bearer {token}\r\n\r\n");
    let mut client = command("bash");
    client.env("PATH", "/usr/bin:/bin").current_dir("/");
    client.args(["-c", script, "client", host, &port.to_string(), &request]);
    if let Some(user) = user {
        client.uid(user).gid(user);
    }
    printed(&mut client)
}

#[test]
fn with_no_token_only_the_same_user_is_served() {
    let has_ipv6 = TcpListener::bind("[::1]:0").is_ok();
    for (address, host) in [
        ("127.0.0.1:0", "127.0.0.1"),
        ("127.0.0.9:0", "127.0.0.9"),
        ("127.0.0.1:0", "::ffff:127.0.0.1"),
        ("[::ffff:127.0.0.1]:0", "127.0.0.1"),
        ("[::ffff:127.0.0.1]:0", "::ffff:127.0.0.1"),
        ("[::1]:0", "::1"),
    ] {
        if !has_ipv6 && (address.starts_with('[') || host.contains(':')) {
            continue;
        }
        let served = start(&["--http", address], None).unwrap();
        let own = get(None, host, &served, "/tools", "");
        assert!(own.starts_with("HTTP/1.0 200"), "{address} {host}: {own}");
        if is_root() {
            for path in ["/tools", "/mcp", "/openapi.json"] {
                let other = get(Some(NOBODY), host, &served, path, "");
                assert!(other.starts_with("HTTP/1.0 403"), "{address} {host}: {other}");
                assert!(other.contains("is another user's") && other.contains("HELVE_HTTP_TOKEN"));
            }
            assert!(get(Some(NOBODY), host, &served, "/health", "").starts_with("HTTP/1.0 200"));
        }
    }
}

#[test]
fn a_token_or_a_waiver_lets_any_user_call() {
    for served in [serve(&[], Some("sesame")), serve(&["--allow-unauthenticated"], None)] {
        let reply = get(is_root().then_some(NOBODY), "127.0.0.1", &served, "/tools", "sesame");
        assert!(reply.starts_with("HTTP/1.0 200"), "{reply}");
    }
}
