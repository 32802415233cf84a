//! Rolling the keys that sign tokens, so that no running app notices.
//!
//! A stock NodeManager holds two keys of each kind, and drops the older when it is offered a new
//! one. So new keys are offered only once no token of the older is in use, and sign only once every
//! node has them. Each master then gets fresh tokens with its next reply.

use std::time::Duration;

use creel_model::{
    AttemptId, HeartbeatReply, MasterKey, NodeId, NodeToken, NodeWelcome, Time, Token,
};
use creel_protocol::{KeyDay, Secret};
use creel_store::Write;
use rustc_hash::FxHashSet;

use super::Manager;
use super::attempt::{Attempt, Stage};
use crate::record::{Incarnation, Keys};

pub(crate) struct KeyRing {
    secret: Secret,
    roll_interval: Duration,
    offer: Option<Offer>,
}

/// Keys that nodes are being given.
struct Offer {
    keys: Keys,
    since: Time,
    taken_by: FxHashSet<NodeId>,
}

/// Which keys signed the tokens that a master was last sent.
pub(super) type Edition = (i32, KeyDay);

impl KeyRing {
    pub fn new(secret: Secret, roll_interval: Duration) -> Self {
        Self { secret, roll_interval, offer: None }
    }
}

impl Manager {
    pub(super) fn roll_keys(&mut self, now: Time) {
        match self.key_ring.offer.take() {
            None if self.may_offer_keys(now) => {
                let keys = Keys::random(self.incarnation.keys.id().wrapping_add(1));
                self.key_ring.offer =
                    Some(Offer { keys, since: now, taken_by: FxHashSet::default() });
            }
            Some(offer) if self.is_taken_up(&offer, now) => self.use_keys(offer.keys, now),
            offer => self.key_ring.offer = offer,
        }
    }

    fn may_offer_keys(&self, now: Time) -> bool {
        let Incarnation { keys, rolled, .. } = &self.incarnation;
        let last_old_grant = *rolled + self.settings.grant_expiry;
        let is_behind = |attempt: &Attempt| {
            attempt.stage == Stage::Running
                && attempt.edition.is_some_and(|(id, _)| id != keys.id())
        };
        now - *rolled >= self.key_ring.roll_interval
            && self.unstarted.first().is_none_or(|(start_by, _)| *start_by > last_old_grant)
            && !self.active.iter().filter_map(|id| self.apps[id].attempt()).any(is_behind)
    }

    /// A node that ignores an offer holds it up no longer than a silent one would.
    fn is_taken_up(&self, offer: &Offer, now: Time) -> bool {
        let mut present = self.nodes.iter().filter(|(_, node)| !node.standing.is_gone());
        present.all(|(id, _)| offer.taken_by.contains(id))
            || now - offer.since >= self.settings.node_expiry
    }

    /// If the write is lost, so is this manager's term, and the next sends every token afresh.
    fn use_keys(&mut self, keys: Keys, now: Time) {
        tracing::info!(id = keys.id(), "rolled the keys for container and NM tokens");
        let incarnation = &mut self.incarnation;
        incarnation.previous_keys = Some(std::mem::replace(&mut incarnation.keys, keys));
        incarnation.rolled = now;
        self.writes
            .push(Write::put(Incarnation::NAME, incarnation).expect("four keys fit in a record"));
    }

    /// A welcome with the keys that a node needs at once. Any on offer follow with a heartbeat.
    pub(super) fn keys_for_newcomer(&mut self, node: &NodeId) -> NodeWelcome {
        if let Some(offer) = &mut self.key_ring.offer {
            offer.taken_by.remove(node);
        }
        let Incarnation { keys, previous_keys, .. } = self.incarnation.clone();
        let previous = previous_keys.map(|keys| (keys.container_key, keys.node_key));
        let (previous_container_key, previous_node_key) = previous.unzip();
        NodeWelcome {
            container_key: Some(keys.container_key),
            node_key: Some(keys.node_key),
            previous_container_key,
            previous_node_key,
            ..Default::default()
        }
    }

    /// A reply with the newest keys, unless they are the ones that the node says it has.
    pub(super) fn keys_for(&mut self, node: &NodeId, known: [Option<i32>; 2]) -> HeartbeatReply {
        let offer = self.key_ring.offer.as_mut();
        if let Some(offer) = offer.filter(|offer| known == [Some(offer.keys.id()); 2]) {
            offer.taken_by.insert(node.clone());
        }
        let newest = self.key_ring.offer.as_ref().map_or(&self.incarnation.keys, |it| &it.keys);
        let if_unknown = |key: &MasterKey, known| (known != Some(key.id)).then(|| key.clone());
        HeartbeatReply {
            container_key: if_unknown(&newest.container_key, known[0]),
            node_key: if_unknown(&newest.node_key, known[1]),
            ..Default::default()
        }
    }

    /// Its own token and those for its nodes, if the keys have changed since a master had any.
    pub(super) fn refresh_tokens(
        &mut self,
        id: AttemptId,
        now: Time,
    ) -> (Option<Token>, Vec<NodeToken>) {
        let edition = Some((self.incarnation.keys.id(), KeyDay::of(now)));
        let Some(attempt) = self.live_attempt(id).filter(|attempt| attempt.edition != edition)
        else {
            return Default::default();
        };
        attempt.edition = edition;
        let mut nodes = std::mem::take(&mut attempt.introduced);
        // After a restart, the manager knows only where the containers are.
        let app = &self.apps[&id.app];
        let tasks = self.containers.of(id.app).filter(|held| !app.is_master(held.grant.id));
        for held in tasks.filter(|held| held.borrowed.is_none()) {
            nodes.insert(self.footprints.number_of(&held.grant.node));
        }
        let known = nodes.iter().filter_map(|number| self.footprints.node_numbered(number));
        let tokens = known.map(|node| self.node_token(id, node.clone())).collect();
        if let Some(attempt) = self.live_attempt(id) {
            attempt.introduced = nodes;
        }
        (Some(self.master_token(id, now)), tokens)
    }

    pub(super) fn master_token(&self, attempt: AttemptId, now: Time) -> Token {
        self.key_ring.secret.master_token(attempt, now)
    }
}
