//! The master's calls to nodes, which run beside its calls to the manager.

use std::collections::HashMap;
use std::time::Duration;

use creel_model::{
    Allocate, Container, ContainerId, ContainerState, ContainerStatus, ErrorKind, ExitStatus,
    LaunchContext, NodeId, NodeToken, YarnError,
};
use creel_protocol::calls::{GetContainerStatuses, StartContainers};
use creel_protocol::{Client, Identity, StartContainer};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::pace::persist;

/// How long a node may be away before a task that it has not started goes elsewhere.
const START_PATIENCE: Duration = Duration::from_secs(5);
/// The same for a task that it was running.
const WATCH_PATIENCE: Duration = Duration::from_secs(60);
const WATCH_INTERVAL: Duration = Duration::from_secs(5);
/// A dead node stays the emptiest, and so the manager's first choice, until it expires.
const SHUN_TIME: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Nodes {
    /// Calls under way follow it, since tokens are replaced when keys roll.
    clients: watch::Sender<HashMap<NodeId, Client>>,
    /// Each gives the container's end, if the manager may not know of it, and the node if that
    /// did not answer.
    calls: JoinSet<Option<(ContainerStatus, Option<NodeId>)>>,
    /// Since when.
    shunned: HashMap<NodeId, Instant>,
}

impl Nodes {
    pub fn meet(&mut self, tokens: Vec<NodeToken>) {
        let client = |NodeToken { node, token }| {
            let client = Client::new(NodeId::to_string(&node), Identity::Token(token));
            (node, client)
        };
        self.clients.send_modify(|clients| clients.extend(tokens.into_iter().map(client)));
    }

    pub fn start(&mut self, container: Container, launch: LaunchContext) {
        let client = self.client(&container.node);
        let start = StartContainer { token: container.token.unwrap_or_default(), launch };
        self.calls.spawn(async move {
            let starting = || async {
                let outcomes = client()?.call::<StartContainers>(vec![start.clone()]).await?;
                outcomes.failed.into_iter().next().map_or(Ok(()), |(_, error)| Err(error))
            };
            let error = persist(START_PATIENCE, starting).await.err()?;
            // A restart of the manager voids the tokens that it gave out.
            let lost = matches!(error.kind, ErrorKind::Unavailable | ErrorKind::InvalidToken);
            let exit = if lost { ExitStatus::ABORTED } else { ExitStatus::UNKNOWN };
            let cause = format!("It could not start: {error}");
            let silent = (error.kind == ErrorKind::Unavailable).then_some(container.node);
            Some((ContainerStatus::complete(container.id, exit, cause), silent))
        });
    }

    /// A manager that has restarted never hears of a container whose node died meanwhile, so the
    /// master must ask the node itself.
    pub fn watch(&mut self, id: ContainerId, node: &NodeId) {
        let client = self.client(node);
        self.calls.spawn(async move {
            let asking = || async { client()?.call::<GetContainerStatuses>(vec![id]).await };
            let lost = || ContainerStatus::complete(id, ExitStatus::ABORTED, "Its node lost it.");
            loop {
                sleep(WATCH_INTERVAL).await;
                let reply = persist(WATCH_PATIENCE, asking).await;
                let status =
                    reply.unwrap_or_default().found.pop().map_or_else(lost, |(status, _)| status);
                if status.state == ContainerState::Complete {
                    return Some((status, None));
                }
            }
        });
    }

    pub fn next_end(&mut self) -> Option<ContainerStatus> {
        let mut results = std::iter::from_fn(|| self.calls.try_join_next());
        let (status, silent) = results.find_map(|call| call.ok()?)?;
        self.shunned.extend(silent.map(|node| (node, Instant::now())));
        Some(status)
    }

    pub fn add_blacklist(&mut self, request: Allocate) -> Allocate {
        let forgiven = self.shunned.extract_if(|_, since| since.elapsed() >= SHUN_TIME);
        Allocate {
            blacklist_removals: forgiven.map(|(node, _)| node.to_string()).collect(),
            blacklist_additions: self.shunned.keys().map(NodeId::to_string).collect(),
            ..request
        }
    }

    /// Gives the node's latest client each time.
    fn client(&self, node: &NodeId) -> impl Fn() -> Result<Client, YarnError> + use<> {
        let (clients, node) = (self.clients.subscribe(), node.clone());
        move || {
            let missing =
                || ErrorKind::InvalidToken.because(format!("the manager sent no token for {node}"));
            clients.borrow().get(&node).cloned().ok_or_else(missing)
        }
    }
}
