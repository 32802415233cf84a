//! `yarn rmadmin`'s calls about nodes. The lists of hosts take files and DNS, so they are kept
//! and consulted here, off the core.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use creel_api::member::CheckNodeOrder;
use creel_api::{NodeAdmin, add_node_calls};
use creel_config::{Config, Exclusion, HostLists};
use creel_model::NodeOrder::{AddLabels, Refresh, Relabel, RemoveLabels, Resize};
use creel_model::{Decommission, ErrorKind, NodeId, NodeOrder, NodeReport, NodeState, YarnError};
use creel_protocol::calls::Addressed;
use creel_protocol::{Call, Dispatcher};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::Service;
use crate::files::off_the_runtime;

const LOOKUPS_AT_ONCE: usize = 32;

pub(super) fn add(calls: Dispatcher<Service>) -> Dispatcher<Service> {
    add_node_calls(calls).on::<CheckNodeOrder, _>(async |service, _, order| {
        let core = &service.core;
        match order {
            Refresh(_) => service.read_lists().await.map(drop),
            Resize(sizes) => core.change(move |it, _| it.check_sizes(&sizes)).await,
            AddLabels(labels) => core.change(move |it, _| it.check_new_labels(&labels)).await,
            RemoveLabels(labels) => core.change(move |it, _| it.check_old_labels(&labels)).await,
            Relabel(order) => core.change(move |it, _| it.check_relabelling(&order)).await,
        }
    })
}

impl NodeAdmin for Service {
    async fn obey(&self, call: Call, (order, only): Addressed<NodeOrder>) -> Result<(), YarnError> {
        self.check_addressee(only)?;
        let core = &self.core;
        match order.clone() {
            Refresh(pace) => self.refresh_nodes(pace).await,
            Resize(sizes) => core.change(|it, now| it.resize_nodes(sizes, now)).await,
            AddLabels(labels) => core.change(|it, now| it.add_labels(labels, now)).await,
            RemoveLabels(labels) => {
                core.change(move |it, now| it.remove_labels(&labels, now)).await
            }
            Relabel(order) => core.change(|it, now| it.relabel(order, now)).await,
        }?;
        tracing::info!(by = ?call.caller, ?order, "nodes changed by an operator");
        Ok(())
    }

    async fn decommissioning(&self, only: Option<String>) -> Result<BTreeSet<NodeId>, YarnError> {
        self.check_addressee(only)?;
        self.core.change(|manager, _| Ok(manager.decommissioning())).await
    }

    async fn nodes_in(&self, states: BTreeSet<NodeState>) -> Vec<NodeReport> {
        self.core.snapshot().nodes_in(&states)
    }
}

impl Service {
    pub(super) fn check_addressee(&self, only: Option<String>) -> Result<(), YarnError> {
        match only.filter(|name| self.config.manager.subcluster.as_ref() != Some(name)) {
            None => Ok(()),
            Some(name) => Err(ErrorKind::Refused.because(format!(
                "this manager does not run the subcluster {name:?}; ask a router, or leave out -subClusterId"
            ))),
        }
    }

    async fn read_lists(&self) -> Result<Arc<HostLists>, YarnError> {
        let path = self.config.path.clone();
        off_the_runtime(move || Config::load(&path)?.membership.read().map(Arc::new)).await
    }

    async fn refresh_nodes(&self, pace: Decommission) -> Result<(), YarnError> {
        // No node registers meanwhile, so each is judged by the new lists.
        let mut held = self.lists.write().await;
        let lists = &self.read_lists().await?;
        let nodes = self.core.ask(|manager, _| manager.known_nodes()).await?;
        let verdicts = stream::iter(nodes).map(|node| async move {
            let exclusion = exclusion(lists, &node).await?;
            Ok::<_, YarnError>(exclusion.map(|why| (node, timeout(lists, why, pace))))
        });
        let verdicts: Vec<_> = verdicts.buffered(LOOKUPS_AT_ONCE).try_collect().await?;
        let unwanted: BTreeMap<_, _> = verdicts.into_iter().flatten().collect();
        self.core.ask_durably(move |manager, now| manager.refresh_nodes(&unwanted, now)).await?;
        *held = lists.clone();
        Ok(())
    }
}

pub(super) async fn exclusion(
    lists: &Arc<HostLists>,
    node: &NodeId,
) -> Result<Option<Exclusion>, YarnError> {
    if !lists.name_addresses() {
        return Ok(lists.exclusion(node));
    }
    let (lists, node) = (lists.clone(), node.clone());
    off_the_runtime(move || Ok(lists.exclusion(&node))).await
}

/// A host's own timeout wins over the command's, and that over the setting.
pub(super) fn timeout(lists: &HostLists, why: Exclusion, pace: Decommission) -> Duration {
    match (pace, why) {
        (Decommission::AtOnce, _) => Duration::ZERO,
        (_, Exclusion::Excluded(Some(own))) => own,
        (Decommission::Graceful(given), _) => given.unwrap_or(lists.decommission_timeout),
    }
}
