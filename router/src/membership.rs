//! `yarn rmadmin`'s calls about nodes, once, for every subcluster.

use std::collections::{BTreeMap, BTreeSet};

use creel_api::NodeAdmin;
use creel_api::member::CheckNodeOrder;
use creel_model::{NodeId, NodeOrder, NodeReport, NodeState, YarnError};
use creel_protocol::calls::*;
use creel_protocol::{Call, Caller};
use futures_util::future::try_join_all;

use crate::Router;
use crate::member::Member;
use crate::refresh::check_then_apply;

impl NodeAdmin for Router {
    async fn obey(&self, call: Call, (order, only): Addressed<NodeOrder>) -> Result<(), YarnError> {
        let mut members = self.addressees(only)?;
        self.poll_present_members().await;
        let parts = &self.divide(&order, &members).await;
        members.retain(|member| parts.contains_key(&member.name));
        let part = |member: &Member| parts[&member.name].clone();
        let check = |member| Member::call::<CheckNodeOrder>(member, part(member));
        let apply = |member| pass_on(member, &call.caller, part(member));
        let by = call.caller.user().ok();
        let note = |done: &[&str]| self.timeline.changed_nodes(&order, done, by);
        check_then_apply("node", &members, check, apply, note).await?;
        // Reads of labels come from the members' last statuses.
        self.poll_present_members().await;
        Ok(())
    }

    /// A subcluster that is away makes the client ask again, since its nodes may not be done.
    async fn decommissioning(&self, only: Option<String>) -> Result<BTreeSet<NodeId>, YarnError> {
        let members = self.addressees(only)?;
        let calls = members.iter().map(|member| member.call::<CheckForDecommissioningNodes>(None));
        Ok(try_join_all(calls.collect::<Vec<_>>()).await?.into_iter().flatten().collect())
    }

    async fn nodes_in(&self, states: BTreeSet<NodeState>) -> Vec<NodeReport> {
        self.nodes(states).await.into_iter().map(|(_, report)| report).collect()
    }
}

impl Router {
    /// Each member's part of an order, by name.
    async fn divide(&self, order: &NodeOrder, members: &[&Member]) -> BTreeMap<String, NodeOrder> {
        let mut homes = Homes(BTreeMap::new());
        let mut carriers = Homes(BTreeMap::new());
        if matches!(order, NodeOrder::Resize(_) | NodeOrder::Relabel(_)) {
            let live = [NodeState::Running, NodeState::Unhealthy, NodeState::Decommissioning];
            for (name, node) in self.nodes(live.into()).await {
                if members.iter().any(|member| member.name == name) {
                    homes.add(node.id.whole_host(), name);
                    homes.add(node.id, name);
                }
            }
        }
        for member in members.iter().filter(|member| member.is_present()) {
            let status = member.contact().status.clone();
            status.node_labels.keys().for_each(|label| carriers.add(label.clone(), &member.name));
        }
        let part = |member: &&Member| {
            let (mut part, name) = (order.clone(), &member.name);
            let is_empty = match &mut part {
                NodeOrder::Refresh(_) | NodeOrder::AddLabels(_) => false,
                NodeOrder::Resize(sizes) => {
                    sizes.retain(|node, _| homes.concerns(node, name));
                    sizes.is_empty()
                }
                NodeOrder::Relabel(order) => {
                    order.labels.retain(|node, _| homes.concerns(node, name));
                    order.labels.is_empty()
                }
                NodeOrder::RemoveLabels(labels) => {
                    labels.retain(|label| !member.is_present() || carriers.concerns(label, name));
                    labels.is_empty()
                }
            };
            (!is_empty).then(|| (name.clone(), part))
        };
        members.iter().filter_map(part).collect()
    }
}

/// The subclusters that have each node, or each label.
struct Homes<'a, Key>(BTreeMap<Key, BTreeSet<&'a str>>);

impl<'a, Key: Ord> Homes<'a, Key> {
    fn add(&mut self, key: Key, subcluster: &'a str) {
        self.0.entry(key).or_default().insert(subcluster);
    }

    /// What none has concerns all: they refuse it, or keep it for a node that has yet to join.
    fn concerns(&self, key: &Key, subcluster: &str) -> bool {
        self.0.get(key).is_none_or(|homes| homes.contains(subcluster))
    }
}

async fn pass_on(member: &Member, caller: &Caller, order: NodeOrder) -> Result<(), YarnError> {
    match order {
        NodeOrder::Refresh(it) => member.relay::<RefreshNodes>(caller, (it, None)).await,
        NodeOrder::Resize(it) => member.relay::<UpdateNodeResource>(caller, (it, None)).await,
        NodeOrder::AddLabels(it) => {
            member.relay::<AddToClusterNodeLabels>(caller, (it, None)).await
        }
        NodeOrder::RemoveLabels(it) => {
            member.relay::<RemoveFromClusterNodeLabels>(caller, (it, None)).await
        }
        NodeOrder::Relabel(it) => member.relay::<ReplaceLabelsOnNodes>(caller, (it, None)).await,
    }
}
