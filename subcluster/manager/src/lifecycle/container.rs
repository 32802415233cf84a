//! A container, from its grant to its end.

use creel_model::{
    AppId, AttemptId, Container, ContainerId, ContainerReport, ContainerState, ContainerStatus,
    ExitStatus, NodeId, NodeToken, Time, abridge,
};
use creel_protocol::{ContainerTokenId, NodeTokenId};
use creel_scheduler::Grant;

use super::Manager;
use super::span::Borrowed;
use crate::record::LONGEST_DIAGNOSTICS;

pub(super) struct LiveContainer {
    pub grant: Grant,
    pub stage: Stage,
    /// When its master asked for it, if its run belongs in the app's history.
    pub asked: Option<Time>,
    pub created: Time,
    /// Rises with each change of size.
    pub version: u32,
    /// Its node is another subcluster's, whose manager signs it and watches it start.
    pub borrowed: Option<Box<Borrowed>>,
}

impl LiveContainer {
    pub fn new(grant: Grant, stage: Stage, created: Time) -> Self {
        Self { grant, stage, asked: None, created, version: 0, borrowed: None }
    }
}

/// Stages come in this order, and a container can end in any of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// Its master has not heard of it yet.
    Granted,
    HandedOver {
        start_by: Time,
    },
    /// Its node has reported it.
    Running,
}

impl Manager {
    pub(super) fn grant(&mut self, grant: Grant, now: Time) {
        // An earlier decision of the same round may have ended the attempt.
        if self.live_attempt(grant.id.attempt).is_none() {
            return self.scheduler.release(grant.id, now);
        }
        self.count_down_split(&grant);
        self.offer_to_master(LiveContainer::new(grant, Stage::Granted, now), now);
    }

    pub(super) fn offer_to_master(&mut self, container: LiveContainer, now: Time) {
        let Grant { id, is_master, .. } = container.grant;
        if let Some(attempt) = self.live_attempt(id.attempt).filter(|_| !is_master) {
            attempt.news.granted.push(id);
        }
        self.track(container, now);
        self.count_grant(id, is_master, now);
        self.apps.entry(id.app()).and_modify(|app| app.record.measured.granted += 1);
        if is_master {
            self.master_granted(id, now);
        }
    }

    /// Enters a container that the scheduler already counts.
    pub(super) fn track(&mut self, mut container: LiveContainer, now: Time) {
        let Grant { id, node, size, .. } = &container.grant;
        if let Some(app) = self.apps.get_mut(&id.app()) {
            app.charge(now);
            app.used += size;
            container.asked = app.record.history.asked_for(&container.grant, container.created);
            if let Some(node) = self.nodes.get_mut(node).filter(|_| container.borrowed.is_none()) {
                self.counts.totals_of(&app.record.queue).containers_allocated += 1;
                node.used += size;
                node.containers.set(*id, container.stage == Stage::Running);
                self.footprints.link(id.app(), &node.spec.id);
            }
        }
        self.publisher.usage_changed(id.app(), node);
        self.containers.insert(container);
    }

    /// Signs a grant for its master, and starts the clock on it. `None` if it has ended meanwhile.
    pub(super) fn hand_over(&mut self, id: ContainerId, now: Time) -> Option<Container> {
        let container = self.containers.get_mut(id)?;
        if let Some(borrowed) = &mut container.borrowed {
            let token = borrowed.token.take();
            container.stage = Stage::Running;
            return Some(Container { token, ..self.describe(id)? });
        }
        let start_by = now + self.settings.grant_expiry;
        container.stage = Stage::HandedOver { start_by };
        self.unstarted.insert((start_by, id));
        self.sign(id, start_by)
    }

    /// A container as it now is, with a token.
    pub(super) fn sign(&self, id: ContainerId, expires: Time) -> Option<Container> {
        let container = self.containers.get(id)?;
        let Grant { node, size, priority, request_id, label, is_master, .. } =
            container.grant.clone();
        let app = self.apps.get(&id.app())?;
        let claim = ContainerTokenId {
            container: id,
            node,
            user: app.user().into(),
            size,
            expires,
            manager_identifier: self.incarnation.started.0,
            priority,
            request_id,
            created: container.created,
            version: container.version,
            label,
            is_master,
            fenced: app.record.fenced,
            borrowed: app.record.guest_of.is_some(),
        };
        Some(Container {
            token: Some(claim.sign(&self.incarnation.keys.container_key)),
            ..self.describe(id)?
        })
    }

    pub(super) fn describe(&self, id: ContainerId) -> Option<Container> {
        let LiveContainer { grant, version, borrowed, .. } = self.containers.get(id)?;
        let Grant { node, size, priority, request_id, .. } = grant.clone();
        let node_http = match borrowed {
            Some(borrowed) => borrowed.node_http.clone(),
            None => self.nodes.get(&node)?.http.clone(),
        };
        Some(Container {
            id,
            node,
            node_http,
            size,
            priority,
            request_id,
            version: *version,
            token: None,
        })
    }

    pub(super) fn node_token(&self, attempt: AttemptId, node: NodeId) -> NodeToken {
        let user = self.apps.get(&attempt.app).map(|app| app.user().into()).unwrap_or_default();
        let token =
            NodeTokenId { attempt, node: node.clone(), user }.sign(&self.incarnation.keys.node_key);
        NodeToken { node, token }
    }

    pub(super) fn confirm_running(&mut self, id: ContainerId) {
        let Some(container) = self.containers.get_mut(id) else { return };
        if let Stage::HandedOver { start_by } =
            std::mem::replace(&mut container.stage, Stage::Running)
        {
            self.unstarted.remove(&(start_by, id));
        }
        if let Some(node) = self.nodes.get_mut(&container.grant.node) {
            node.containers.set(id, true);
        }
    }

    /// Frees a container and tells its attempt. Its node stops it at the next heartbeat, as it
    /// does any container that the manager does not count.
    pub(super) fn end_container(
        &mut self,
        id: ContainerId,
        exit: ExitStatus,
        cause: String,
        now: Time,
    ) {
        let Some(container) = self.containers.get_mut(id) else { return };
        if exit == ExitStatus::PREEMPTED
            && let Some(app) = self.apps.get_mut(&id.app())
        {
            app.record.preempted.add(&container.grant.size, now - container.created);
            let taken = &mut app.record.preemptions;
            *(if container.grant.is_master { &mut taken.masters } else { &mut taken.tasks }) += 1;
            taken.size += &container.grant.size;
            // Another container does its work again, which a replay should count once.
            container.asked = None;
            if container.borrowed.is_none() {
                let totals = self.counts.totals_of(&app.record.queue);
                totals.containers_preempted += 1;
                totals.memory_mb_preempted += container.grant.size.memory_mb;
                totals.vcores_preempted += container.grant.size.vcores;
            }
        }
        self.untrack(id, now);
        self.report_end(ContainerStatus::complete(id, exit, cause), now);
    }

    pub(super) fn report_end(&mut self, mut status: ContainerStatus, now: Time) {
        let Some(app) = self.apps.get_mut(&status.id.app()) else { return };
        status.diagnostics = abridge(status.diagnostics, LONGEST_DIAGNOSTICS);
        if app.is_master(status.id) {
            self.master_exited(&status, now);
        } else if let Some(attempt) = app.attempt_mut() {
            attempt.preempting.remove(&status.id);
            attempt.tell_completed(status);
        }
    }

    /// Frees a container and tells nobody.
    pub(super) fn untrack(&mut self, id: ContainerId, now: Time) -> Option<Box<LiveContainer>> {
        let container = self.containers.remove(id)?;
        self.adjustments.remove(&id);
        self.remember(&container, now);
        let Grant { node, size, .. } = &container.grant;
        self.scheduler.release(id, now);
        if let Stage::HandedOver { start_by } = container.stage {
            self.unstarted.remove(&(start_by, id));
        }
        self.give_back(&container);
        if let Some(app) = self.apps.get_mut(&id.app()) {
            app.charge(now);
            app.used -= size;
            app.close_meter(id);
            if let Some(node) = self.nodes.get_mut(node).filter(|_| container.borrowed.is_none()) {
                self.counts.totals_of(&app.record.queue).containers_released += 1;
                node.used -= size;
                node.containers.remove(id);
            }
        }
        self.publisher.usage_changed(id.app(), node);
        Some(container)
    }

    pub(super) fn mark_for_preemption(&mut self, id: ContainerId, doomed: bool) {
        let Some(attempt) = self.apps.get_mut(&id.app()).and_then(|app| app.attempt_mut()) else {
            return;
        };
        if doomed {
            attempt.preempting.insert(id);
        } else {
            attempt.preempting.remove(&id);
        }
    }

    /// Gives every unstarted container its full time again.
    pub(super) fn restart_grant_clocks(&mut self, now: Time) {
        let start_by = now + self.settings.grant_expiry;
        for (_, id) in std::mem::take(&mut self.unstarted) {
            if let Some(container) = self.containers.get_mut(id) {
                container.stage = Stage::HandedOver { start_by };
            }
            self.unstarted.insert((start_by, id));
        }
    }

    pub(super) fn expire_grants(&mut self, now: Time) {
        while let Some(&(_, id)) = self.unstarted.first().filter(|(start_by, _)| *start_by <= now) {
            let cause = format!(
                "Granted, but not started within {:?} (`manager.grant-expiry`).",
                self.settings.grant_expiry
            );
            self.end_container(id, ExitStatus::ABORTED, cause, now);
        }
    }

    pub fn container_reports(
        &self,
        app: AppId,
        after: Option<ContainerId>,
        limit: usize,
    ) -> Vec<ContainerReport> {
        let later = self.containers.after(app, after);
        later.filter_map(|held| self.container_report(held.grant.id)).take(limit).collect()
    }

    pub fn container_report(&self, id: ContainerId) -> Option<ContainerReport> {
        let Container { node, node_http, size, priority, .. } = self.describe(id)?;
        let LiveContainer { stage, created, .. } = self.containers[id];
        Some(ContainerReport {
            id,
            node,
            log_url: format!("{}/api/v1/containers/{id}/logs", creel_model::web_url(&node_http)),
            node_http,
            size,
            priority,
            state: if stage == Stage::Granted {
                ContainerState::New
            } else {
                ContainerState::Running
            },
            exit: ExitStatus::UNKNOWN,
            diagnostics: String::new(),
            created,
            finished: None,
        })
    }
}
