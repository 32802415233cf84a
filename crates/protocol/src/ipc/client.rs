//! Calls to one server, or to whichever of several answers.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use creel_model::ErrorKind;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout_at};

use super::Identity;
use super::connection::Connection;
use crate::{Caller, Method, Result, simulation};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// An older connection is replaced, since a server may be about to close it as idle.
/// Stock servers do that after 20 seconds.
const MAX_IDLE: Duration = Duration::from_secs(15);

/// Connects when first used, and again after a failure. Clones share the connection.
///
/// No call is repeated. If the server cannot be reached or does not answer in time, the error is
/// [`ErrorKind::Unavailable`], and the call may or may not have taken effect.
#[derive(Clone)]
pub struct Client {
    servers: Arc<[Server]>,
    /// Counts up past each server that is unavailable.
    turn: Arc<AtomicUsize>,
    timeout: Duration,
}

struct Server {
    address: String,
    identity: Identity,
    /// With the time when it was last used.
    connection: Mutex<Option<(Arc<Connection>, Instant)>>,
}

impl Client {
    /// `address` is `host:port`.
    pub fn new(address: impl Into<String>, identity: Identity) -> Self {
        Self::any_of(address, Vec::new(), identity)
    }

    /// After a call finds one server unavailable, later calls go to the next.
    pub fn any_of(first: impl Into<String>, others: Vec<String>, identity: Identity) -> Self {
        let server =
            |address| Server { address, identity: identity.clone(), connection: Mutex::default() };
        let servers = [first.into()].into_iter().chain(others).map(server).collect();
        Self { servers, turn: Arc::default(), timeout: DEFAULT_TIMEOUT }
    }

    /// Sets how long each call may take, connecting included.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Calls the same servers, from the one that last answered, on connections of its own.
    pub fn with_identity(&self, identity: Identity) -> Self {
        let mut addresses = self.servers.iter().map(|server| server.address.clone());
        let first = addresses.next().unwrap_or_default();
        let turn = Arc::new(self.turn.load(Relaxed).into());
        Self { turn, timeout: self.timeout, ..Self::any_of(first, addresses.collect(), identity) }
    }

    pub async fn call<M: Method>(&self, request: M::Request) -> Result<M::Response> {
        self.send::<M>(None, request).await
    }

    /// Makes a call on another's behalf. Only a holder of the daemon token may.
    pub async fn relay<M: Method>(
        &self,
        caller: &Caller,
        request: M::Request,
    ) -> Result<M::Response> {
        self.send::<M>(Some(caller.clone()), request).await
    }

    async fn send<M: Method>(
        &self,
        caller: Option<Caller>,
        request: M::Request,
    ) -> Result<M::Response> {
        let turn = self.turn.load(Relaxed);
        let server = &self.servers[turn % self.servers.len()];
        let reply = server.send::<M>(caller, request, self.timeout).await;
        if reply.as_ref().is_err_and(|error| error.kind == ErrorKind::Unavailable) {
            self.turn.fetch_max(turn + 1, Relaxed);
        }
        reply
    }
}

impl Server {
    async fn send<M: Method>(
        &self,
        caller: Option<Caller>,
        request: M::Request,
        timeout: Duration,
    ) -> Result<M::Response> {
        let request = M::encode_request(request)?;
        let deadline = Instant::now() + timeout;
        let too_slow = |_| {
            let (address, waited) = (&self.address, humantime::format_duration(timeout));
            ErrorKind::Unavailable
                .because(format!("{address} did not answer {} in {waited}", M::NAME))
        };
        if let Some(network) = simulation::network() {
            let request = simulation::Request::new::<M>(&self.identity, caller, request);
            let reply = timeout_at(deadline, network.call(&self.address, request)).await;
            return M::decode_response(reply.map_err(too_slow)??);
        }
        let connection =
            timeout_at(deadline, self.connect(M::PROTOCOL)).await.map_err(too_slow)??;
        let reply =
            timeout_at(deadline, connection.call(M::PROTOCOL, M::NAME, caller, request)).await;
        // The host may have vanished without closing the connection.
        M::decode_response(reply.inspect_err(|_| connection.retire()).map_err(too_slow)??)
    }

    async fn connect(&self, protocol: &str) -> Result<Arc<Connection>> {
        let mut slot = self.connection.lock().await;
        let connection = match slot.take() {
            Some((open, used)) if open.takes_calls() && used.elapsed() < MAX_IDLE => open,
            _ => {
                Arc::new(Box::pin(Connection::open(&self.address, &self.identity, protocol)).await?)
            }
        };
        *slot = Some((connection.clone(), Instant::now()));
        Ok(connection)
    }
}
