use std::collections::BTreeSet;

use creel_policy::{Fault, QueueStanding, RoutingPolicy, RoutingRequest, Subcluster};
use wasmtime::Store;
use wasmtime::component::Instance;

use super::invalid_reply;
use crate::Kind;
use crate::bindings::routing::RoutingPlugin;
use crate::bindings::routing::exports::creel::plugin::routing as wit;
use crate::sandbox::{Sandbox, State, World};

pub(crate) type Routing = Sandbox<RoutingPlugin>;

impl World for RoutingPlugin {
    const KIND: Kind = Kind::Routing;

    fn bind(store: &mut Store<State>, instance: &Instance) -> wasmtime::Result<Self> {
        Self::new(store, instance)
    }
}

impl RoutingPolicy for Routing {
    fn rank(&mut self, request: &RoutingRequest) -> Result<Vec<String>, Fault> {
        let RoutingRequest { now, app, subclusters } = request;
        let offered: Vec<wit::Subcluster> = subclusters.iter().map(Into::into).collect();
        self.revive().call(|plugin, store| {
            let ranked =
                plugin.creel_plugin_routing().call_rank(store, now.0, &app.into(), &offered)?;
            let mut unranked: BTreeSet<_> =
                offered.iter().map(|subcluster| &subcluster.name).collect();
            match ranked.iter().find(|name| !unranked.remove(name)) {
                Some(name) => Err(invalid_reply(format!(
                    "named the subcluster {name:?}, which was not offered or was named already"
                ))),
                None => Ok(ranked),
            }
        })
    }
}

impl From<&Subcluster> for wit::Subcluster {
    fn from(subcluster: &Subcluster) -> Self {
        Self {
            name: subcluster.name.clone(),
            healthy: subcluster.healthy,
            labels: subcluster.labels.iter().cloned().collect(),
            nodes: subcluster.nodes,
            capacity: (&subcluster.capacity).into(),
            used: (&subcluster.used).into(),
            pending: (&subcluster.pending).into(),
            running_apps: subcluster.running_apps,
            pending_apps: subcluster.pending_apps,
            queue: subcluster.queue.as_ref().map(Into::into),
        }
    }
}

impl From<&QueueStanding> for wit::QueueStanding {
    fn from(queue: &QueueStanding) -> Self {
        Self {
            guaranteed: (&queue.guaranteed).into(),
            maximum: (&queue.maximum).into(),
            used: (&queue.used).into(),
            pending: (&queue.pending).into(),
            running_apps: queue.running_apps,
            pending_apps: queue.pending_apps,
        }
    }
}
