//! Whom a server lets in.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use creel_kerberos::Acceptor;
use creel_model::{ErrorKind, Protection, YarnError};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};

use crate::audit::Attempted;
use crate::{Authenticator, Result};

#[derive(Clone)]
pub struct Door {
    pub tokens: Arc<dyn Authenticator>,
    pub users: Users,
    /// The levels from which a client with a token or a ticket chooses.
    pub protection: Vec<Protection>,
    pub keeper: Arc<dyn Doorkeeper>,
}

/// What becomes of a client that has no token.
#[derive(Clone)]
pub enum Users {
    /// It is who it says that it is.
    Stated,
    Kerberos(Acceptor),
}

/// Decides and records, once for each connection.
pub trait Doorkeeper: Send + Sync {
    /// Whether the user `real` may act for `effective` from this address.
    fn may_impersonate<'a>(
        &'a self,
        real: &'a str,
        effective: &'a str,
        from: IpAddr,
    ) -> BoxFuture<'a, Result<()>>;

    /// A peer was turned away.
    fn refused(&self, peer: SocketAddr, error: &YarnError);
}

/// Trusts stated names, protects nothing, and has no proxy users.
impl From<Arc<dyn Authenticator>> for Door {
    fn from(tokens: Arc<dyn Authenticator>) -> Self {
        let protection = vec![Protection::Authentication];
        Self { tokens, users: Users::Stated, protection, keeper: Arc::new(NoProxies) }
    }
}

impl<A: Authenticator + 'static> From<Arc<A>> for Door {
    fn from(tokens: Arc<A>) -> Self {
        Self::from(tokens as Arc<dyn Authenticator>)
    }
}

struct NoProxies;

impl Doorkeeper for NoProxies {
    fn may_impersonate<'a>(
        &'a self,
        real: &'a str,
        effective: &'a str,
        _: IpAddr,
    ) -> BoxFuture<'a, Result<()>> {
        let message = format!("{real} may not act for {effective}: this port has no proxy users");
        ready(Err(ErrorKind::AccessDenied.because(message))).boxed()
    }

    fn refused(&self, peer: SocketAddr, error: &YarnError) {
        let (by, action, subject) = (String::new(), "connect".into(), String::new());
        Attempted { by, from: peer.ip(), action, subject }.denied(error);
    }
}
