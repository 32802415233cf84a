//! Who is calling.

use std::net::SocketAddr;

use creel_model::{AttemptId, Blob, ErrorKind};

use crate::{NodeTokenId, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Caller {
    /// A name that the client stated, with no proof.
    User(String),
    /// The holder of an attempt's token.
    Master(AttemptId),
    /// The holder of a token for one node.
    NodeClient(NodeTokenId),
    /// Another of this deployment's daemons.
    Daemon,
}

impl Caller {
    pub fn attempt(&self) -> Result<AttemptId> {
        match self {
            Self::Master(attempt) => Ok(*attempt),
            _ => {
                Err(ErrorKind::AccessDenied.because("this call needs an ApplicationMaster's token"))
            }
        }
    }

    pub fn user(&self) -> Result<&str> {
        match self {
            Self::User(name) => Ok(name),
            _ => Err(ErrorKind::AccessDenied.because("this call needs a user's name, not a token")),
        }
    }
}

/// What a handler knows about a call, besides the request.
#[derive(Clone, Debug)]
pub struct Call {
    pub caller: Caller,
    /// A daemon stated the caller, and is the `peer`.
    pub relayed: bool,
    /// The groups that the daemon stated with the caller.
    pub groups: Vec<String>,
    pub peer: SocketAddr,
}

/// Knows the passwords of the tokens that a server accepts.
pub trait Authenticator: Send + Sync {
    /// Whom `identifier` names, and the password that the client must prove it holds.
    fn recognise(&self, identifier: &[u8]) -> Result<(Caller, Blob)>;
}
