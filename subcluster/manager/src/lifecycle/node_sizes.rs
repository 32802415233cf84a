//! Changing what a running node offers.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use creel_model::{ContainerId, ErrorKind, ExitStatus, NewSize, NodeId, Resource, Time, YarnError};
use creel_scheduler::NodeSpec;

use super::Manager;
use super::membership::{Size, unknown_node};

impl Manager {
    pub fn check_sizes(&self, sizes: &BTreeMap<NodeId, NewSize>) -> Result<(), YarnError> {
        let known = self.scheduler.resource_names();
        for (id, NewSize { capacity, .. }) in sizes {
            let node = self.nodes.get(id).filter(|node| !node.standing.is_gone());
            node.ok_or_else(|| unknown_node(id))?;
            if let Some(name) = capacity.named.keys().find(|name| !known.contains(name)) {
                return Err(ErrorKind::Refused.because(format!(
                    "no node or queue knows the resource {name:?}; add it to `node.resources`"
                )));
            }
        }
        Ok(())
    }

    pub fn resize_nodes(
        &mut self,
        sizes: BTreeMap<NodeId, NewSize>,
        now: Time,
    ) -> Result<(), YarnError> {
        self.check_sizes(&sizes)?;
        for (id, NewSize { capacity, fit_within }) in sizes {
            let node = &self.nodes[&id];
            // The scheduler goes first, so that a size that it refuses is never stored.
            if node.standing.is_scheduled() {
                let spec = NodeSpec { capacity: capacity.clone(), ..node.spec.clone() };
                self.scheduler.update_node(spec, now)?;
            }
            let in_place_of = node.offered.capacity.clone();
            let size = Size { capacity, in_place_of, fit_by: fit_within.map(|span| now + span) };
            let size = Some(size).filter(|size| size.capacity != size.in_place_of);
            self.membership.edit(&id, |terms| terms.size = size);
            self.apply_terms(&id, now)?;
        }
        self.shed_excess(now);
        Ok(())
    }

    /// Warns the masters of containers that no longer fit, and preempts those whose time is up.
    pub(super) fn shed_excess(&mut self, now: Time) {
        let terms = self.membership.terms.iter();
        let limits = terms.filter_map(|(id, terms)| Some((id, terms.size.as_ref()?.fit_by?)));
        let (mut doomed, mut overdue) = (BTreeSet::new(), Vec::new());
        for (id, fit_by) in limits {
            match now >= fit_by {
                true => overdue.extend(self.excess_on(id)),
                false => doomed.extend(self.excess_on(id)),
            }
        }
        let warned = std::mem::replace(&mut self.excess, doomed.clone());
        warned.difference(&doomed).for_each(|id| self.mark_for_preemption(*id, false));
        doomed.iter().for_each(|id| self.mark_for_preemption(*id, true));
        for id in overdue {
            let cause = "Preempted, since an operator made its node smaller.";
            self.end_container(id, ExitStatus::PREEMPTED, cause.into(), now);
        }
    }

    /// The newest go first, and masters last.
    fn excess_on(&self, id: &NodeId) -> Vec<ContainerId> {
        let Some(node) = self.nodes.get(id) else { return Vec::new() };
        let (mut used, room) = (node.used.clone(), &node.spec.capacity);
        let mut held: Vec<_> = node.containers.iter().map(|id| &self.containers[id]).collect();
        held.sort_by_key(|it| (it.grant.is_master, Reverse((it.created, it.grant.id))));
        held.retain(|container| {
            let is_short = |name: &str| {
                used.get(name) > room.get(name)
                    && (name != Resource::VCORES || self.scheduler.counts_vcores())
            };
            let size = &container.grant.size;
            let helps = size.amounts().any(|(name, amount)| amount > 0 && is_short(name));
            if helps {
                used -= size;
            }
            helps
        });
        held.iter().map(|container| container.grant.id).collect()
    }
}
