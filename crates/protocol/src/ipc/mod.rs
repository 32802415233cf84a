//! Hadoop IPC, version 9.

mod client;
mod connection;
mod digest;
mod dispatch;
mod frame;
mod handshake;
mod headers;
mod limits;
mod server;

pub use client::{Client, Identity};
pub use dispatch::{Dispatcher, Handler};
pub use server::serve;
