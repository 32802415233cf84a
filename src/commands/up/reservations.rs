//! Keeps a federation's ports from being picked by another `up`, while a role is yet to start or
//! has been killed.
//!
//! A socket that is bound and not listening does that: a role's listener may share its port, since
//! both allow reuse, but a bind that does not allow it fails.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::ops::Range;

use creel_config::Address;
use tokio::net::TcpSocket;

/// Below the ports that Linux gives to outgoing connections, which could take one back.
const FREE_PORTS: Range<u16> = 15_000..32_000;
/// Each is an open file. Ports beyond these are only checked.
const MOST_HELD: usize = 128;

#[derive(Default)]
pub struct Reservations(Vec<TcpSocket>);

impl Reservations {
    /// Tries one port at random.
    pub fn try_any(&mut self) -> Option<Address> {
        let port = rand::random_range(FREE_PORTS);
        self.hold((Ipv4Addr::LOCALHOST, port).into(), false).ok().map(|()| Address::loopback(port))
    }

    /// Holds a port from an earlier run. If it has been taken since, its role will say so.
    pub fn renew(&mut self, address: &Address) {
        if let Ok(address) = address.parse() {
            self.hold(address, true).ok();
        }
    }

    fn hold(&mut self, address: SocketAddr, may_share: bool) -> io::Result<()> {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(may_share)?;
        socket.bind(address)?;
        socket.set_reuseaddr(true)?;
        if self.0.len() < MOST_HELD {
            self.0.push(socket);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_reserved_port_is_open_to_its_role_and_closed_to_another_up() {
        let mut ours = Reservations::default();
        let address = std::iter::repeat_with(|| ours.try_any()).flatten().next().unwrap();
        let address: SocketAddr = address.parse().unwrap();
        drop(TcpListener::bind(address).unwrap());
        assert!(Reservations::default().hold(address, false).is_err());
    }
}
