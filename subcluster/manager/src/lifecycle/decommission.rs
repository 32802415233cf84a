//! Taking nodes out of service. One that leaves gracefully gets no new containers, and stays
//! until no app needs it or its time is up.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use creel_model::{ErrorKind, NodeId, NodeRegistration, NodeWelcome, Resource, Time, YarnError};
use creel_scheduler::NodeSpec;

use super::Manager;
use super::footprints::Footprints;
use super::membership::Leaving;
use super::node::{Node, Standing};
use super::tracker_calls::{DEFAULT_RACK, turn_away};

const WAY_BACK: &str = "to let it in, mend `membership.exclude-file` or `include-file`, run \
                        `yarn rmadmin -refreshNodes`, and start it again";

impl Manager {
    /// Every node that a refresh must judge.
    pub fn known_nodes(&self) -> BTreeSet<NodeId> {
        self.nodes.keys().cloned().chain(self.decommissioning()).collect()
    }

    /// After a restart, it includes those that have yet to register again.
    pub fn decommissioning(&self) -> BTreeSet<NodeId> {
        let on_the_way = self.leavers().filter(|(_, leaving)| !leaving.has_left);
        on_the_way.map(|(id, _)| id.clone()).collect()
    }

    fn leavers(&self) -> impl Iterator<Item = (&NodeId, Leaving)> {
        self.membership.terms.iter().filter_map(|(id, terms)| Some((id, terms.leaving?)))
    }

    /// `unwanted` nodes must leave, each within its timeout. All others are welcome again.
    pub fn refresh_nodes(&mut self, unwanted: &BTreeMap<NodeId, Duration>, now: Time) {
        let welcome = self.leavers().map(|(id, _)| id).filter(|id| !unwanted.contains_key(id));
        for id in welcome.cloned().collect::<Vec<_>>() {
            self.recommission(&id, now);
        }
        for (id, timeout) in unwanted {
            self.give_notice(id, *timeout, now);
        }
        self.review_leavers(now);
    }

    /// One that has left must register again.
    fn recommission(&mut self, id: &NodeId, now: Time) {
        self.membership.edit(id, |terms| terms.leaving = None);
        if let Some(node) = self.nodes.get_mut(id) {
            node.timeout = None;
            if node.standing == Standing::Leaving {
                let standing = node.standing_by_health();
                self.shift(id, standing, now);
            }
        }
    }

    /// A second notice counts from the first, as in Hadoop.
    fn give_notice(&mut self, id: &NodeId, timeout: Duration, now: Time) {
        self.membership.edit(id, |terms| {
            let first = Leaving { since: now, until: now, has_left: false };
            let leaving = terms.leaving.get_or_insert(first);
            if !leaving.has_left {
                leaving.until = leaving.since + timeout;
            }
        });
    }

    /// For a node that the lists shut out. It stays for up to `timeout` if it brings work from
    /// before a restart, since the lists may have been edited and not yet refreshed.
    pub fn register_unwanted_node(
        &mut self,
        registration: NodeRegistration,
        timeout: Duration,
        now: Time,
    ) -> NodeWelcome {
        let id = &registration.node;
        if self.membership.leaving(id).is_none() {
            if !self.brings_earlier_work(&registration, now) {
                return turn_away(id, format!("{id} is not allowed to join; {WAY_BACK}"));
            }
            self.give_notice(id, timeout, now);
        }
        self.register_node(registration, now)
    }

    fn brings_earlier_work(&self, registration: &NodeRegistration, now: Time) -> bool {
        let NodeRegistration { node, containers, apps, .. } = registration;
        let mut apps = containers.iter().map(|held| held.status.id.app()).chain(apps.clone());
        self.awaits_earlier_nodes(now)
            && !self.nodes.contains_key(node)
            && apps.any(|app| self.active.contains(&app))
    }

    pub(super) fn awaits_earlier_nodes(&self, now: Time) -> bool {
        self.incarnation.restarts > 0 && now - self.booted < self.settings.node_expiry
    }

    pub(super) fn review_leavers(&mut self, now: Time) {
        for id in self.decommissioning() {
            self.review_leaver(&id, now);
        }
    }

    pub(super) fn review_leaver(&mut self, id: &NodeId, now: Time) {
        let Some(leaving) = self.membership.leaving(id).filter(|it| !it.has_left) else { return };
        let may_go = match self.nodes.get_mut(id) {
            Some(node) => {
                node.timeout = leaving.timeout();
                let is_spent = node.is_idle() && self.footprints.apps_on(id).next().is_none();
                node.standing.is_gone() || is_spent || now >= leaving.until
            }
            // Its masters can be told of its containers' end only once it has reported them.
            None => !self.awaits_earlier_nodes(now),
        };
        if may_go {
            self.decommission(id, leaving, now);
        } else if self.nodes.contains_key(id) {
            self.shift(id, Standing::Leaving, now);
            self.publisher.node_changed(id);
        }
    }

    fn decommission(&mut self, id: &NodeId, leaving: Leaving, now: Time) {
        let left = Leaving { has_left: true, ..leaving };
        self.membership.edit(id, |terms| terms.leaving = Some(left));
        self.list_departed(id, now);
        self.recover_containers(id, Vec::new(), now);
    }

    pub(super) fn list_departed_nodes(&mut self, now: Time) {
        let departed = self.leavers().filter(|(_, leaving)| leaving.has_left);
        for id in departed.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.list_departed(&id, now);
        }
    }

    fn list_departed(&mut self, id: &NodeId, now: Time) {
        let (rack, capacity) = (DEFAULT_RACK.into(), Resource::default());
        let unseen = NodeSpec { id: id.clone(), rack, label: None, capacity };
        self.nodes.entry(id.clone()).or_insert_with(|| Node::new(unseen, now));
        self.shift(id, Standing::Decommissioned, now);
    }

    pub(super) fn check_not_dismissed(&self, id: &NodeId) -> Result<(), YarnError> {
        if self.membership.leaving(id).is_some_and(|leaving| leaving.has_left) {
            return Err(ErrorKind::Refused.because(format!("{id} is decommissioned; {WAY_BACK}")));
        }
        Ok(())
    }
}

impl Leaving {
    fn timeout(self) -> Option<Duration> {
        (self.until < Time(u64::MAX)).then(|| self.until - self.since)
    }
}

impl Node {
    /// It has heard of each app's end. Until then it may serve that app's shuffle data.
    fn is_idle(&self) -> bool {
        self.containers.iter().len() == 0
            && self.ended_apps.is_empty()
            && self.last_reply.ended_apps.is_empty()
    }

    pub(super) fn what_keeps_it(&self, footprints: &Footprints) -> String {
        let apps = || footprints.apps_on(&self.spec.id);
        let example = apps().min().map(|app| format!(", such as {app}")).unwrap_or_default();
        let (containers, apps) = (self.containers.iter().len(), apps().count());
        let limit = self
            .timeout
            .map_or("no timeout".into(), |timeout| format!("a timeout of {}s", timeout.as_secs()));
        format!(
            "Leaving, with {limit}. It waits for containers ({containers}) and apps ({apps}){example}."
        )
    }
}
