//! Calls that stay inside one thread, for simulating a federation. Messages are still encoded.

use std::cell::RefCell;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::{Authenticator, Body, Call, Caller, Dispatcher, Identity, Method, Result, Secret};

pub trait Network: Send + Sync {
    fn call(&self, address: &str, request: Request) -> BoxFuture<'static, Result<Body>>;
}

pub struct Request {
    protocol: &'static str,
    method: &'static str,
    call: Call,
    body: Body,
}

pub type Handler = Box<dyn Fn(Request) -> BoxFuture<'static, Result<Body>> + Send + Sync>;

thread_local! {
    static NETWORK: RefCell<Option<Arc<dyn Network>>> = const { RefCell::new(None) };
}

/// From now on, clients on this thread open no sockets.
pub fn use_network(network: Arc<dyn Network>) {
    NETWORK.set(Some(network));
}

pub(crate) fn network() -> Option<Arc<dyn Network>> {
    NETWORK.with_borrow(Clone::clone)
}

impl Request {
    /// Passwords are not checked.
    pub(crate) fn new<M: Method>(identity: &Identity, stated: Option<Caller>, body: Body) -> Self {
        let own = match identity {
            Identity::User(name) | Identity::KerberosOrUser(_, name) => Caller::User(name.clone()),
            Identity::Kerberos(own) => Caller::User(own.acting_for.clone().unwrap_or_default()),
            Identity::Token(token) => Secret::new("")
                .recognise(&token.identifier)
                .map_or(Caller::Daemon, |(caller, _)| caller),
        };
        let peer = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        let call = Call {
            relayed: stated.is_some(),
            caller: stated.unwrap_or(own),
            peer,
            proof: Default::default(),
        };
        Self { protocol: M::PROTOCOL, method: M::NAME, call, body }
    }
}

impl<S: Send + Sync + 'static> Dispatcher<S> {
    pub fn into_handler(self) -> Handler {
        Box::new(move |Request { protocol, method, call, body }| {
            let unknown = creel_model::ErrorKind::Unsupported.because(method);
            self.handle(protocol, method, call, body)
                .unwrap_or_else(|| async { Err(unknown) }.boxed())
        })
    }
}
