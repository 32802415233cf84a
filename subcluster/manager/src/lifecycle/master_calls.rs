//! Register, allocate and finish.

use creel_model::{
    Allocate, Allocation, AppState, AttemptId, Container, ErrorKind, ExitStatus, FinalStatus,
    MasterExit, MasterRegistration, MasterWelcome, NodeId, NodeToken, Time, YarnError,
};

use super::Manager;
use super::attempt::{Attempt, Stage, Step};
use crate::record::{LONGEST_HOST, LONGEST_URL, Outcome};

impl Manager {
    pub fn register_master(
        &mut self,
        id: AttemptId,
        registration: MasterRegistration,
        now: Time,
    ) -> Result<MasterWelcome, YarnError> {
        check_length("host", &registration.host, LONGEST_HOST)?;
        check_length("tracking URL", &registration.tracking_url, LONGEST_URL)?;
        let attempt = self.calling_attempt(id)?;
        if !attempt.take(Step::Registered, now) {
            return Err(ErrorKind::InvalidMasterRequest
                .because(format!("{id} is {}, and cannot register", attempt.stage.reported())));
        }
        let app = self.apps.get_mut(&id.app).expect("a live attempt has an app");
        // As in Hadoop, only such a master may be a new process. Any other's repeat may be a copy
        // that was delayed, and must not undo the calls that have overtaken it.
        let may_be_new = app.submission().unmanaged && app.submission().keep_containers;
        if let Some(attempt) = app.attempt_mut().filter(|it| may_be_new || it.edition.is_none()) {
            attempt.acknowledge_last_reply();
            attempt.introduced = Default::default();
            attempt.edition = None;
        }
        let record = app.last_attempt();
        record.host = Some(registration.host);
        record.port = registration.rpc_port.try_into().ok();
        self.set_tracking_url(id, registration.tracking_url);
        self.publisher.app_changed_state(id.app);
        self.begin_split(id);
        Ok(self.welcome(id))
    }

    fn welcome(&mut self, id: AttemptId) -> MasterWelcome {
        let inherited = self.containers.ids_of(id.app).filter(|held| held.attempt != id);
        let inherited_containers: Vec<_> =
            inherited.filter_map(|held| self.describe(held)).collect();
        let node_tokens = self.introduce(id, &inherited_containers);
        let app = &self.apps[&id.app];
        MasterWelcome {
            maximum_allocation: self.scheduler.maximum_allocation(Some(id.app)),
            queue: app.record.queue.clone(),
            counts_vcores: self.scheduler.counts_vcores(),
            resource_names: self.scheduler.resource_names(),
            view_acl: app.submission().master_launch.view_acl.clone(),
            modify_acl: app.submission().master_launch.modify_acl.clone(),
            inherited_containers,
            node_tokens,
            client_key: None,
        }
    }

    /// Whether a call follows on from this manager's last reply.
    pub fn is_in_turn(&mut self, id: AttemptId, response_id: i32) -> bool {
        self.registered_attempt(id).is_ok_and(|it| it.last_reply.response_id == response_id)
    }

    pub fn allocate(
        &mut self,
        id: AttemptId,
        call: Allocate,
        now: Time,
    ) -> Result<Allocation, YarnError> {
        let attempt = self.registered_attempt(id)?;
        let last_id = attempt.last_reply.response_id;
        if attempt.stage == Stage::Running {
            attempt.last_heard = now;
        }
        if next_response_id(call.response_id) == last_id {
            return Ok(attempt.last_reply.clone());
        }
        if call.response_id != last_id {
            // A delayed registration may have reached this manager before its master knew of it.
            let kind = match attempt.edition {
                None => ErrorKind::MasterNotRegistered,
                Some(_) => ErrorKind::InvalidMasterRequest,
            };
            return Err(kind.because(format!(
                "{id} sent response id {}, but the last reply had {last_id}",
                call.response_id
            )));
        }
        if attempt.stage == Stage::Running {
            self.apply(id, call, now)?;
        }
        self.reply(id, next_response_id(last_id), now)
    }

    /// Changes nothing if any part is refused.
    fn apply(&mut self, id: AttemptId, call: Allocate, now: Time) -> Result<(), YarnError> {
        if let Some(foreign) = call.releases.iter().find(|released| released.app() != id.app) {
            return Err(ErrorKind::InvalidMasterRequest.because(format!(
                "{id} cannot release {foreign}, which is another application's"
            )));
        }
        check_length(
            "tracking URL",
            call.tracking_url.as_deref().unwrap_or_default(),
            LONGEST_URL,
        )?;
        self.scheduler.update_asks(
            id,
            &call.asks,
            &call.blacklist_additions,
            &call.blacklist_removals,
            now,
        )?;

        self.split_asks(id, &call, now);
        if !call.asks.is_empty() {
            self.remember_asks(id.app, &call.asks, now);
            self.check_app_size(id, now)?;
        }

        let attempt = self.calling_attempt(id)?;
        attempt.updates.extend(call.updates.into_iter().map(|update| (update.container, update)));
        let progress = if call.progress.is_nan() { 0.0 } else { call.progress.clamp(0.0, 1.0) };
        if std::mem::replace(&mut attempt.progress, progress) != progress || !call.asks.is_empty() {
            self.publisher.app_changed(id.app);
        }
        self.set_tracking_url(id, call.tracking_url.unwrap_or_default());
        for released in call.releases {
            self.end_container(
                released,
                ExitStatus::ABORTED,
                "Released by its ApplicationMaster.".into(),
                now,
            );
        }
        // Granting now saves the master a whole polling interval.
        if !call.asks.is_empty() {
            self.schedule(now);
        }
        Ok(())
    }

    /// A huge batch job fails at its first ask. A long streaming job never holds many at once.
    fn check_app_size(&mut self, id: AttemptId, now: Time) -> Result<(), YarnError> {
        let (asked, app) = (self.wanted_by(id), &self.apps[&id.app]);
        let held = self.containers.count_of(id.app) as u64;
        let limit = self.limits.containers_per_app(&app.record.queue);
        let Some(cause) = limit.filter(|(limit, _)| held + asked > *limit).map(|(limit, setting)| {
            format!(
                "It holds {held} containers and asks for {asked} more, and `{}` is {limit}. Split the job, or use larger tasks.",
                setting()
            )
        }) else {
            return Ok(());
        };
        self.end_app(
            id.app,
            Outcome::new(AppState::Failed, FinalStatus::Failed, cause.clone(), now),
        );
        Err(ErrorKind::InvalidResourceRequest.because(cause))
    }

    fn reply(
        &mut self,
        id: AttemptId,
        response_id: i32,
        now: Time,
    ) -> Result<Allocation, YarnError> {
        let attempt = self.calling_attempt(id)?;
        attempt.acknowledge_last_reply();
        let news = std::mem::take(&mut attempt.news);
        let preempting = attempt.preempting.iter().copied().collect();
        let granted: Vec<_> =
            news.granted.iter().filter_map(|id| self.hand_over(*id, now)).collect();
        let (updated, update_errors) = self.update_containers(id, now);
        let (master_token, mut node_tokens) = self.refresh_tokens(id, now);
        node_tokens.extend(self.introduce(id, &granted));
        let (headroom, cluster_nodes) = self.cluster_seen_by(id.app);
        let reply = Allocation {
            response_id,
            master_token,
            node_tokens,
            granted,
            completed: news.completed,
            updated,
            update_errors,
            headroom,
            cluster_nodes,
            updated_nodes: news.nodes,
            app_priority: self.apps[&id.app].record.priority,
            preempting,
        };
        self.calling_attempt(id)?.last_reply = reply.clone();
        Ok(reply)
    }

    pub fn finish_master(
        &mut self,
        id: AttemptId,
        exit: MasterExit,
        now: Time,
    ) -> Result<(), YarnError> {
        let repeated = self.apps.get(&id.app).is_some_and(|app| {
            app.state() == AppState::Finished
                && !app.record.moved
                && app.last_attempt_id() == Some(id)
        });
        if repeated {
            return Ok(());
        }
        check_length("tracking URL", &exit.tracking_url, LONGEST_URL)?;
        self.registered_attempt(id)?.take(Step::Unregistered, now);
        if let Some(app) = self.apps.get_mut(&id.app) {
            // Its own pages go with it, so only a URL that it names now is of any use.
            app.last_attempt().tracking_url = Some(exit.tracking_url).filter(|url| !url.is_empty());
        }
        self.decide(
            id.app,
            Outcome::new(AppState::Finished, exit.final_status, exit.diagnostics, now),
        );
        if self.apps[&id.app].submission().unmanaged {
            self.close_app(id.app, now);
        } else {
            self.scheduler.end_attempt(id, now);
            self.end_split(id.app);
        }
        Ok(())
    }

    /// Tokens for those of the containers' nodes that the master has none for.
    fn introduce(&mut self, id: AttemptId, containers: &[Container]) -> Vec<NodeToken> {
        let (borrowed, own): (Vec<_>, _) =
            containers.iter().partition(|it| self.is_borrowed(it.id));
        let lent = self.borrowed_node_tokens(id.app, &borrowed);
        let Some(attempt) = self.apps.get_mut(&id.app).and_then(|app| app.attempt_mut()) else {
            return Vec::new();
        };
        let mut is_new =
            |node: &&NodeId| attempt.introduced.insert(self.footprints.number_of(node));
        let strangers: Vec<_> =
            own.iter().map(|it| &it.node).filter(&mut is_new).cloned().collect();
        strangers.into_iter().map(|node| self.node_token(id, node)).chain(lent).collect()
    }

    fn set_tracking_url(&mut self, id: AttemptId, url: String) {
        if let Some(app) = self.apps.get_mut(&id.app).filter(|_| !url.is_empty()) {
            app.last_attempt().tracking_url = Some(url);
        }
    }

    fn calling_attempt(&mut self, id: AttemptId) -> Result<&mut Attempt, YarnError> {
        // Told that its attempt is unknown, a master may delete files that its successor needs.
        let may_live_elsewhere = self.settings.subcluster.is_some()
            && self.apps.get(&id.app).is_none_or(|app| {
                let is_from_a_successor = app.last_attempt_id() < Some(id);
                let is_from_an_earlier_home = id.number <= app.record.delivery.past.attempts;
                !app.is_resident()
                    || app.record.unannounced
                    || is_from_a_successor
                    || is_from_an_earlier_home
            });
        let is_guest = self.apps.get(&id.app).is_some_and(|app| app.record.guest_of.is_some());
        match self.live_attempt(id).filter(|_| !is_guest) {
            Some(attempt) if attempt.stage == Stage::Recovering => Err(ErrorKind::Unavailable
                .because(format!(
                    "the manager has restarted, and the node of {id} has yet to report"
                ))),
            Some(attempt) => Ok(attempt),
            None if may_live_elsewhere => {
                Err(ErrorKind::Unavailable.because(format!("{id} is no longer in this subcluster")))
            }
            None => {
                Err(ErrorKind::AttemptNotFound.because(format!("{id} has ended, or never existed")))
            }
        }
    }

    fn registered_attempt(&mut self, id: AttemptId) -> Result<&mut Attempt, YarnError> {
        let attempt = self.calling_attempt(id)?;
        match attempt.stage {
            Stage::Running | Stage::Finishing => Ok(attempt),
            _ => Err(ErrorKind::MasterNotRegistered.because(format!("{id} must register first"))),
        }
    }
}

impl Attempt {
    fn acknowledge_last_reply(&mut self) {
        for status in std::mem::take(&mut self.last_reply).completed {
            self.unacknowledged.remove(&status.id);
        }
    }
}

/// Ids wrap to zero, as they do in Hadoop's clients.
pub(super) fn next_response_id(id: i32) -> i32 {
    id.wrapping_add(1) & i32::MAX
}

pub(super) fn check_length(what: &str, text: &str, limit: usize) -> Result<(), YarnError> {
    match text.len() {
        length if length > limit => Err(ErrorKind::Refused
            .because(format!("the {what} takes {length} bytes, and the limit is {limit}"))),
        _ => Ok(()),
    }
}
