//! A node that runs nothing. It heartbeats, and takes the ApplicationMasters that it is sent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Context, Result, ensure};
use creel_model::{
    AttemptId, Blob, ContainerId, ContainerStatus, Heartbeat, MasterKey, NodeAction, NodeHealth,
    NodeId, NodeRegistration, Resource, Time, Token, YarnError,
};
use creel_protocol::calls::{NodeHeartbeat, RegisterNodeManager, StartContainers, StopContainers};
use creel_protocol::{
    Authenticator, Caller, Client, ContainerTokenId, Credentials, Dispatcher, MASTER_TOKEN_KIND,
    NodeTokenId, Outcomes, StartContainer, Started, serve,
};
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

pub struct Node {
    pub id: NodeId,
    tracker: Client,
    response_id: i32,
    shared: Arc<Shared>,
    _server: DropGuard,
}

#[derive(Default)]
pub struct Contents {
    pub containers: BTreeSet<ContainerId>,
    /// The token of each master that has been launched here.
    pub masters: BTreeMap<AttemptId, Token>,
}

struct Shared {
    container_key: MasterKey,
    node_key: MasterKey,
    contents: Mutex<Contents>,
}

impl Node {
    pub async fn join(tracker: Client, capacity: Resource) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let id: NodeId = listener.local_addr()?.to_string().parse()?;
        let registration = NodeRegistration {
            node: id.clone(),
            http_port: id.port,
            capacity,
            version: creel_model::VERSION.into(),
            stock: false,
            label: None,
            rack: None,
            containers: Vec::new(),
            apps: Vec::new(),
        };
        let welcome = tracker.call::<RegisterNodeManager>(registration).await?;
        let (container_key, node_key) =
            welcome.container_key.zip(welcome.node_key).context(welcome.diagnostics)?;

        let shared = Arc::new(Shared { container_key, node_key, contents: Mutex::default() });
        let calls = Dispatcher::new(shared.clone())
            .on::<StartContainers, _>(async |node, _, starts| node.launch(starts))
            .on::<StopContainers, _>(async |_, _, succeeded| {
                Ok(Outcomes { succeeded, failed: Vec::new() })
            });
        let stop = CancellationToken::new();
        tokio::spawn(serve(listener, calls, shared.clone(), stop.clone()));
        Ok(Self { id, tracker, response_id: 0, shared, _server: stop.drop_guard() })
    }

    pub fn contents(&self) -> MutexGuard<'_, Contents> {
        self.shared.contents.lock().unwrap()
    }

    pub async fn beat(&mut self) -> Result<()> {
        let beat = Heartbeat {
            node: self.id.clone(),
            response_id: self.response_id,
            containers: self
                .contents()
                .containers
                .iter()
                .copied()
                .map(ContainerStatus::running)
                .collect(),
            health: NodeHealth { healthy: true, report: String::new(), checked: Time(1) },
            usage: Default::default(),
            container_key_id: Some(self.shared.container_key.id),
            node_key_id: Some(self.shared.node_key.id),
            keep_alive: Vec::new(),
        };
        let reply = self.tracker.call::<NodeHeartbeat>(beat).await?;
        ensure!(reply.action == NodeAction::Normal, "{:?}: {}", reply.action, reply.diagnostics);
        self.response_id = reply.response_id;
        self.contents()
            .containers
            .retain(|container| !reply.containers_to_stop.contains(container));
        Ok(())
    }
}

impl Shared {
    fn launch(&self, starts: Vec<StartContainer>) -> Result<Started, YarnError> {
        let mut outcomes = Started::default();
        for StartContainer { token, launch } in starts {
            let id = ContainerTokenId::verify(&token, std::slice::from_ref(&self.container_key))?
                .container;
            let credentials = Credentials::decode(&launch.credentials)?;
            let mut contents = self.contents.lock().unwrap();
            contents.containers.insert(id);
            contents.masters.extend(
                credentials.token_of_kind(MASTER_TOKEN_KIND).map(|it| (id.attempt, it.clone())),
            );
            outcomes.succeeded.push(id);
        }
        Ok(outcomes)
    }
}

impl Authenticator for Shared {
    fn recognise(&self, identifier: &[u8]) -> Result<(Caller, Blob), YarnError> {
        let (token, password) =
            NodeTokenId::recognise(identifier, std::slice::from_ref(&self.node_key))?;
        Ok((Caller::NodeClient(token), password))
    }
}
