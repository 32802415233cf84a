//! A manager's duties to its federation. It holds a lease, and it tells the federation of each
//! attempt before launching it and of each outcome before showing it.

use std::collections::BTreeSet;
use std::time::Duration;

use creel_api::federation::{Announcement, Holdings, Lease, Renewal, Verdict};
use creel_model::{AppId, AppReport, Explanation, Time};

use super::Manager;
use super::app::App;
use super::attempt::{Stage, Step};
use crate::record::Outcome;

/// A manager's clock may run slower than a router's by one part in this.
const DRIFT: u32 = 100;

/// How much of a lease that another machine has timed is sure to hold on this one.
pub(super) fn less_drift(lease: Duration) -> Duration {
    lease - lease / DRIFT
}

#[derive(Default)]
pub(super) struct Tenure {
    /// The epoch in which the federation last confirmed which apps are this subcluster's.
    pub confirmed_epoch: Option<u64>,
    until: Time,
    /// The length of the last lease.
    pub duration: Option<Duration>,
    /// An operator's override of the breaker.
    pub active_apps: Option<usize>,
    /// Apps whose launch waits for a lease.
    waiting: BTreeSet<AppId>,
}

impl Manager {
    /// A manager on its own needs none.
    pub(super) fn holds_lease(&self, now: Time) -> bool {
        self.settings.subcluster.is_none() || now < self.tenure.until
    }

    pub(super) fn lease_left(&self, now: Time) -> Option<Duration> {
        (now < self.tenure.until).then(|| self.tenure.until - now)
    }

    pub fn renewal(&self, now: Time) -> Renewal {
        let (subcluster, leader_since) = (self.subcluster(), self.incarnation.started);
        let (remaining, stock_nodes) = (self.tenure.until - now, self.settings.stock_nodes);
        Renewal {
            subcluster,
            leader_since,
            remaining,
            stock_nodes,
            version: creel_model::VERSION.into(),
        }
    }

    /// `None` if the apps are confirmed in `epoch` already. An app that has an outcome counts for
    /// as long as it has containers, which the lease would thaw.
    pub fn holdings_to_confirm(&self, epoch: u64) -> Option<Holdings> {
        (self.tenure.confirmed_epoch != Some(epoch)).then(|| {
            let active =
                || self.active.iter().map(|id| &*self.apps[id]).filter(|it| it.is_resident());
            let finished = |app: &App| Some((app.id(), app.record.outcome.as_ref()?.at));
            Holdings {
                subcluster: self.subcluster(),
                apps: active().map(|app| (app.id(), app.generation())).collect(),
                finished: active().filter_map(finished).collect(),
            }
        })
    }

    /// `moved` are evicted before the lease can thaw anything.
    pub fn lease_granted(&mut self, lease: &Lease, asked: Time, moved: &[(AppId, u32)], now: Time) {
        self.tenure.duration = Some(lease.duration);
        for (app, generation) in moved {
            self.evict(*app, *generation, now);
        }
        let had_lapsed = !self.holds_lease(now);
        self.tenure.confirmed_epoch = Some(lease.epoch);
        self.tenure.until = self.tenure.until.max(asked + less_drift(lease.duration));
        if std::mem::replace(&mut self.tenure.active_apps, lease.active_apps) != lease.active_apps {
            self.publisher.cluster_changed_state();
        }
        if had_lapsed && self.holds_lease(now) {
            tracing::info!(epoch = lease.epoch, moved = moved.len(), "holding the lease");
            self.resume_after_lapse(now);
        }
    }

    fn resume_after_lapse(&mut self, now: Time) {
        for id in &self.active {
            if let Some(attempt) = self.apps.get_mut(id).and_then(|app| app.attempt_mut()) {
                attempt.last_heard = now;
            }
        }
        self.restart_grant_clocks(now);
        for id in std::mem::take(&mut self.tenure.waiting) {
            self.proceed(id, now);
        }
        self.publisher.cluster_changed_state();
    }

    /// Takes the next step that waited on the store, the federation or the lease.
    pub(super) fn proceed(&mut self, id: AppId, now: Time) {
        let (federated, leased) = (self.settings.subcluster.is_some(), self.holds_lease(now));
        let Some(app) = self.apps.get_mut(&id) else { return };
        if app.unsaved_changes > 0 || app.announcing || app.record.moved {
            return;
        }
        if app.record.unannounced && federated {
            return self.announce(id);
        }
        // Its subcluster has left the federation since.
        app.record.unannounced = false;
        let Some(attempt) = app.attempt_mut() else { return self.leave_staging_folder(id) };
        if !federated {
            attempt.take(Step::Recorded, now);
        }
        let (attempt, stage) = (attempt.id, attempt.stage);
        match stage {
            Stage::Recording => self.announce(id),
            Stage::Cleared if leased => self.launch_master(attempt, now),
            Stage::Cleared => _ = self.tenure.waiting.insert(id),
            _ => {}
        }
    }

    fn announce(&mut self, id: AppId) {
        let Some(app) = self.apps.get_mut(&id) else { return };
        app.announcing = true;
        let app = &self.apps[&id];
        self.announcements.push(Announcement {
            subcluster: self.subcluster(),
            generation: app.generation(),
            report: self.report_for_routers(app, app.record.outcome.as_ref()),
            failures: app.record.failures.clone(),
        });
    }

    /// They store it, so it leaves out what passes quickly: the app's wait and its reservations.
    pub(super) fn report_for_routers(&self, app: &App, outcome: Option<&Outcome>) -> AppReport {
        app.report(outcome, None, self.containers.count_of(app.id()), Default::default())
    }

    pub fn announced(
        &mut self,
        Announcement { generation, report, .. }: &Announcement,
        verdict: Verdict,
        now: Time,
    ) {
        let id = report.id;
        let Some(app) = self.apps.get_mut(&id).filter(|app| app.generation() == *generation) else {
            return;
        };
        app.announcing = false;
        match verdict {
            Verdict::Moved => _ = self.evict(id, *generation, now),
            Verdict::Killed => {
                self.kill_app(id, "Killed before its next attempt could start.".into(), now)
            }
            Verdict::Recorded { .. } if report.state.is_final() => {
                app.record.unannounced = false;
                self.publisher.app_changed_state(id);
                self.save_unseen(id);
            }
            Verdict::Recorded { fenced } => {
                let attempt =
                    app.attempt_mut().filter(|attempt| Some(attempt.id) == report.attempt);
                let cleared = attempt.is_some_and(|attempt| attempt.take(Step::Recorded, now));
                if cleared && std::mem::replace(&mut app.record.fenced, fenced) != fenced {
                    self.save(id);
                }
            }
        }
        self.proceed(id, now);
    }

    pub(super) fn wait_for_lease(&self, app: &App, now: Time) -> Option<Explanation> {
        let held_back = matches!(app.attempt()?.stage, Stage::Recording | Stage::Cleared);
        (held_back && !self.holds_lease(now)).then(|| Explanation {
            reason: "no-lease".into(),
            message: "Its manager holds no lease, so it launches nothing. Check that the manager can reach \
                      a router, and the routers their store."
                .into(),
            setting: Some("manager.routers".into()),
            suggested_value: None,
        })
    }

    pub(super) fn subcluster(&self) -> String {
        self.settings.subcluster.clone().unwrap_or_default()
    }
}
