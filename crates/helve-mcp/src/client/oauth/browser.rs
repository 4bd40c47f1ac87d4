//! The default way to the user: show the address, try a browser, and wait on loopback.

use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use reqwest::Url;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::address::{address_of, is_loopback, parameter};
use super::refused;
use crate::client::ClientError;

/// Port 0 stands for any free port.
pub(super) const REDIRECT_URI: &str = "http://127.0.0.1:0/callback";
/// Browsers send every cookie of `localhost` along, so this is generous.
const REQUEST_BYTES: u64 = 256 << 10;
const REQUEST_TIME: Duration = Duration::from_secs(10);
const CONNECTIONS: usize = 32;

/// Listens where the authorisation server sends the browser back to.
pub(super) struct Listener {
    socket: TcpListener,
    redirect: Url,
    /// As registered, since servers compare it as text.
    redirect_uri: String,
}

impl Listener {
    pub(super) async fn bind(redirect_uri: &str) -> Result<Self, ClientError> {
        let usable = |url: &Url| url.scheme() == "http" && is_loopback(url);
        let mut redirect = Url::parse(redirect_uri).ok().filter(usable).ok_or_else(|| {
            refused(format!(
                "the redirect URI {} is not an http address on loopback, such as \
                 http://127.0.0.1:8765/callback.",
                helve_core::text::quote(redirect_uri)
            ))
        })?;
        let address = address_of(&redirect).unwrap_or(IpAddr::V4(Ipv4Addr::LOCALHOST));
        let port = redirect.port().unwrap_or(80);
        let cannot = |error| refused(format!("could not listen on port {port}: {error}."));
        let socket = TcpListener::bind((address, port)).await.map_err(cannot)?;
        let mut redirect_uri = redirect_uri.to_owned();
        if port == 0 {
            let _ = redirect.set_port(Some(socket.local_addr().map_err(cannot)?.port()));
            redirect_uri = redirect.to_string();
        }
        Ok(Self { socket, redirect, redirect_uri })
    }

    pub(super) fn redirect_uri(&self) -> &str {
        &self.redirect_uri
    }

    /// Sends the user to `url`, and returns the address that they come back to.
    pub(super) async fn visit(&self, url: &Url, launch: bool) -> io::Result<String> {
        let _ = writeln!(io::stderr(), "To log in, open this address in a browser:\n\n{url}\n");
        if launch {
            // Failure is fine, as the address is on the screen.
            helve_io::browser::open(url.as_str());
        }
        let state = parameter(url, "state");
        // Side by side, as browsers open connections that they never use.
        let mut visitors = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.socket.accept(), if visitors.len() < CONNECTIONS => {
                    let answering = self.answer(accepted?.0, state.as_deref());
                    visitors.push(tokio::time::timeout(REQUEST_TIME, answering));
                }
                Some(answered) = visitors.next() => {
                    if let Ok(Some(back)) = answered {
                        return Ok(back.into());
                    }
                }
            }
        }
    }

    /// Returns the request's address if it belongs to this login.
    async fn answer(&self, mut stream: TcpStream, state: Option<&str>) -> Option<Url> {
        let mut lines = BufReader::new((&mut stream).take(REQUEST_BYTES)).lines();
        let first = lines.next_line().await.ok()??;
        // Closing with headers unread would reset the connection, and lose the page.
        while lines.next_line().await.is_ok_and(|line| line.is_some_and(|l| !l.is_empty())) {}
        let back = first
            .strip_prefix("GET ")
            .and_then(|rest| self.redirect.join(rest.split(' ').next()?).ok())
            .filter(|back| back.path() == self.redirect.path())
            .filter(|back| parameter(back, "state").as_deref() == state);
        let (status, page) = match back {
            Some(_) => ("200 OK", "You can close this page and return to the terminal.\n"),
            None => ("404 Not Found", "This is not the login that is being waited for.\n"),
        };
        let response = format!(
            "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n\
             Cache-Control: no-store\r\nConnection: close\r\n\r\n{page}",
            page.len()
        );
        let _ = stream.write_all(response.as_bytes()).await;
        back
    }
}
