//! ResourceTracker, for nodes.

use std::sync::Arc;

use creel_model::{Decommission, NodeRegistration, NodeWelcome, YarnError, check_version};
use creel_protocol::Dispatcher;
use creel_protocol::calls::{NodeHeartbeat, RegisterNodeManager, UnRegisterNodeManager};

use super::membership::{exclusion, timeout};
use super::{Service, node_proof};

pub(super) fn add(calls: Dispatcher<Service>) -> Dispatcher<Service> {
    calls
        .on::<RegisterNodeManager, _>(async |service, call, node| {
            node_proof::check(&service.config, &call, &node.node).await?;
            service.register(node).await
        })
        .on::<NodeHeartbeat, _>(async |service, call, beat| {
            node_proof::check(&service.config, &call, &beat.node).await?;
            service.core.ask(|manager, now| manager.heartbeat(beat, now)).await
        })
        .on::<UnRegisterNodeManager, _>(async |service, call, node| {
            node_proof::check(&service.config, &call, &node).await?;
            service.core.ask(move |manager, now| manager.unregister_node(&node, now)).await
        })
}

impl Service {
    async fn register(
        self: Arc<Self>,
        mut node: NodeRegistration,
    ) -> Result<NodeWelcome, YarnError> {
        // An order to shut down would end its containers. After an error it tries again.
        if !node.stock {
            check_version(&format!("the node {}", node.node), &node.version)?;
        }
        if node.rack.is_none() && self.config.topology.is_set() {
            node.rack = self.rack_of(node.node.host.clone()).await;
        }
        let lists = self.lists.read().await;
        let exclusion = exclusion(&lists, &node.node).await?;
        let grace = exclusion.map(|why| timeout(&lists, why, Decommission::Graceful(None)));
        let registering = self.core.ask(move |manager, now| match grace {
            None => manager.register_node(node, now),
            Some(timeout) => manager.register_unwanted_node(node, timeout, now),
        });
        registering.await
    }

    /// A broken topology costs locality, and does not keep the node out.
    async fn rack_of(self: &Arc<Self>, host: Arc<str>) -> Option<String> {
        let service = self.clone();
        let found = tokio::task::spawn_blocking(move || service.config.topology.rack_of(&host));
        let warn =
            |error: &_| tracing::warn!(cause = ?format!("{error:#}"), "cannot find a node's rack");
        found.await.ok()?.inspect_err(warn).ok()?
    }
}
