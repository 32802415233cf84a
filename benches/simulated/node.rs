//! Nodes that hold containers on paper, and report them as real ones do.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use creel_config::Config;
use creel_daemon::now;
use creel_model::{
    Blob, ContainerId, ContainerState, ContainerStatus, ExitStatus, Heartbeat, MasterKey,
    NodeAction, NodeHealth, NodeId, NodeRegistration, RecoveredContainer, Resource, Token,
    YarnError,
};
use creel_protocol::calls::{NodeHeartbeat, RegisterNodeManager, StartContainers};
use creel_protocol::{
    Authenticator, Caller, Client, ContainerTokenId, Dispatcher, Identity, NodeTokenId, Started,
    serve,
};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::{master, own_thread};
use crate::harness::Federation;

/// Containers that fit on a node.
const SLOTS: u64 = 220;
/// A Creel node tries each of its managers this often.
const RETRY: Duration = Duration::from_millis(500);

/// Behind thousands of masters' tasks, a node would fall silent through no fault of its manager.
static HEARTBEATS: LazyLock<Runtime> = LazyLock::new(own_thread);

/// One subcluster's nodes.
#[derive(Default)]
pub struct Site {
    pub routers: Vec<String>,
    pub workers_per_app: usize,
    /// Masters started.
    pub launches: AtomicUsize,
    /// Masters that have been told that their outcome is on record.
    pub finished: AtomicUsize,
    /// Containers whose end a master has heard of.
    pub completions: AtomicUsize,
    pub registrations: AtomicUsize,
    /// From sending one to reading its answer.
    pub slowest_heartbeat_ms: AtomicU64,
    /// Containers that a manager ordered stopped.
    pub stopped: AtomicUsize,
    /// Makes one master ask for another container, and ask after it often.
    pub ask_for_one_more: Notify,
    /// Makes each node that it wakes hang up, and register again at once.
    pub reconnect: Notify,
    pub stop: CancellationToken,
    /// For containers, and for nodes.
    keys: Mutex<[Vec<MasterKey>; 2]>,
    held: Mutex<HashMap<NodeId, Held>>,
}

/// What is on one node.
#[derive(Default)]
struct Held {
    containers: Vec<RecoveredContainer>,
    /// An exit is reported at once.
    exits: Arc<Notify>,
}

impl Held {
    fn running(&mut self, id: ContainerId) -> Option<&mut ContainerStatus> {
        let mut statuses = self.containers.iter_mut().map(|container| &mut container.status);
        statuses.find(|status| status.id == id && status.state == ContainerState::Running)
    }

    fn end(&mut self, id: ContainerId, exit: ExitStatus) {
        if let Some(status) = self.running(id) {
            *status = ContainerStatus::complete(id, exit, "");
            self.exits.notify_one();
        }
    }
}

/// A container, and its node.
pub type Place = (ContainerId, NodeId);

impl Site {
    pub async fn start(
        federation: &Federation,
        subcluster: &str,
        nodes: usize,
        workers_per_app: usize,
    ) -> Arc<Self> {
        let routers = federation.roles.routers.iter().map(|router| router.rpc.clone()).collect();
        let site = Arc::new(Self { routers, workers_per_app, ..Self::default() });
        let trackers = trackers(federation, subcluster);
        for _ in 0..nodes {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let port = listener.local_addr().unwrap().port();
            tokio::spawn(serve(listener, site.calls(), site.clone(), site.stop.clone()));
            site.add_node(
                NodeId { host: "127.0.0.1".into(), port },
                &trackers,
                federation.node_identity(),
            );
        }
        site
    }

    /// Nodes that only call out, and so take half the sockets. No master can be started on one.
    pub fn without_ports(federation: &Federation, subcluster: &str, nodes: usize) -> Arc<Self> {
        let (site, trackers) = (Arc::new(Self::default()), trackers(federation, subcluster));
        for number in 0..nodes {
            let host = format!("127.1.{}.{}", number / 256, number % 256).into();
            site.add_node(NodeId { host, port: 1 }, &trackers, federation.node_identity());
        }
        site
    }

    fn add_node(self: &Arc<Self>, id: NodeId, trackers: &[String], identity: Identity) {
        let (first, others) = (trackers[0].clone(), trackers[1..].to_vec());
        let site = self.clone();
        let beating = HEARTBEATS.spawn(self.stop.clone().run_until_cancelled_owned(async move {
            sleep(RETRY.mul_f64(2.0 * rand::random::<f64>())).await;
            loop {
                let managers = Client::any_of(first.clone(), others.clone(), identity.clone());
                tokio::select! {
                    () = site.track(&id, managers) => {}
                    () = site.reconnect.notified() => {}
                }
            }
        }));
        // So that it ends with the caller's runtime.
        tokio::spawn(AbortOnDropHandle::new(beating));
    }

    pub fn containers(&self) -> usize {
        self.held.lock().unwrap().values().map(|held| held.containers.len()).sum()
    }

    /// `None` if it has been started before.
    pub fn start_container(&self, token: &Token) -> Option<Place> {
        let ContainerTokenId { container, node, size, priority, request_id, created, .. } =
            ContainerTokenId::verify(token, &self.keys.lock().unwrap()[0]).unwrap();
        let status = ContainerStatus::running(container);
        let started =
            RecoveredContainer { status, size, priority, request_id, created, version: 0 };
        let is_new = self.on(&node, |held| {
            let is_new = held.containers.iter().all(|other| other.status.id != container);
            held.containers.extend(is_new.then_some(started));
            is_new
        });
        is_new.then_some((container, node))
    }

    pub fn is_running(&self, (container, node): &Place) -> bool {
        self.on(node, |held| held.running(*container).is_some())
    }

    pub fn exit(&self, (container, node): &Place) {
        self.on(node, |held| held.end(*container, ExitStatus::SUCCESS));
    }

    fn on<T>(&self, node: &NodeId, act: impl FnOnce(&mut Held) -> T) -> T {
        act(self.held.lock().unwrap().entry(node.clone()).or_default())
    }

    fn held_by(&self, node: &NodeId) -> Vec<RecoveredContainer> {
        self.on(node, |held| held.containers.clone())
    }

    fn calls(self: &Arc<Self>) -> Dispatcher<Self> {
        Dispatcher::new(self.clone()).on::<StartContainers, _>(async |site, _, starts| {
            for start in starts {
                let Some(place) = site.start_container(&start.token) else { continue };
                site.launches.fetch_add(1, Relaxed);
                let master = master::run(site.clone(), place, start.launch);
                tokio::spawn(site.stop.clone().run_until_cancelled_owned(master));
            }
            Ok(Started::default())
        })
    }

    async fn track(&self, node: &NodeId, managers: Client) {
        let (mut response_id, mut failures) = (None, 0);
        loop {
            let step = match response_id {
                None => self.register(node, &managers).await,
                Some(last) => self.heartbeat(node, &managers, last).await,
            };
            failures = if step.is_ok() { 0 } else { failures + 1 };
            response_id = step.unwrap_or(response_id);
            if failures > 0 && failures % 2 == 0 {
                sleep(RETRY).await;
            }
        }
    }

    async fn register(&self, node: &NodeId, managers: &Client) -> Result<Option<i32>, YarnError> {
        let containers = self.held_by(node);
        let registration = NodeRegistration {
            node: node.clone(),
            http_port: node.port,
            capacity: Resource::new(1024 * SLOTS, SLOTS),
            version: env!("CARGO_PKG_VERSION").into(),
            stock: false,
            label: None,
            rack: Some("/default-rack".into()),
            apps: containers.iter().map(|container| container.status.id.app()).collect(),
            containers,
        };
        let welcome = managers.call::<RegisterNodeManager>(registration).await?;
        assert_eq!(welcome.action, NodeAction::Normal, "{}", welcome.diagnostics);
        *self.keys.lock().unwrap() = [welcome.container_key, welcome.node_key].map(Vec::from_iter);
        self.registrations.fetch_add(1, Relaxed);
        Ok(Some(0))
    }

    async fn heartbeat(
        &self,
        node: &NodeId,
        managers: &Client,
        response_id: i32,
    ) -> Result<Option<i32>, YarnError> {
        let [container_key_id, node_key_id] =
            self.keys.lock().unwrap().each_ref().map(|keys| keys.last().map(|key| key.id));
        let heartbeat = Heartbeat {
            node: node.clone(),
            response_id,
            containers: self.held_by(node).into_iter().map(|container| container.status).collect(),
            health: NodeHealth { healthy: true, report: String::new(), checked: now() },
            usage: Default::default(),
            container_key_id,
            node_key_id,
            keep_alive: Vec::new(),
        };
        let sent = Instant::now();
        let reply = managers.call::<NodeHeartbeat>(heartbeat).await?;
        self.slowest_heartbeat_ms.fetch_max(sent.elapsed().as_millis() as u64, Relaxed);
        if reply.action != NodeAction::Normal {
            return Ok(None);
        }
        self.stopped.fetch_add(reply.containers_to_stop.len(), Relaxed);
        let exits = self.on(node, |held| {
            let has_moved = |id: ContainerId| {
                reply.moved.iter().any(|it| it.app == id.app() && it.number >= id.attempt.number)
            };
            let is_gone = |id| reply.containers_to_forget.contains(&id) || has_moved(id);
            held.containers.retain(|container| !is_gone(container.status.id));
            for id in &reply.containers_to_stop {
                held.end(*id, ExitStatus::KILLED_BY_MANAGER);
            }
            held.exits.clone()
        });
        let _ = timeout(reply.next_heartbeat, exits.notified()).await;
        Ok(Some(reply.response_id))
    }
}

fn trackers(federation: &Federation, subcluster: &str) -> Vec<String> {
    let managers = federation.roles.subclusters[subcluster].managers.iter();
    managers.map(|role| Config::load(&role.config).unwrap().manager.tracker.to_string()).collect()
}

impl Authenticator for Site {
    fn recognise(&self, identifier: &[u8]) -> Result<(Caller, Blob), YarnError> {
        let (id, password) = NodeTokenId::recognise(identifier, &self.keys.lock().unwrap()[1])?;
        Ok((Caller::NodeClient(id), password))
    }
}
