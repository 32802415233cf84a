//! ResourceTracker, for nodes.

use std::sync::Arc;

use creel_protocol::Dispatcher;
use creel_protocol::calls::{NodeHeartbeat, RegisterNodeManager, UnRegisterNodeManager};

use super::Service;

pub(super) fn add(calls: Dispatcher<Service>) -> Dispatcher<Service> {
    calls
        .on::<RegisterNodeManager, _>(async |service, _, mut registration| {
            if registration.rack.is_none() {
                registration.rack = service.rack_of(registration.node.host.clone()).await;
            }
            service.core.ask(|manager, now| manager.register_node(registration, now)).await
        })
        .on::<NodeHeartbeat, _>(async |service, _, beat| {
            service.core.ask(|manager, now| manager.heartbeat(beat, now)).await
        })
        .on::<UnRegisterNodeManager, _>(async |service, _, node| {
            service.core.ask(move |manager, now| manager.unregister_node(&node, now)).await
        })
}

impl Service {
    /// A broken topology costs locality, and does not keep the node out.
    async fn rack_of(self: &Arc<Self>, host: Arc<str>) -> Option<String> {
        let service = self.clone();
        let found = tokio::task::spawn_blocking(move || service.config.topology.rack_of(&host));
        let warn =
            |error: &_| tracing::warn!(cause = ?format!("{error:#}"), "cannot find a node's rack");
        found.await.ok()?.inspect_err(warn).ok()?
    }
}
