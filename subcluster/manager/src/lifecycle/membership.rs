//! What operators have decided about nodes. It is stored, so it outlasts this manager.

use std::collections::{BTreeMap, BTreeSet};

use creel_model::{ErrorKind, NodeId, Resource, Time, YarnError};
use creel_queues::QueueConfig;
use creel_scheduler::NodeSpec;
use creel_store::{Record, Write};
use serde::{Deserialize, Serialize};

use super::Manager;

/// The decisions about one node, or with [`NodeId::ANY_PORT`] about a host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct NodeTerms {
    /// In place of the node's own. Empty for none.
    pub(super) label: Option<String>,
    pub(super) size: Option<Size>,
    pub(super) leaving: Option<Leaving>,
}

impl Record for NodeTerms {
    const FOLDER: &str = "nodes";
    const VERSION: u32 = 1;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Size {
    pub capacity: Resource,
    /// What the node offered then. If it comes to offer something else, that is the later word.
    pub in_place_of: Resource,
    /// When containers that do not fit are preempted.
    pub fit_by: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Leaving {
    pub since: Time,
    pub until: Time,
    pub has_left: bool,
}

/// Labels that operators have added, and whether each is exclusive.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct AddedLabels(pub(super) BTreeMap<String, bool>);

impl AddedLabels {
    pub const NAME: &str = "added";
}

impl Record for AddedLabels {
    const FOLDER: &str = "labels";
    const VERSION: u32 = 1;
}

pub(super) struct Membership {
    pub terms: BTreeMap<NodeId, NodeTerms>,
    pub labels: AddedLabels,
    /// As their files have them, without the added labels.
    pub queues: QueueConfig,
    unsaved_terms: BTreeSet<NodeId>,
    unsaved_labels: bool,
}

impl Membership {
    pub fn new(queues: QueueConfig) -> Self {
        let (terms, labels, unsaved_terms) = Default::default();
        Self { terms, labels, queues, unsaved_terms, unsaved_labels: false }
    }

    pub fn edit(&mut self, id: &NodeId, change: impl FnOnce(&mut NodeTerms)) {
        let before = self.terms.remove(id).unwrap_or_default();
        let mut terms = before.clone();
        change(&mut terms);
        if terms != before {
            self.unsaved_terms.insert(id.clone());
        }
        if terms != NodeTerms::default() {
            self.terms.insert(id.clone(), terms);
        }
    }

    pub fn edit_labels(&mut self) -> &mut BTreeMap<String, bool> {
        self.unsaved_labels = true;
        &mut self.labels.0
    }

    pub fn leaving(&self, id: &NodeId) -> Option<Leaving> {
        self.terms.get(id)?.leaving
    }

    /// A node as the scheduler should see it.
    pub fn amend(&self, mut spec: NodeSpec) -> NodeSpec {
        let label_of = |id: &NodeId| self.terms.get(id)?.label.clone();
        if let Some(label) = label_of(&spec.id).or_else(|| label_of(&spec.id.whole_host())) {
            spec.label = Some(label).filter(|label| !label.is_empty());
        }
        if let Some(size) = self.terms.get(&spec.id).and_then(|terms| terms.size.as_ref()) {
            spec.capacity = size.capacity.clone();
        }
        spec
    }

    /// Labels go first, so that no node's record names one that was not saved.
    pub fn take_writes(&mut self) -> Vec<Write> {
        let labels = std::mem::take(&mut self.unsaved_labels)
            .then(|| Write::put(AddedLabels::NAME, &self.labels));
        let terms = std::mem::take(&mut self.unsaved_terms).into_iter().map(|id| {
            let name = id.to_string();
            let delete = || Ok(Write::delete::<NodeTerms>(&name));
            self.terms.get(&id).map_or_else(delete, |terms| Write::put(&name, terms))
        });
        let writes = labels.into_iter().chain(terms);
        writes.map(|write| write.expect("names and labels are limited at the door")).collect()
    }
}

impl Manager {
    /// Call before any node registers.
    pub fn recover_membership(
        &mut self,
        terms: BTreeMap<NodeId, NodeTerms>,
        labels: AddedLabels,
        now: Time,
    ) -> Result<(), YarnError> {
        (self.membership.terms, self.membership.labels) = (terms, labels);
        self.list_departed_nodes(now);
        self.share_labels(now)
    }

    /// Brings a node's size and label into line with its terms.
    pub(super) fn apply_terms(&mut self, id: &NodeId, now: Time) -> Result<(), YarnError> {
        let Some(node) = self.nodes.get_mut(id) else { return Ok(()) };
        let spec = self.membership.amend(node.offered.clone());
        if node.spec == spec {
            return Ok(());
        }
        if node.standing.is_scheduled() {
            self.scheduler.update_node(spec.clone(), now)?;
        }
        node.spec = spec;
        self.tell_masters_of(id);
        self.publisher.node_changed_state(id);
        Ok(())
    }
}

pub(super) fn unknown_node(id: &NodeId) -> YarnError {
    ErrorKind::Refused.because(format!("there is no live node {id}; `yarn node -list` shows them"))
}
