use std::net::SocketAddr;

use tokio::net::TcpSocket;

use super::eventually;

/// Keeps an address from being given to another test. Calls to it are refused, unless a daemon
/// that is told to listens there.
pub fn reserve(address: &str) -> TcpSocket {
    let address: SocketAddr = address.parse().unwrap();
    // A child that another test is starting holds a closed listener open for a moment.
    eventually("the port to be free", || {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind(address).is_ok().then_some(socket)
    })
}
