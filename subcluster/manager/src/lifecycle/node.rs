//! A node, from joining to leaving.

use std::collections::BTreeSet;
use std::time::Duration;

use creel_model::{
    AppId, ExitStatus, HeartbeatReply, NodeHealth, NodeId, NodeReport, NodeState, Resource, Time,
    Utilisation, YarnError,
};
use creel_scheduler::{NodeSpec, Scheduler};

use super::Manager;
use super::footprints::Footprints;
use super::holdings::Holdings;

/// YARN grants only on a heartbeat, so a dead node gets nothing. Creel grants at any time, and
/// must notice the silence itself.
const MISSED_BEATS_BEFORE_SILENT: u32 = 3;
const SHORTEST_SILENCE: Duration = Duration::from_secs(3);
/// How long a node that has left stays listed.
const GONE_RETENTION: Duration = Duration::from_hours(24);

pub(super) struct Node {
    /// As the node describes itself.
    pub offered: NodeSpec,
    /// With an operator's changes.
    pub spec: NodeSpec,
    pub http: String,
    pub version: String,
    pub stock: bool,
    pub standing: Standing,
    /// The time that it was given to leave, if that is limited.
    pub timeout: Option<Duration>,
    pub health: NodeHealth,
    pub last_heard: Time,
    /// Sent again if the node repeats its call.
    pub last_reply: HeartbeatReply,
    pub containers: Holdings,
    pub used: Resource,
    pub utilisation: Utilisation,
    pub machine_utilisation: Utilisation,
    /// For the next reply.
    pub ended_apps: BTreeSet<AppId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    /// Registered, and not yet known to the scheduler.
    Joining,
    Running,
    /// It keeps its containers, and gets no more.
    Silent,
    /// It gets no more containers, and goes once no app needs it.
    Leaving,
    Unhealthy,
    Lost,
    Shutdown,
    Decommissioned,
}

impl Standing {
    /// Whether its capacity is part of the cluster's.
    pub fn is_scheduled(self) -> bool {
        matches!(self, Self::Running | Self::Silent | Self::Leaving)
    }

    /// Whether it must register before it is heard again.
    pub fn is_gone(self) -> bool {
        matches!(self, Self::Joining | Self::Lost | Self::Shutdown | Self::Decommissioned)
    }

    fn reported(self) -> NodeState {
        match self {
            Self::Joining => NodeState::New,
            Self::Running | Self::Silent => NodeState::Running,
            Self::Leaving => NodeState::Decommissioning,
            Self::Decommissioned => NodeState::Decommissioned,
            Self::Unhealthy => NodeState::Unhealthy,
            Self::Lost => NodeState::Lost,
            Self::Shutdown => NodeState::Shutdown,
        }
    }
}

impl Node {
    pub fn new(spec: NodeSpec, now: Time) -> Self {
        Self {
            offered: spec.clone(),
            spec,
            http: String::new(),
            version: String::new(),
            stock: false,
            standing: Standing::Joining,
            timeout: None,
            health: NodeHealth { healthy: true, report: String::new(), checked: now },
            last_heard: now,
            last_reply: HeartbeatReply::default(),
            containers: Holdings::default(),
            used: Resource::default(),
            utilisation: Utilisation::default(),
            machine_utilisation: Utilisation::default(),
            ended_apps: BTreeSet::new(),
        }
    }

    pub fn standing_by_health(&self) -> Standing {
        if self.health.healthy { Standing::Running } else { Standing::Unhealthy }
    }

    pub fn clean_up_after(&mut self, app: AppId) {
        // A node that has gone lists its apps when it returns.
        if !self.standing.is_gone() {
            self.ended_apps.insert(app);
        }
    }

    /// What a node offers must hold a container, though an operator may then shrink it to nothing.
    pub fn describe_to(
        &self,
        scheduler: &mut Scheduler,
        standing: Standing,
        now: Time,
    ) -> Result<(), YarnError> {
        let capacity = self.offered.capacity.clone();
        scheduler.add_node(NodeSpec { capacity, ..self.spec.clone() }, now)?;
        if self.spec.capacity != self.offered.capacity {
            scheduler.update_node(self.spec.clone(), now)?;
        }
        scheduler.set_node_usable(&self.spec.id, standing == Standing::Running, now);
        Ok(())
    }

    pub fn report(&self, footprints: &Footprints) -> NodeReport {
        let NodeSpec { id, rack, label, capacity } = self.spec.clone();
        let if_present = |used| if self.standing.is_gone() { Utilisation::default() } else { used };
        NodeReport {
            id,
            http: self.http.clone(),
            version: self.version.clone(),
            stock: self.stock,
            rack,
            label,
            state: self.standing.reported(),
            capacity,
            used: self.used.clone(),
            containers: self.containers.iter().len() as u32,
            health_report: match self.standing {
                Standing::Silent => "Not answering, so it gets no new containers.".into(),
                Standing::Leaving => self.what_keeps_it(footprints),
                _ => self.health.report.clone(),
            },
            health_checked: self.health.checked,
            decommission_timeout: self.timeout.filter(|_| self.standing == Standing::Leaving),
            utilisation: if_present(self.utilisation),
            machine_utilisation: if_present(self.machine_utilisation),
        }
    }
}

impl Manager {
    /// The one place where a node's standing changes, and the scheduler with it.
    pub(super) fn set_standing(
        &mut self,
        id: &NodeId,
        next: Standing,
        now: Time,
    ) -> Result<(), YarnError> {
        let Some(node) = self.nodes.get_mut(id).filter(|node| node.standing != next) else {
            return Ok(());
        };
        match (node.standing.is_scheduled(), next.is_scheduled()) {
            (false, true) => node.describe_to(&mut self.scheduler, next, now)?,
            (true, true) => self.scheduler.set_node_usable(id, next == Standing::Running, now),
            (_, false) => {}
        }
        tracing::info!(node = ?id.to_string(), from = ?node.standing, to = ?next, "node changed");
        let previous = std::mem::replace(&mut node.standing, next);
        let state = next.reported();
        if previous.is_scheduled() && !next.is_scheduled() {
            self.vacate(id, &format!("Its node {id} became {state}."), now);
        }
        if previous.reported() != state {
            self.tell_masters_of(id);
        }
        self.publisher.node_changed_state(id);
        Ok(())
    }

    /// For a node that has just been heard.
    pub(super) fn review_standing(&mut self, id: &NodeId, now: Time) -> Result<(), YarnError> {
        let standing = match self.membership.leaving(id) {
            Some(_) => Standing::Leaving,
            None if self.is_unannounced(&self.nodes[id]) => Standing::Silent,
            None => self.nodes[id].standing_by_health(),
        };
        self.set_standing(id, standing, now)
    }

    /// Those whose apps have run on it.
    pub(super) fn tell_masters_of(&mut self, id: &NodeId) {
        let report = self.nodes[id].report(&self.footprints);
        for app in self.footprints.apps_on(id) {
            if let Some(attempt) = self.apps.get_mut(app).and_then(|app| app.attempt_mut()) {
                attempt.news.nodes.retain(|earlier| earlier.id != *id);
                attempt.news.nodes.push(report.clone());
            }
        }
    }

    fn vacate(&mut self, id: &NodeId, cause: &str, now: Time) {
        for container in self.nodes[id].containers.iter().collect::<Vec<_>>() {
            self.end_container(container, ExitStatus::ABORTED, cause.into(), now);
        }
        self.scheduler.remove_node(id, now);
    }

    /// For a node that the scheduler has taken before, and so cannot refuse.
    pub(super) fn shift(&mut self, id: &NodeId, next: Standing, now: Time) {
        let _ = self.set_standing(id, next, now);
    }

    pub(super) fn suspect_node(&mut self, id: &NodeId, now: Time) {
        if self.nodes.get(id).is_some_and(|node| node.standing == Standing::Running) {
            self.shift(id, Standing::Silent, now);
        }
    }

    pub(super) fn expire_nodes(&mut self, now: Time) {
        let patience =
            SHORTEST_SILENCE.max(self.settings.heartbeat_interval * MISSED_BEATS_BEFORE_SILENT);
        let expiry = self.settings.node_expiry;
        let overdue =
            self.nodes.values().map(|node| (&node.spec.id, node.standing, now - node.last_heard));
        let overdue = overdue.filter(|(.., silence)| *silence >= patience.min(expiry));
        let overdue: Vec<_> =
            overdue.map(|(id, standing, silence)| (id.clone(), standing, silence)).collect();
        for (id, standing, silence) in overdue {
            if standing.is_gone() && silence >= expiry.saturating_add(GONE_RETENTION) {
                self.nodes.remove(&id);
                self.footprints.forget_node(&id);
                self.membership.edit(&id, |terms| (terms.size, terms.leaving) = (None, None));
                self.publisher.node_changed_state(&id);
            } else if !standing.is_gone() && silence >= expiry {
                self.shift(&id, Standing::Lost, now);
            } else {
                self.suspect_node(&id, now);
            }
        }
    }
}
