//! Hadoop IPC, version 9.

mod client;
mod connection;
mod dispatch;
mod door;
mod frame;
pub mod fuzzing;
mod handshake;
mod headers;
mod introduction;
mod limits;
mod peer;
mod sasl;
mod server;
mod shares;
mod stream;
mod tunnel;

pub use client::Client;
pub use dispatch::{Dispatcher, Handler};
pub use door::{Door, Doorkeeper, Users};
pub use introduction::{Identity, Kerberos};
pub use server::serve;
pub use tunnel::Tunnel;
