use std::io::ErrorKind;

use anyhow::{Result, anyhow};
use nix::sys::socket::{self, Backlog};
use tokio::net::TcpListener;

/// Binds `address`. The error names `setting` as the thing to change.
pub async fn listen(address: &str, setting: &str) -> Result<TcpListener> {
    let listening = TcpListener::bind(address).await.and_then(|listener| {
        // After a restart thousands call at once, and one that finds no room waits a second.
        socket::listen(&listener, Backlog::MAXALLOWABLE)?;
        Ok(listener)
    });
    listening.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => anyhow!(
            "cannot listen on {address}: the port is in use; stop the program that holds it, \
             or choose another with `{setting}`"
        ),
        _ => anyhow!(
            "cannot listen on {address}: {error}; set `{setting}` to an address of this host"
        ),
    })
}
