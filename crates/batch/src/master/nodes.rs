//! The master's calls to nodes, which run beside its calls to the manager.

use std::collections::HashMap;
use std::time::Duration;

use creel_model::{
    Container, ContainerId, ContainerState, ContainerStatus, ErrorKind, ExitStatus, LaunchContext,
    NodeId, NodeToken, YarnError,
};
use creel_protocol::calls::{GetContainerStatuses, StartContainers};
use creel_protocol::{Client, Identity, StartContainer};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::pace::persist;

/// How long a node may be away before a task that it has not started goes elsewhere.
const START_PATIENCE: Duration = Duration::from_secs(5);
/// The same for a task that it was running.
const WATCH_PATIENCE: Duration = Duration::from_secs(60);
const WATCH_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Nodes {
    clients: HashMap<NodeId, Client>,
    /// Each gives the container's end, if the manager may not know of it.
    calls: JoinSet<Option<ContainerStatus>>,
}

impl Nodes {
    pub fn meet(&mut self, tokens: Vec<NodeToken>) {
        let client = |NodeToken { node, token }| {
            let client = Client::new(NodeId::to_string(&node), Identity::Token(token));
            (node, client)
        };
        self.clients.extend(tokens.into_iter().map(client));
    }

    pub fn start(&mut self, container: Container, launch: LaunchContext) {
        let client = self.client(&container.node);
        let start = StartContainer { token: container.token.unwrap_or_default(), launch };
        self.calls.spawn(async move {
            let starting = || async {
                let outcomes = client.clone()?.call::<StartContainers>(vec![start.clone()]).await?;
                outcomes.failed.into_iter().next().map_or(Ok(()), |(_, error)| Err(error))
            };
            let error = persist(START_PATIENCE, starting).await.err()?;
            // A restart of the manager voids the tokens that it gave out.
            let lost = matches!(error.kind, ErrorKind::Unavailable | ErrorKind::InvalidToken);
            let exit = if lost { ExitStatus::ABORTED } else { ExitStatus::UNKNOWN };
            Some(ContainerStatus::complete(
                container.id,
                exit,
                format!("It could not start: {error}"),
            ))
        });
    }

    /// A manager that has restarted never hears of a container whose node died meanwhile, so the
    /// master must ask the node itself.
    pub fn watch(&mut self, id: ContainerId, node: &NodeId) {
        let client = self.client(node);
        self.calls.spawn(async move {
            let asking = || async { client.clone()?.call::<GetContainerStatuses>(vec![id]).await };
            loop {
                sleep(WATCH_INTERVAL).await;
                match persist(WATCH_PATIENCE, asking)
                    .await
                    .ok()
                    .and_then(|mut reply| reply.found.pop())
                {
                    Some(status) if status.state == ContainerState::Complete => {
                        return Some(status);
                    }
                    Some(_running) => {}
                    None => {
                        return Some(ContainerStatus::complete(
                            id,
                            ExitStatus::ABORTED,
                            "Its node lost it.",
                        ));
                    }
                }
            }
        });
    }

    pub fn next_end(&mut self) -> Option<ContainerStatus> {
        std::iter::from_fn(|| self.calls.try_join_next()).find_map(|call| call.ok()?)
    }

    fn client(&self, node: &NodeId) -> Result<Client, YarnError> {
        let missing =
            || ErrorKind::InvalidToken.because(format!("the manager sent no token for {node}"));
        self.clients.get(node).cloned().ok_or_else(missing)
    }
}
