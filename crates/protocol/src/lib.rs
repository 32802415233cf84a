//! YARN on the wire: Hadoop IPC version 9, SASL, tokens and messages, for servers and clients.
//!
//! Domain types go in and come out. No other crate sees a protobuf type.

#[macro_use]
mod wire;

pub mod audit;
mod caller;
#[macro_use]
pub mod calls;
mod credentials;
mod delegation;
mod exception;
pub mod hdfs;
mod ipc;
mod method;
mod secret;
mod shuffle;
#[doc(hidden)]
pub mod simulation;
mod tokens;

pub use caller::{Authenticator, Call, Caller, Mechanism, Proof};
pub use calls::{Kill, Outcomes, QueueInfo, QueueQuery, StartContainer, Started, Statuses};
pub use credentials::{Credentials, token_from_text, token_to_text};
pub use delegation::{DELEGATION_TOKEN_KIND, DelegationId};
#[doc(hidden)]
pub use ipc::fuzzing;
pub use ipc::{
    Client, Dispatcher, Door, Doorkeeper, Handler, Identity, Kerberos, Tunnel, Users, serve,
};
#[doc(hidden)]
pub use method::{Body, NATIVE_PROTOCOL};
pub use method::{Method, Verbatim};
pub use secret::{KeyDay, MASTER_TOKEN_KIND, Secret};
pub use shuffle::{JobKey, shuffle_header};
pub use tokens::{ContainerTokenId, NodeTokenId, fingerprint};
pub use wire::timestamp::{format_expiry, parse_expiry};

type Result<T, E = creel_model::YarnError> = std::result::Result<T, E>;
