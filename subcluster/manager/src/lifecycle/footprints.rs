//! Which nodes hold files and logs of which apps.
//!
//! In time a long job runs on every node, so there are millions of pairs, and each must be small.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::sync::Arc;

use creel_model::{AppId, NodeId};
use rustc_hash::FxHashMap;

use super::Manager;
use super::number_set::NumberSet;
use crate::record::MOST_LOG_NODES;

#[derive(Default)]
pub(super) struct Footprints {
    apps: Side<AppId>,
    nodes: Side<NodeId>,
}

/// Each member has a number, which is never used again, and the numbers of its partners.
struct Side<Id> {
    members: FxHashMap<Id, (u64, NumberSet)>,
    ids: FxHashMap<u64, Id>,
    numbered: u64,
}

impl<Id> Default for Side<Id> {
    fn default() -> Self {
        Self { members: FxHashMap::default(), ids: FxHashMap::default(), numbered: 0 }
    }
}

impl<Id: Clone + Eq + Hash> Side<Id> {
    fn enter(&mut self, id: &Id) -> &mut (u64, NumberSet) {
        self.members.entry(id.clone()).or_insert_with(|| {
            self.numbered += 1;
            self.ids.insert(self.numbered, id.clone());
            (self.numbered, NumberSet::default())
        })
    }

    fn partners<'a, Partner>(
        &'a self,
        id: &Id,
        other: &'a Side<Partner>,
    ) -> impl Iterator<Item = &'a Partner> + use<'a, Id, Partner> {
        let numbers = self.members.get(id).into_iter().flat_map(|(_, partners)| partners.iter());
        numbers.map(|number| &other.ids[&number])
    }

    /// Gives its partners.
    fn remove<Partner>(&mut self, id: &Id, other: &mut Side<Partner>) -> Vec<Partner>
    where
        Partner: Clone + Eq + Hash,
    {
        let partners: Vec<_> = self.partners(id, other).cloned().collect();
        if let Some((number, _)) = self.members.remove(id) {
            self.ids.remove(&number);
            partners.iter().for_each(|partner| other.enter(partner).1.remove(number));
        }
        partners
    }
}

impl Footprints {
    pub fn link(&mut self, app: AppId, node: &NodeId) {
        let ((app_number, nodes), (node_number, apps)) =
            (self.apps.enter(&app), self.nodes.enter(node));
        if nodes.insert(*node_number) {
            apps.insert(*app_number);
        }
    }

    pub fn unlink(&mut self, app: AppId, node: &NodeId) {
        if let Some((app_number, nodes)) = self.apps.members.get_mut(&app)
            && let Some((node_number, apps)) = self.nodes.members.get_mut(node)
        {
            nodes.remove(*node_number);
            apps.remove(*app_number);
        }
    }

    pub fn nodes_of(&self, app: AppId) -> impl Iterator<Item = &NodeId> {
        self.apps.partners(&app, &self.nodes)
    }

    pub fn apps_on(&self, node: &NodeId) -> impl Iterator<Item = &AppId> + use<'_> {
        self.nodes.partners(node, &self.apps)
    }

    pub fn number_of(&mut self, node: &NodeId) -> u64 {
        self.nodes.enter(node).0
    }

    /// `None` once the node has been forgotten.
    pub fn node_numbered(&self, number: u64) -> Option<&NodeId> {
        self.nodes.ids.get(&number)
    }

    pub fn forget_node(&mut self, node: &NodeId) {
        self.nodes.remove(node, &mut self.apps);
    }
}

impl Manager {
    /// Tells an app's nodes that they may upload its logs and remove its files.
    pub(super) fn clean_up_after(&mut self, id: AppId) {
        let log_nodes = self.own_log_nodes(id);
        self.apps.entry(id).and_modify(|app| app.record.log_nodes = log_nodes);
        let Footprints { apps, nodes } = &mut self.footprints;
        for node in apps.remove(&id, nodes) {
            self.nodes.entry(node).and_modify(|node| node.clean_up_after(id));
        }
    }

    /// The HTTP addresses of the nodes that hold an app's logs, here and in its lenders.
    pub fn log_nodes(&self, id: AppId) -> BTreeSet<String> {
        let borrowed =
            self.apps.get(&id).into_iter().flat_map(|app| &*app.record.borrowed_log_nodes);
        self.own_log_nodes(id).iter().chain(borrowed).cloned().collect()
    }

    /// Its record has those that it used under earlier managers. If there are too many, its masters'
    /// are kept, since its pages and its driver's log are there.
    pub(super) fn own_log_nodes(&self, id: AppId) -> Arc<BTreeSet<String>> {
        let Some(record) = self.apps.get(&id).map(|app| &app.record) else { return Arc::default() };
        let mut all = BTreeSet::clone(&record.log_nodes);
        let http = |node: &NodeId| Some(self.nodes.get(node)?.http.clone());
        all.extend(record.attempts.iter().filter_map(|it| http(&it.master.as_ref()?.node)));
        for address in self.footprints.nodes_of(id).filter_map(http) {
            if all.len() >= MOST_LOG_NODES {
                break;
            }
            all.insert(address);
        }
        Arc::new(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_sides_see_a_pair_until_either_is_forgotten() {
        let [one, two] = [1, 2].map(|sequence| AppId { cluster_timestamp: 1, sequence });
        let [a, b] = ["a:1", "b:1"].map(|id| id.parse::<NodeId>().unwrap());
        let mut prints = Footprints::default();
        for (app, node) in [(one, &a), (one, &b), (two, &b), (one, &a)] {
            prints.link(app, node);
        }
        assert!(prints.nodes_of(one).eq([&a, &b]) && prints.apps_on(&b).eq([&one, &two]));

        prints.unlink(one, &a);
        assert!(prints.nodes_of(one).eq([&b]) && prints.apps_on(&a).next().is_none());

        let number = prints.number_of(&b);
        prints.forget_node(&b);
        assert!(prints.nodes_of(two).next().is_none() && prints.node_numbered(number).is_none());
        assert_ne!(prints.number_of(&b), number);
    }
}
