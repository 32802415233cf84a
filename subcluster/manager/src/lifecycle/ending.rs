//! How attempts and applications end.

use creel_model::{
    AppId, AppState, AttemptId, AttemptState, ContainerId, ContainerStatus, FinalStatus,
    LaunchContext, Time, abridge,
};

use super::Manager;
use super::app::{App, Phase};
use super::attempt::Stage;
use super::container::Stage as ContainerStage;
use crate::record::{
    AttemptEnd, LONGEST_ATTEMPT_DIAGNOSTICS, LONGEST_DIAGNOSTICS, MOST_ATTEMPTS, Outcome,
};

impl Outcome {
    pub(super) fn new(state: AppState, final_status: FinalStatus, cause: String, at: Time) -> Self {
        Self { state, final_status, diagnostics: abridge(cause, LONGEST_DIAGNOSTICS), at }
    }
}

impl Manager {
    /// A master that exits without giving a verdict has failed, whatever its exit code.
    pub(super) fn master_exited(&mut self, status: &ContainerStatus, now: Time) {
        if self.await_files(status, now) {
            return;
        }
        let ContainerStatus { id, exit, diagnostics, .. } = status;
        let cause =
            format!("Its ApplicationMaster ({id}) exited with status {exit}. {diagnostics}");
        self.fail_attempt(id.attempt, cause.trim_end().into(), !exit.is_blameless(), now);
    }

    /// Ends an attempt, and starts the next if the app has one left. An app whose master has
    /// given its verdict ends with that verdict.
    pub(super) fn fail_attempt(&mut self, id: AttemptId, cause: String, counts: bool, now: Time) {
        match self.live_attempt(id).map(|attempt| attempt.stage) {
            None => return,
            Some(Stage::Finishing) => return self.close_app(id.app, now),
            Some(_) => tracing::warn!(attempt = %id, ?cause, "attempt failed"),
        }
        let allowed = self.allowed_attempts(&self.apps[&id.app]);
        let app = self.apps.get_mut(&id.app).expect("a live attempt has an app");
        let validity = app.submission().failure_validity;
        let failures = &mut app.record.failures;
        failures.retain(|failed| validity.is_none_or(|validity| now - *failed < validity));
        failures.extend(counts.then_some(now));

        if failures.len() >= allowed as usize {
            let verdict = format!(
                "Attempt {} failed, and no more are allowed ({allowed}). {cause}",
                id.number
            );
            self.end_app(id.app, Outcome::new(AppState::Failed, FinalStatus::Failed, verdict, now));
        } else {
            self.end_attempt(id.app, AttemptState::Failed, cause, now);
            self.start_attempt(id.app, now);
        }
    }

    fn allowed_attempts(&self, app: &App) -> u32 {
        let default = self.settings.default_attempts;
        let asked =
            app.submission().max_attempts.filter(|asked| *asked > 0).unwrap_or(default.get());
        let most = self.settings.max_attempts.unwrap_or(default).get().min(MOST_ATTEMPTS);
        if app.submission().unmanaged { 1 } else { asked.min(most) }
    }

    pub(super) fn end_attempt(&mut self, id: AppId, state: AttemptState, cause: String, now: Time) {
        let Some(app) = self.apps.get_mut(&id) else { return };
        let diagnostics = abridge(cause, LONGEST_ATTEMPT_DIAGNOSTICS);
        app.last_attempt().end = Some(AttemptEnd { state, diagnostics, at: now });
        let Phase::Live(attempt) = std::mem::replace(&mut app.phase, Phase::Ended) else { return };

        let may_keep =
            app.submission().keep_containers && app.record.outcome.is_none() && !app.record.moved;
        let kept = |id: ContainerId| {
            may_keep && !app.is_master(id) && self.containers[id].stage == ContainerStage::Running
        };
        let doomed: Vec<_> = self.containers.ids_of(id).filter(|id| !kept(*id)).collect();
        for container in doomed {
            self.untrack(container, now);
        }
        self.scheduler.end_attempt(attempt.id, now);
        self.end_split(id);
    }

    pub(super) fn kill_app(&mut self, id: AppId, cause: String, now: Time) {
        self.end_app(id, Outcome::new(AppState::Killed, FinalStatus::Killed, cause, now));
    }

    pub(super) fn end_app(&mut self, id: AppId, outcome: Outcome) {
        let now = outcome.at;
        self.decide(id, outcome);
        self.close_app(id, now);
    }

    /// Fixes an app's outcome. The first one stands.
    pub(super) fn decide(&mut self, id: AppId, outcome: Outcome) {
        let Some(app) =
            self.apps.get_mut(&id).filter(|app| app.record.outcome.is_none() && !app.record.moved)
        else {
            return;
        };
        tracing::info!(app = %id, state = %outcome.state, final_status = %outcome.final_status, "ended");
        let totals = self.counts.totals_of(&app.record.queue);
        match outcome.state {
            AppState::Failed => totals.apps_failed += 1,
            AppState::Killed => totals.apps_killed += 1,
            _ => totals.apps_completed += 1,
        }
        app.charge(outcome.at);
        app.record.outcome = Some(outcome);
        app.record.unannounced = self.settings.subcluster.is_some();
        app.record.staging_folder = creel_staging::staging_folder(app.submission());
        let launch = &mut app.record.delivery.submission.master_launch;
        let (view_acl, modify_acl) = (launch.view_acl.take(), launch.modify_acl.take());
        *launch = LaunchContext { view_acl, modify_acl, ..LaunchContext::default() };
        self.save(id);
    }

    /// Frees all that an app with an outcome still holds.
    pub(super) fn close_app(&mut self, id: AppId, now: Time) {
        let Some(outcome) = self.apps.get(&id).and_then(|app| app.record.outcome.clone()) else {
            return;
        };
        if !self.active.remove(&id) {
            return;
        }
        let state = match outcome.state {
            AppState::Failed => AttemptState::Failed,
            AppState::Killed => AttemptState::Killed,
            _ => AttemptState::Finished,
        };
        self.end_attempt(id, state, outcome.diagnostics, now);
        self.scheduler.remove_app(id, now);
        self.clean_up_after(id);
        self.save(id);
        self.retire(id);
    }

    /// Adds to the ended apps, and forgets the oldest past the limit.
    pub(super) fn retire(&mut self, id: AppId) {
        self.ended.push_back(id);
        while self.ended.len() > self.limits.ended_apps.get()
            && let Some(oldest) =
                self.ended.pop_front_if(|oldest| !self.apps[oldest].record.unannounced)
        {
            self.leave_staging_folder(oldest);
            self.apps.remove(&oldest);
            self.spans.forget(oldest);
            self.save(oldest);
        }
    }

    pub(super) fn expire_lifetimes(&mut self, now: Time) {
        let records = self.active.iter().map(|id| (*id, &self.apps[id].record));
        let outlived =
            records.filter(|(_, record)| record.expires.is_some_and(|expires| expires <= now));
        let outlived: Vec<_> =
            outlived.map(|(id, record)| (id, now - record.delivery.submitted)).collect();
        for (id, age) in outlived {
            let cause = format!("Killed after {}s, at the end of its lifetime.", age.as_secs());
            self.kill_app(id, cause, now);
        }
    }

    pub(super) fn expire_masters(&mut self, now: Time) {
        let expiry = self.settings.master_expiry;
        let apps = self.active.iter().map(|id| &self.apps[id]).filter(|app| app.is_resident());
        let attempts = apps.filter_map(|app| app.attempt());
        let silent = attempts
            .filter(|attempt| attempt.stage.has_master() && now - attempt.last_heard >= expiry);
        for id in silent.map(|attempt| attempt.id).collect::<Vec<_>>() {
            let cause = format!(
                "Its ApplicationMaster was silent for {expiry:?} (`manager.master-expiry`)."
            );
            self.fail_attempt(id, cause, true, now);
        }
    }
}
