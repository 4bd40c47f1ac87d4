//! Keeping a loopback port that has no authentication to the user who opened it.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use helve_io::socket_owner::Owners;
use tokio::net::TcpStream;

use super::error::{GuardError, misconfigured};

/// Tells this user's connections from all others.
#[derive(Clone, Debug)]
pub(crate) struct SameUser(Arc<Owners>);

/// In a request's extensions: its connection is not this user's, and this is what it is told.
#[derive(Clone, Debug)]
pub(crate) struct OtherUser(pub(super) String);

impl SameUser {
    /// Fails unless the system can say who owns a socket at `address`.
    pub(super) fn at(address: SocketAddr) -> Result<Self, GuardError> {
        let owners =
            Owners::open().and_then(|owners| prove(&owners, address.ip()).map(|()| owners));
        owners.map(|owners| Self(Arc::new(owners))).map_err(|error| {
            misconfigured(format!(
                "this system cannot say which user a connection to {address} comes from ({error}), \
                 so every user of the machine could call every tool.\n\
                 Set HELVE_HTTP_TOKEN, or accept that with --allow-unauthenticated. \
                 In code, set the same on the Guard."
            ))
        })
    }

    pub(crate) fn check(&self, stream: &TcpStream, peer: SocketAddr) -> Result<(), OtherUser> {
        let cause = match stream.local_addr().and_then(|local| self.0.is_ours(peer, local)) {
            Ok(true) => return Ok(()),
            Ok(false) => "this connection is another user's".to_owned(),
            Err(error) => format!("the system cannot say whose this connection is ({error})"),
        };
        Err(OtherUser(format!(
            "this server has no token, so it serves only the user who started it, and {cause}. \
             To serve other users or a proxy, start it with HELVE_HTTP_TOKEN set."
        )))
    }
}

/// Looks up a socket of our own.
fn prove(owners: &Owners, ip: IpAddr) -> io::Result<()> {
    // An address that cannot be bound is reported by whoever means to listen on it.
    let Ok(listener) = TcpListener::bind((ip, 0)) else { return Ok(()) };
    let nowhere: IpAddr = if ip.to_canonical().is_ipv4() {
        Ipv4Addr::UNSPECIFIED.into()
    } else {
        Ipv6Addr::UNSPECIFIED.into()
    };
    if owners.is_ours(listener.local_addr()?, (nowhere, 0).into())? {
        return Ok(());
    }
    Err(io::Error::other("it takes this program's socket for another user's"))
}
