//! Register, heartbeat and unregister.

use creel_model::{
    AppId, ContainerId, ContainerState, ContainerStatus, ErrorKind, ExitStatus, Heartbeat,
    HeartbeatReply, NodeAction, NodeId, NodeRegistration, NodeWelcome, Time, YarnError, abridge,
};
use creel_scheduler::NodeSpec;

use super::Manager;
use super::master_calls::{check_length, next_response_id};
use super::node::{Node, Standing};
use crate::record::LONGEST_HOST;

pub(super) const MOST_NODES: usize = 200_000;
const LONGEST_HEALTH_REPORT: usize = 1024;
const LONGEST_VERSION: usize = 64;
pub(super) const DEFAULT_RACK: &str = "/default-rack";

impl Manager {
    pub fn register_node(&mut self, registration: NodeRegistration, now: Time) -> NodeWelcome {
        let id = registration.node.clone();
        if let Err(refusal) = self.enrol(registration, now) {
            if self.nodes.get(&id).is_some_and(|node| node.standing == Standing::Joining) {
                self.nodes.remove(&id);
            }
            self.unregister_node(&id, now);
            return turn_away(&id, refusal.message);
        }
        NodeWelcome {
            manager_identifier: self.incarnation.started.0,
            version: env!("CARGO_PKG_VERSION").into(),
            ..self.keys_for_newcomer(&id)
        }
    }

    fn enrol(&mut self, registration: NodeRegistration, now: Time) -> Result<(), YarnError> {
        let NodeRegistration {
            node: id,
            http_port,
            version,
            stock,
            capacity,
            label,
            rack,
            containers,
            apps,
            ..
        } = registration;
        check_length("node's host name", &id.host, LONGEST_HOST)?;
        self.check_kind_of_node(stock)?;
        self.check_not_dismissed(&id)?;
        let first_sight = !self.nodes.contains_key(&id);
        if first_sight && self.nodes.len() >= MOST_NODES {
            return Err(ErrorKind::Refused
                .because(format!("a subcluster holds at most {MOST_NODES} nodes")));
        }
        let spec = NodeSpec {
            id: id.clone(),
            rack: rack.unwrap_or_else(|| DEFAULT_RACK.into()),
            label,
            capacity,
        };
        let node = self.nodes.entry(id.clone()).or_insert_with(|| Node::new(spec.clone(), now));
        node.http = format!("{}:{http_port}", id.host);
        (node.version, node.stock) = (abridge(version, LONGEST_VERSION), stock);
        (node.last_heard, node.last_reply) = (now, HeartbeatReply::default());
        self.evictions.node_restarted(&node.http);
        self.respecify(spec, now)?;
        self.review_standing(&id, now)?;

        for app in apps {
            self.note_app_on(&id, app);
        }
        if first_sight {
            self.recover_containers(&id, containers, now);
        } else {
            self.note_versions(&containers);
            let statuses = containers.into_iter().map(|held| held.status).collect();
            self.observe(&id, statuses, &mut HeartbeatReply::default(), now);
        }
        if self.membership.leaving(&id).is_some() {
            self.review_leaver(&id, now);
            self.tell_masters_of(&id);
        }
        self.check_not_dismissed(&id)
    }

    /// A node that returns with another size, rack or label keeps its containers.
    fn respecify(&mut self, offered: NodeSpec, now: Time) -> Result<(), YarnError> {
        let id = offered.id.clone();
        self.membership.edit(&id, |terms| {
            terms.size.take_if(|size| size.in_place_of != offered.capacity);
        });
        let Some(node) = self.nodes.get_mut(&id) else { return Ok(()) };
        let is_changed = std::mem::replace(&mut node.offered, offered) != node.offered;
        self.apply_terms(&id, now)?;
        let node = &self.nodes[&id];
        if is_changed && node.standing.is_scheduled() {
            node.describe_to(&mut self.scheduler, node.standing, now)?;
        }
        Ok(())
    }

    pub fn heartbeat(&mut self, beat: Heartbeat, now: Time) -> HeartbeatReply {
        let Heartbeat {
            node: id,
            response_id,
            containers,
            mut health,
            usage,
            container_key_id,
            node_key_id,
            keep_alive,
        } = beat;
        if let Err(YarnError { message: diagnostics, .. }) = self.check_not_dismissed(&id) {
            return HeartbeatReply {
                action: NodeAction::Shutdown,
                diagnostics,
                ..Default::default()
            };
        }
        let Some(node) = self.nodes.get_mut(&id).filter(|node| !node.standing.is_gone()) else {
            return self.resync("the manager does not know this node");
        };
        node.last_heard = now;
        if next_response_id(response_id) == node.last_reply.response_id {
            // Its orders are old, so they earn no lease.
            return HeartbeatReply { lease: None, loans: Vec::new(), ..node.last_reply.clone() };
        }
        if response_id != node.last_reply.response_id {
            return self.resync("this node's heartbeats are out of step");
        }
        health.report = abridge(health.report, LONGEST_HEALTH_REPORT);
        if std::mem::replace(&mut node.health, health) != node.health {
            self.publisher.node_changed(&id);
        }
        if let Err(refusal) = self.review_standing(&id, now) {
            return self.resync(&refusal.message);
        }

        let mut reply = HeartbeatReply {
            response_id: next_response_id(response_id),
            next_heartbeat: self.settings.heartbeat_interval,
            ..self.keys_for(&id, [container_key_id, node_key_id])
        };
        self.keep_tokens_alive(keep_alive, now);
        reply.moved = self.press_evictions(&id, &containers);
        self.stop_moved_on_stock_node(&id, &containers, &mut reply);
        reply.lease = self.lease_left(now);
        reply.loans = self.loans_on(&id, &containers, now);
        self.pass_on_adjustments(&id, &containers, &mut reply, now);
        self.meter(&id, usage);
        self.observe(&id, containers, &mut reply, now);
        if let Some(node) = self.nodes.get_mut(&id) {
            reply.ended_apps = std::mem::take(&mut node.ended_apps).into_iter().collect();
            node.last_reply = reply.clone();
        }
        reply
    }

    pub fn unregister_node(&mut self, id: &NodeId, now: Time) {
        if self.nodes.get(id).is_some_and(|node| node.standing != Standing::Decommissioned) {
            self.shift(id, Standing::Shutdown, now);
        }
    }

    fn resync(&self, cause: &str) -> HeartbeatReply {
        let next_heartbeat = self.settings.heartbeat_interval;
        HeartbeatReply {
            action: NodeAction::Resync,
            diagnostics: cause.into(),
            next_heartbeat,
            ..Default::default()
        }
    }

    /// Squares the books with all that a node says it holds.
    fn observe(
        &mut self,
        node: &NodeId,
        statuses: Vec<ContainerStatus>,
        reply: &mut HeartbeatReply,
        now: Time,
    ) {
        let ended = statuses.iter().filter(|status| status.state == ContainerState::Complete);
        self.scheduler.expect_releases(ended.map(|status| status.id));
        let mut running = Vec::with_capacity(statuses.len());
        // Ends come first: a master's end dooms its other containers.
        for ContainerStatus { id, state, exit, diagnostics } in statuses {
            if state != ContainerState::Complete {
                running.push(id);
                continue;
            }
            match self.runs_on(id, node) {
                true => self.end_container(id, exit, diagnostics, now),
                false => self.note_app_on(node, id.app()),
            }
            if !self.master_awaits_news_of(id) {
                reply.containers_to_forget.push(id);
            }
        }
        let mut differences = self.nodes[node].containers.compare(&running);
        if !differences.vanished.is_empty() {
            for id in differences.vanished {
                let cause = format!("Its node {node} no longer holds it.");
                self.end_container(id, ExitStatus::ABORTED, cause, now);
            }
            differences = self.nodes[node].containers.compare(&running);
        }
        for id in differences.new {
            if self.runs_on(id, node) {
                self.confirm_running(id);
            } else if !self.apps.get(&id.app()).is_some_and(|app| app.record.moved)
                || self.leaves_in_peace(id.app())
            {
                reply.containers_to_stop.push(id);
                self.note_app_on(node, id.app());
            }
        }
    }

    pub(super) fn runs_on(&self, id: ContainerId, node: &NodeId) -> bool {
        self.nodes.get(node).is_some_and(|node| node.containers.contains(id))
    }

    fn master_awaits_news_of(&self, id: ContainerId) -> bool {
        let attempt = self.apps.get(&id.app()).and_then(|app| app.attempt());
        attempt.is_some_and(|attempt| attempt.unacknowledged.contains(&id))
    }

    fn note_app_on(&mut self, node: &NodeId, app: AppId) {
        if self.active.contains(&app) {
            self.footprints.link(app, node);
        } else if let Some(node) = self.nodes.get_mut(node) {
            self.footprints.unlink(app, &node.spec.id);
            node.clean_up_after(app);
        }
    }
}

pub(super) fn turn_away(id: &NodeId, cause: String) -> NodeWelcome {
    tracing::warn!(node = ?id.to_string(), ?cause, "node refused");
    NodeWelcome { action: NodeAction::Shutdown, diagnostics: cause, ..Default::default() }
}
