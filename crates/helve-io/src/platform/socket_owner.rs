//! Asking who owns the other end of a local connection.

pub use self::system::Owners;

#[cfg(target_os = "linux")]
mod system {
    use std::io::{self, Read, Write};
    use std::net::{IpAddr, SocketAddr};
    use std::sync::{Mutex, PoisonError};

    use socket2::{Domain, Protocol, Socket, Type};

    // The numbers and layouts are those of netlink(7) and sock_diag(7).
    const AF_INET: u8 = 2;
    const AF_INET6: u8 = 10;
    const AF_NETLINK: i32 = 16;
    const IPPROTO_TCP: u8 = 6;
    const NETLINK_SOCK_DIAG: i32 = 4;
    const NLM_F_REQUEST: u16 = 1;
    const NLMSG_ERROR: u16 = 2;
    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const REQUEST_BYTES: u32 = 72;
    /// The loopback interface has this index in every namespace.
    const LOOPBACK: u32 = 1;
    /// Where a reply has its type, an error's number, and the fields of `inet_diag_msg`.
    const KIND: usize = 4;
    const ERROR: usize = 16;
    const REMOTE_PORT: usize = 22;
    const UID: usize = 80;
    const INODE: usize = 84;

    /// The kernel's table of TCP sockets. One is found by its addresses, however many there are.
    #[derive(Debug)]
    pub struct Owners(Mutex<Socket>);

    impl Owners {
        /// Fails on a system that cannot be asked.
        pub fn open() -> io::Result<Self> {
            let protocol = Some(Protocol::from(NETLINK_SOCK_DIAG));
            let socket = Socket::new(Domain::from(AF_NETLINK), Type::DGRAM, protocol)?;
            // The kernel has answered by the time that a request is sent.
            socket.set_nonblocking(true)?;
            Ok(Self(Mutex::new(socket)))
        }

        /// Whether this process's user owns the socket at `local` that leads to `remote`.
        pub fn is_ours(&self, local: SocketAddr, remote: SocketAddr) -> io::Result<bool> {
            let mut reply = [0; 512];
            let mut socket = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            socket.write_all(&request(local, remote))?;
            let length = socket.read(&mut reply)?;
            let reply = &reply[..length];
            if u16::from_ne_bytes(field(reply, KIND)?) == NLMSG_ERROR {
                return Err(io::Error::from_raw_os_error(-i32::from_ne_bytes(field(
                    reply, ERROR,
                )?)));
            }
            // With no such connection, the kernel gives a listener on that port. A socket that was
            // closed has no inode, and is shown as root's whoever had it.
            if u16::from_be_bytes(field(reply, REMOTE_PORT)?) != remote.port()
                || u32::from_ne_bytes(field(reply, INODE)?) == 0
            {
                return Err(io::ErrorKind::NotConnected.into());
            }
            Ok(u32::from_ne_bytes(field(reply, UID)?) == rustix::process::geteuid().as_raw())
        }
    }

    /// A netlink header, then `inet_diag_req_v2`. A v4-mapped socket is filed under IPv4.
    fn request(local: SocketAddr, remote: SocketAddr) -> Vec<u8> {
        let family = if local.ip().to_canonical().is_ipv4() { AF_INET } else { AF_INET6 };
        let address = |end: SocketAddr| match end.ip().to_canonical() {
            IpAddr::V4(ip) => [&ip.octets()[..], &[0; 12]].concat(),
            IpAddr::V6(ip) => ip.octets().to_vec(),
        };
        let (sequence_and_sender, every_state, no_cookie) = ([0; 8], [0xff; 4], [0xff; 8]);
        [
            &REQUEST_BYTES.to_ne_bytes()[..],
            &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
            &NLM_F_REQUEST.to_ne_bytes(),
            &sequence_and_sender,
            &[family, IPPROTO_TCP, 0, 0],
            &every_state,
            &local.port().to_be_bytes(),
            &remote.port().to_be_bytes(),
            &address(local),
            &address(remote),
            &LOOPBACK.to_ne_bytes(),
            &no_cookie,
        ]
        .concat()
    }

    fn field<const N: usize>(reply: &[u8], at: usize) -> io::Result<[u8; N]> {
        let bytes = reply.get(at..).and_then(<[u8]>::first_chunk);
        bytes.copied().ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }

    #[cfg(test)]
    mod tests {
        use std::net::{TcpListener, TcpStream};

        use super::*;

        #[test]
        fn a_socket_that_is_closed_or_only_listens_is_nobodys() -> io::Result<()> {
            let (owners, listener) = (Owners::open()?, TcpListener::bind("127.0.0.1:0")?);
            let server = listener.local_addr()?;
            let client = TcpStream::connect(server)?;
            let (_accepted, peer) = listener.accept()?;
            assert!(owners.is_ours(peer, server)?);
            client.shutdown(std::net::Shutdown::Write)?;
            assert!(owners.is_ours(peer, server)?);
            drop(client);
            assert!(owners.is_ours(peer, server).is_err());
            assert!(
                owners.is_ours(server, "127.0.0.1:1".parse().map_err(io::Error::other)?).is_err()
            );
            Ok(())
        }
    }
}

#[cfg(not(target_os = "linux"))]
#[allow(missing_docs, reason = "each item is described where Linux has it")]
mod system {
    use std::io;
    use std::net::SocketAddr;

    #[derive(Debug)]
    pub enum Owners {}

    impl Owners {
        pub fn open() -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub fn is_ours(&self, _: SocketAddr, _: SocketAddr) -> io::Result<bool> {
            match *self {}
        }
    }
}
