//! YARN's calls about nodes, which routers and managers both serve.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use creel_model::{NodeId, NodeOrder, NodeReport, NodeState, YarnError};
use creel_protocol::calls::*;
use creel_protocol::{Call, Dispatcher, Method};

/// The nodes of one subcluster, or of a whole federation.
pub trait NodeAdmin: Send + Sync + Sized + 'static {
    /// Answers once the order is durable.
    fn obey(
        &self,
        call: Call,
        order: Addressed<NodeOrder>,
    ) -> impl Future<Output = Result<(), YarnError>> + Send;

    fn decommissioning(
        &self,
        subcluster: Option<String>,
    ) -> impl Future<Output = Result<BTreeSet<NodeId>, YarnError>> + Send;

    fn nodes_in(&self, states: BTreeSet<NodeState>)
    -> impl Future<Output = Vec<NodeReport>> + Send;
}

pub fn add_node_calls<S: NodeAdmin>(calls: Dispatcher<S>) -> Dispatcher<S> {
    let calls = order::<S, RefreshNodes, _>(calls, NodeOrder::Refresh);
    let calls = order::<S, UpdateNodeResource, _>(calls, NodeOrder::Resize);
    let calls = order::<S, AddToClusterNodeLabels, _>(calls, NodeOrder::AddLabels);
    let calls = order::<S, RemoveFromClusterNodeLabels, _>(calls, NodeOrder::RemoveLabels);
    order::<S, ReplaceLabelsOnNodes, _>(calls, NodeOrder::Relabel)
        .on::<CheckForDecommissioningNodes, _>(async |admin, _, subcluster| {
            admin.decommissioning(subcluster).await
        })
        .on::<GetNodeToLabels, _>(async |admin, _, ()| {
            Ok(labelled(admin).await.map(|(node, label)| (node, Some(label))).collect())
        })
        .on::<GetLabelsToNodes, _>(async |admin, _, wanted| {
            let mut nodes = BTreeMap::<_, BTreeSet<_>>::new();
            for (node, label) in labelled(admin).await {
                if wanted.is_empty() || wanted.contains(&label) {
                    nodes.entry(label).or_default().insert(node);
                }
            }
            Ok(nodes)
        })
}

fn order<S: NodeAdmin, M: Method<Request = Addressed<T>, Response = ()>, T: Send + 'static>(
    calls: Dispatcher<S>,
    wrap: fn(T) -> NodeOrder,
) -> Dispatcher<S> {
    calls.on::<M, _>(move |admin, call, (order, subcluster)| async move {
        admin.obey(call, (wrap(order), subcluster)).await
    })
}

async fn labelled<S: NodeAdmin>(admin: Arc<S>) -> impl Iterator<Item = (NodeId, String)> {
    let present = [NodeState::Running, NodeState::Unhealthy, NodeState::Decommissioning];
    let nodes = admin.nodes_in(present.into()).await;
    nodes.into_iter().filter_map(|node| Some((node.id, node.label?)))
}
