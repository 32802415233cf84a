//! Signals for live containers, and changes of their size.

use std::collections::BTreeMap;
use std::mem::{replace, take};

use creel_model::{
    AttemptId, ContainerId, ContainerState, ContainerStatus, ErrorKind, HeartbeatReply, NodeId,
    RecoveredContainer, Resource, SignalCommand, Time, UpdateError, UpdateKind, UpdateRequest,
    UpdatedContainer, YarnError,
};

use super::{Actor, Manager};

// YARN's own words, which masters compare.
const UNKNOWN_CONTAINER: &str = "INVALID_CONTAINER_ID";
const WRONG_VERSION: &str = "INCORRECT_CONTAINER_VERSION_ERROR";
const OUT_OF_RANGE: &str = "RESOURCE_OUTSIDE_ALLOWED_RANGE";
const ALL_GUARANTEED: &str =
    "Creel has no opportunistic containers, so it cannot change their type";
const BORROWED_ARE_FIXED: &str =
    "a container that is borrowed from another subcluster cannot change";
const NAMED_ARE_FIXED: &str =
    "only memory and vcores can change; repeat the other amounts as they are";

/// What containers' nodes have yet to be told. Each waits until its node reports the container.
pub(super) type Adjustments = BTreeMap<ContainerId, Adjustment>;

#[derive(Default)]
pub(super) struct Adjustment {
    is_resized: bool,
    /// Each at most once.
    signals: Vec<SignalCommand>,
}

impl Manager {
    pub fn signal(
        &mut self,
        id: ContainerId,
        command: SignalCommand,
        actor: &Actor,
    ) -> Result<(), YarnError> {
        self.changeable_app(id.app())?;
        if !self.containers.contains(id) {
            return Err(ErrorKind::ContainerNotFound.because(format!("{id} is not running")));
        }
        tracing::info!(container = %id, ?command, by = ?actor.name(), "signalled");
        self.queue_signal(id, command);
        Ok(())
    }

    pub(super) fn queue_signal(&mut self, id: ContainerId, command: SignalCommand) {
        if !self.containers.contains(id) || self.signal_borrowed(id, command) {
            return;
        }
        let signals = &mut self.adjustments.entry(id).or_default().signals;
        if !signals.contains(&command) {
            signals.push(command);
        }
    }

    /// Answers the requests that can be. An increase with no room waits for the master's next call.
    pub(super) fn update_containers(
        &mut self,
        id: AttemptId,
        now: Time,
    ) -> (Vec<UpdatedContainer>, Vec<UpdateError>) {
        let requests = self.live_attempt(id).map(|attempt| take(&mut attempt.updates));
        let (mut done, mut errors, mut waiting) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (container, request) in requests.unwrap_or_default() {
            let own = self.containers.get(container).filter(|_| container.app() == id.app);
            let current_version = own.map(|container| container.version);
            match self.try_update(&request, current_version, now) {
                Ok(None) => drop(waiting.insert(container, request)),
                Ok(Some(updated)) => done.push(updated),
                Err(reason) => {
                    let reason = reason.into();
                    errors.push(UpdateError { request, reason, current_version });
                }
            }
        }
        if let Some(attempt) = self.live_attempt(id) {
            attempt.updates = waiting;
        }
        (done, errors)
    }

    fn try_update(
        &mut self,
        &UpdateRequest { container: id, version, kind, ref size }: &UpdateRequest,
        current_version: Option<u32>,
        now: Time,
    ) -> Result<Option<UpdatedContainer>, &'static str> {
        if current_version.ok_or(UNKNOWN_CONTAINER)? != version {
            return Err(WRONG_VERSION);
        }
        if self.is_borrowed(id) {
            return Err(BORROWED_ARE_FIXED);
        }
        let held = &self.containers[id].grant.size;
        if size.as_ref().is_some_and(|size| size.named != held.named) {
            return Err(NAMED_ARE_FIXED);
        }
        let size = match kind {
            UpdateKind::Increase => size.as_ref().filter(|size| held.fits_in(size)),
            UpdateKind::Decrease => size.as_ref().filter(|size| size.fits_in(held)),
            UpdateKind::Promote | UpdateKind::Demote => return Err(ALL_GUARANTEED),
        };
        let resized = self.scheduler.resize(id, size.ok_or(OUT_OF_RANGE)?, now);
        let Some(size) = resized.map_err(|_| OUT_OF_RANGE)? else { return Ok(None) };
        self.book_size(id, size, now);
        let signed = self.sign(id, now + self.settings.grant_expiry);
        Ok(signed.map(|container| UpdatedContainer { kind, container }))
    }

    fn book_size(&mut self, id: ContainerId, size: Resource, now: Time) {
        let Some(container) = self.containers.get_mut(id) else { return };
        container.version += 1;
        let (old, node) = (replace(&mut container.grant.size, size.clone()), &container.grant.node);
        if let (Some(app), Some(node)) = (self.apps.get_mut(&id.app()), self.nodes.get_mut(node)) {
            app.charge(now);
            for used in [&mut app.used, &mut node.used] {
                *used -= &old;
                *used += &size;
            }
        }
        self.publisher.usage_changed(id.app(), node);
        self.adjustments.entry(id).or_default().is_resized = true;
    }

    /// A node that registers again may have missed the reply that resized a container.
    pub(super) fn note_versions(&mut self, held: &[RecoveredContainer]) {
        for RecoveredContainer { status, version, .. } in held {
            if self.containers.get(status.id).is_some_and(|known| known.version > *version) {
                self.adjustments.entry(status.id).or_default().is_resized = true;
            }
        }
    }

    pub(super) fn pass_on_adjustments(
        &mut self,
        node: &NodeId,
        held: &[ContainerStatus],
        reply: &mut HeartbeatReply,
        now: Time,
    ) {
        for &ContainerStatus { id, state, .. } in held {
            if self.adjustments.contains_key(&id)
                && state == ContainerState::Running
                && self.runs_on(id, node)
                && let Some(Adjustment { is_resized, signals }) = self.adjustments.remove(&id)
            {
                reply.containers_to_signal.extend(signals.into_iter().map(|command| (id, command)));
                let resized = is_resized.then(|| self.sign(id, now + self.settings.grant_expiry));
                reply.containers_to_update.extend(resized.flatten());
            }
        }
    }
}
