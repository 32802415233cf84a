//! The cluster's labels, and the nodes that carry them.

use std::collections::{BTreeMap, BTreeSet};

use creel_model::{ErrorKind, NodeId, Relabelling, Time, YarnError, abridge};
use creel_queues::QueueConfig;

use super::Manager;
use super::master_calls::check_length;
use super::membership::unknown_node;
use super::tracker_calls::MOST_NODES;
use crate::record::LONGEST_HOST;

/// It leaves the scheduler room for those that queues and nodes name themselves.
const MOST_ADDED_LABELS: usize = 500;
const LONGEST_LABEL: usize = 255;

impl Manager {
    /// Those that operators added, queues name or nodes carry, and whether each is exclusive.
    pub(super) fn labels(&self) -> BTreeMap<String, bool> {
        let mut labels = self.membership.labels.0.clone();
        labels.extend(self.scheduler.labels());
        labels
    }

    pub fn set_queues(&mut self, queues: QueueConfig, now: Time) -> Result<(), YarnError> {
        let shared = self.with_shared_labels(queues.clone());
        self.adjust_scheduler(|scheduler| scheduler.set_queues(shared, now))?;
        self.membership.queues = queues;
        Ok(())
    }

    pub(super) fn share_labels(&mut self, now: Time) -> Result<(), YarnError> {
        self.publisher.cluster_changed_state();
        let queues = self.with_shared_labels(self.membership.queues.clone());
        if queues.shared_labels == self.scheduler.config().shared_labels {
            return Ok(());
        }
        self.scheduler.set_queues(queues, now)
    }

    fn with_shared_labels(&self, mut queues: QueueConfig) -> QueueConfig {
        let shared = self.membership.labels.0.iter().filter(|(_, exclusive)| !**exclusive);
        queues.shared_labels.extend(shared.map(|(label, _)| label.clone()));
        queues
    }

    pub fn check_new_labels(&self, labels: &BTreeMap<String, bool>) -> Result<(), YarnError> {
        let added = &self.membership.labels.0;
        for (label, exclusive) in labels {
            check_name(label)?;
            if *exclusive && self.membership.queues.shared_labels.contains(label) {
                return refuse(format!(
                    "the queues share the label {label}; add it as \"{label}(exclusive=false)\""
                ));
            }
            if added.get(label).is_some_and(|was| was != exclusive) {
                return refuse(format!(
                    "the label {label} has exclusive={}; remove it, and add it again",
                    !exclusive
                ));
            }
        }
        if added.keys().chain(labels.keys()).collect::<BTreeSet<_>>().len() > MOST_ADDED_LABELS {
            return refuse(format!("at most {MOST_ADDED_LABELS} labels can be added; remove some"));
        }
        Ok(())
    }

    pub fn add_labels(
        &mut self,
        labels: BTreeMap<String, bool>,
        now: Time,
    ) -> Result<(), YarnError> {
        self.check_new_labels(&labels)?;
        self.membership.edit_labels().extend(labels);
        self.share_labels(now)
    }

    pub fn check_old_labels(&self, labels: &BTreeSet<String>) -> Result<(), YarnError> {
        self.check_labels_exist(labels)?;
        if let Some(label) = self.membership.queues.labels().intersection(labels).next() {
            return refuse(format!(
                "the queues name the label {label}; take it out of their file, and refresh them first"
            ));
        }
        let live = self.nodes.values().filter(|node| !node.standing.is_gone());
        let own = live.filter(|node| node.spec.label == node.offered.label);
        let own = own.filter_map(|node| Some((&node.spec.id, node.spec.label.as_ref()?)));
        match own.filter(|(_, label)| labels.contains(*label)).min() {
            None => Ok(()),
            Some((id, label)) => refuse(format!(
                "{id} has the label {label} in its own settings; replace its label first"
            )),
        }
    }

    /// Nodes that were given one of them are left with no label.
    pub fn remove_labels(&mut self, labels: &BTreeSet<String>, now: Time) -> Result<(), YarnError> {
        self.check_old_labels(labels)?;
        let terms = self.membership.terms.iter();
        let given = terms.filter(|(_, it)| it.label.as_ref().is_some_and(|it| labels.contains(it)));
        for id in given.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.membership.edit(&id, |terms| terms.label = Some(String::new()));
        }
        self.membership.edit_labels().retain(|label, _| !labels.contains(label));
        self.apply_labels(now)?;
        self.share_labels(now)
    }

    pub fn check_relabelling(&self, order: &Relabelling) -> Result<(), YarnError> {
        let Relabelling { labels, known_nodes_only } = order;
        self.check_labels_exist(labels.values().flatten())?;
        let known: BTreeSet<_> =
            self.nodes.keys().flat_map(|id| [id.clone(), id.whole_host()]).collect();
        for id in labels.keys() {
            check_length("node's host name", &id.host, LONGEST_HOST)?;
            if id.host.is_empty() || (*known_nodes_only && !known.contains(id)) {
                return Err(unknown_node(id));
            }
        }
        let terms = &self.membership.terms;
        if terms.len() + labels.keys().filter(|id| !terms.contains_key(id)).count() > MOST_NODES {
            return refuse(format!("at most {MOST_NODES} nodes and hosts can be labelled"));
        }
        Ok(())
    }

    /// A host sorts before its nodes, and its label replaces theirs.
    pub fn relabel(&mut self, order: Relabelling, now: Time) -> Result<(), YarnError> {
        self.check_relabelling(&order)?;
        for (id, label) in order.labels {
            if id.port == NodeId::ANY_PORT {
                let nodes = self.membership.terms.range(&id..).map(|(node, _)| node);
                for node in nodes.take_while(|it| it.host == id.host).cloned().collect::<Vec<_>>() {
                    self.membership.edit(&node, |terms| terms.label = None);
                }
            }
            self.membership.edit(&id, |terms| terms.label = Some(label.unwrap_or_default()));
        }
        self.apply_labels(now)
    }

    fn apply_labels(&mut self, now: Time) -> Result<(), YarnError> {
        self.publisher.cluster_changed_state();
        let nodes: BTreeSet<_> = self.nodes.keys().cloned().collect();
        nodes.iter().try_for_each(|id| self.apply_terms(id, now))
    }

    fn check_labels_exist<'a>(
        &self,
        labels: impl IntoIterator<Item = &'a String>,
    ) -> Result<(), YarnError> {
        let known = self.labels();
        match labels.into_iter().find(|label| !known.contains_key(*label)) {
            None => Ok(()),
            Some(label) => refuse(format!(
                "there is no label {:?}; `yarn rmadmin -addToClusterNodeLabels` adds one",
                abridge(label.clone(), LONGEST_LABEL)
            )),
        }
    }
}

fn check_name(label: &str) -> Result<(), YarnError> {
    check_length("label", label, LONGEST_LABEL)?;
    let starts_well = label.starts_with(|c: char| c.is_ascii_alphanumeric());
    if starts_well && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Ok(());
    }
    refuse(format!(
        "{label:?} cannot be a label; use letters and digits, and after the first also - and _"
    ))
}

fn refuse(cause: String) -> Result<(), YarnError> {
    Err(ErrorKind::Refused.because(cause))
}
