//! Who is calling.

use std::net::SocketAddr;

use creel_model::{AttemptId, Blob, ErrorKind};
use futures_util::future::BoxFuture;

use crate::{NodeTokenId, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Caller {
    /// The user on whose behalf the call is made. [`Proof`] says how that is known.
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
    pub peer: SocketAddr,
    pub proof: Proof,
}

/// How a connection's peer showed who it is. For a relayed call, that peer is the daemon.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Proof {
    pub mechanism: Mechanism,
    /// The holder of the Kerberos ticket.
    pub principal: Option<String>,
    /// The proxy user that acts for the caller.
    pub real_user: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mechanism {
    /// It stated a name.
    #[default]
    Simple,
    Kerberos,
    Token,
}

/// Knows the passwords of the tokens that a server accepts.
pub trait Authenticator: Send + Sync {
    /// Whom `identifier` names, and the password that the client must prove it holds.
    fn recognise(&self, identifier: &[u8]) -> Result<(Caller, Blob)>;

    /// Whether the token still holds. It is asked once the password is proven, so it may be costly.
    fn confirm<'a>(&'a self, _identifier: &'a [u8]) -> BoxFuture<'a, Result<()>> {
        Box::pin(std::future::ready(Ok(())))
    }
}
