//! The tracker protocol's far end, which notes what it is told and passes on a test's orders.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use creel_model::{
    ContainerId, ContainerStatus, ErrorKind, Heartbeat, HeartbeatReply, MasterKey,
    NodeRegistration, NodeWelcome, YarnError,
};
use creel_protocol::calls::{NodeHeartbeat, RegisterNodeManager, UnRegisterNodeManager};
use creel_protocol::{Dispatcher, Secret, serve};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use crate::harness::Sandbox;

pub struct Manager {
    pub address: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    pub identifier: u64,
    pub version: String,
    pub key_id: i32,
    pub interval: Duration,
    pub lease: Option<Duration>,
    pub loans: Vec<(ContainerId, Duration)>,
    pub heartbeats: usize,
    /// While this is set, calls are refused.
    pub is_away: bool,
    pub refusals: usize,
    /// For the next reply.
    pub orders: HeartbeatReply,
    pub registrations: Vec<NodeRegistration>,
    /// The latest since the last registration.
    pub heartbeat: Option<Heartbeat>,
    pub has_unregistered: bool,
}

impl Manager {
    /// For nodes whose settings are in `sandbox`.
    pub fn start(runtime: &Runtime, sandbox: &Sandbox) -> Self {
        let state = State { interval: Duration::from_millis(50), ..State::default() };
        let state = Arc::new(Mutex::new(state));
        let dispatcher = Dispatcher::new(state.clone())
            .on::<RegisterNodeManager, _>(async |state, _, node| {
                state.lock().unwrap().welcome(node)
            })
            .on::<NodeHeartbeat, _>(async |state, _, beat| state.lock().unwrap().answer(beat))
            .on::<UnRegisterNodeManager, _>(async |state, _, _| {
                state.lock().unwrap().has_unregistered = true;
                Ok(())
            });
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let secret = creel_daemon::read_or_create_secret(&sandbox.path("data/node.secret"));
        let secret = Arc::new(Secret::new(secret.unwrap()));
        runtime.spawn(serve(listener, dispatcher, secret, CancellationToken::new()));
        Self { address, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// As of the latest heartbeat.
    pub fn status(&self, id: ContainerId) -> Option<ContainerStatus> {
        self.state().heartbeat.as_ref()?.containers.iter().find(|status| status.id == id).cloned()
    }
}

impl State {
    pub fn key(&self, kind: &str) -> MasterKey {
        MasterKey { id: self.key_id, bytes: format!("{kind}-{}", self.key_id).into() }
    }

    fn check_present(&mut self) -> Result<(), YarnError> {
        self.refusals += usize::from(self.is_away);
        if self.is_away { Err(ErrorKind::Unavailable.because("away")) } else { Ok(()) }
    }

    fn welcome(&mut self, registration: NodeRegistration) -> Result<NodeWelcome, YarnError> {
        self.check_present()?;
        self.registrations.push(registration);
        self.heartbeat = None;
        Ok(NodeWelcome {
            container_key: Some(self.key("container")),
            node_key: Some(self.key("node")),
            manager_identifier: self.identifier,
            version: self.version.clone(),
            ..NodeWelcome::default()
        })
    }

    fn answer(&mut self, heartbeat: Heartbeat) -> Result<HeartbeatReply, YarnError> {
        self.check_present()?;
        let newer = |known: Option<i32>, kind| (known != Some(self.key_id)).then(|| self.key(kind));
        let reply = HeartbeatReply {
            response_id: heartbeat.response_id + 1,
            container_key: newer(heartbeat.container_key_id, "container"),
            node_key: newer(heartbeat.node_key_id, "node"),
            next_heartbeat: self.interval,
            lease: self.lease,
            loans: self.loans.clone(),
            ..std::mem::take(&mut self.orders)
        };
        self.heartbeat = Some(heartbeat);
        self.heartbeats += 1;
        Ok(reply)
    }
}
