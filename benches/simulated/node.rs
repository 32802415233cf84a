//! Nodes that hold containers on paper, and report them as real ones do.

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use creel_config::Config;
use creel_daemon::now;
use creel_model::{
    Blob, ContainerStatus, Heartbeat, MasterKey, NodeAction, NodeHealth, NodeId, NodeRegistration,
    RecoveredContainer, Resource, Token, YarnError,
};
use creel_protocol::calls::{NodeHeartbeat, RegisterNodeManager, StartContainers};
use creel_protocol::{
    Authenticator, Caller, Client, ContainerTokenId, Dispatcher, Identity, NodeTokenId, Started,
    serve,
};
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::master;
use crate::harness::Federation;

/// Containers that fit on a node.
const SLOTS: u64 = 220;
/// A Creel node tries each of its managers this often.
const RETRY: Duration = Duration::from_millis(500);

/// One subcluster's nodes.
#[derive(Default)]
pub struct Site {
    pub routers: Vec<String>,
    pub workers_per_app: usize,
    /// Masters started.
    pub launches: AtomicUsize,
    /// Containers that a manager ordered stopped.
    pub stopped: AtomicUsize,
    /// Makes one master ask for another container, and ask after it often.
    pub ask_for_one_more: Notify,
    pub stop: CancellationToken,
    /// For containers, and for nodes.
    keys: Mutex<[Vec<MasterKey>; 2]>,
    held: Mutex<HashMap<NodeId, Vec<RecoveredContainer>>>,
}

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
        let managers = Client::any_of(first, others, identity);
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(self.clone().track(id, managers)));
    }

    pub fn containers(&self) -> usize {
        self.held.lock().unwrap().values().map(Vec::len).sum()
    }

    /// Returns whether it is new.
    pub fn start_container(&self, token: &Token) -> bool {
        let ContainerTokenId { container, node, size, priority, request_id, created, .. } =
            ContainerTokenId::verify(token, &self.keys.lock().unwrap()[0]).unwrap();
        let mut held = self.held.lock().unwrap();
        let (held, status) = (held.entry(node).or_default(), ContainerStatus::running(container));
        let new = held.iter().all(|other| other.status.id != container);
        held.extend(new.then_some(RecoveredContainer {
            status,
            size,
            priority,
            request_id,
            created,
            version: 0,
        }));
        new
    }

    fn held_by(&self, node: &NodeId) -> Vec<RecoveredContainer> {
        self.held.lock().unwrap().get(node).cloned().unwrap_or_default()
    }

    fn calls(self: &Arc<Self>) -> Dispatcher<Self> {
        Dispatcher::new(self.clone()).on::<StartContainers, _>(async |site, _, starts| {
            for start in starts.into_iter().filter(|start| site.start_container(&start.token)) {
                site.launches.fetch_add(1, Relaxed);
                let master = master::run(site.clone(), start.launch);
                tokio::spawn(site.stop.clone().run_until_cancelled_owned(master));
            }
            Ok(Started::default())
        })
    }

    async fn track(self: Arc<Self>, node: NodeId, managers: Client) {
        let (mut response_id, mut failures) = (None, 0);
        sleep(RETRY.mul_f64(2.0 * rand::random::<f64>())).await;
        loop {
            let step = match response_id {
                None => self.register(&node, &managers).await,
                Some(last) => self.heartbeat(&node, &managers, last).await,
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
        Ok(Some(0))
    }

    async fn heartbeat(
        &self,
        node: &NodeId,
        managers: &Client,
        response_id: i32,
    ) -> Result<Option<i32>, YarnError> {
        let heartbeat = Heartbeat {
            node: node.clone(),
            response_id,
            containers: self.held_by(node).into_iter().map(|container| container.status).collect(),
            health: NodeHealth { healthy: true, report: String::new(), checked: now() },
            usage: Default::default(),
            container_key_id: None,
            node_key_id: None,
            keep_alive: Vec::new(),
        };
        let reply = managers.call::<NodeHeartbeat>(heartbeat).await?;
        if reply.action != NodeAction::Normal {
            return Ok(None);
        }
        self.stopped.fetch_add(reply.containers_to_stop.len(), Relaxed);
        sleep(reply.next_heartbeat).await;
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
