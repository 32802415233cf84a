//! Counts of apps and containers, kept as they change, so that nobody has to walk them.

use std::collections::BTreeMap;
use std::time::Duration;

use creel_daemon::{Count, Roll};
use creel_model::{AppId, AppState, ContainerId, Explanation, QueueReport, QueueTotals, Time};
use creel_queues::lineage;
use rustc_hash::FxHashMap;

use super::app::App;
use super::attempt::Stage;
use super::{LoanCensus, Manager};

/// The reason of a pending app that the scheduler has served.
pub(crate) const STARTING: &str = "starting";
/// An app with this tag is not slow, however long it runs.
const LONG_RUNNING_TAG: &str = "creel.long-running";

pub(crate) const STAGES: [&str; 10] = [
    "scheduling",
    "recording",
    "awaiting-lease",
    "launching",
    "recovering",
    "registering",
    "running",
    "finishing",
    "announcing",
    "leaving",
];

/// The counts at one time.
#[derive(Default)]
pub(crate) struct Census {
    /// By queue and reason.
    pub pending: BTreeMap<(String, String), Count>,
    /// Running apps that want more containers, likewise.
    pub waiting: BTreeMap<(String, String), Count>,
    /// By queue, and whether they are expected to end.
    pub running: BTreeMap<(String, bool), Count>,
    pub stages: BTreeMap<&'static str, Count>,
    /// Borrowed ones too.
    pub containers: usize,
    pub active_apps: usize,
    pub active_apps_limit: usize,
    pub lease_ends: Option<Time>,
    pub loans: LoanCensus,
}

/// How long a container was waited for.
pub(crate) struct Wait {
    pub for_master: bool,
    pub lasted: Duration,
}

#[derive(Default)]
pub(super) struct Counts {
    pending: Roll<AppId, (String, String)>,
    waiting: Roll<AppId, (String, String)>,
    running: Roll<AppId, (String, bool)>,
    stages: Roll<AppId, &'static str>,
    /// Each queue's own, without those below it.
    totals: FxHashMap<String, QueueTotals>,
    waits: Vec<Wait>,
}

impl Counts {
    /// Takes the `wait` that readers are being shown, so that counting asks the scheduler nothing.
    pub fn note_app(
        &mut self,
        id: AppId,
        app: Option<&App>,
        wait: Option<&Explanation>,
        now: Time,
    ) {
        let in_state = |state| app.filter(|app| !app.record.moved && app.state() == state);
        let (pending, running) = (in_state(AppState::Accepted), in_state(AppState::Running));
        let (queue, reason) = (|app: &App| app.record.queue.clone(), wait.map(|it| &*it.reason));

        let place = |app| ((queue(app), reason.unwrap_or(STARTING).into()), pending_since(app));
        self.pending.put(id, pending.map(place));
        let place = |(app, reason): (_, &str)| ((queue(app), reason.into()), now);
        self.waiting.put(id, running.zip(reason).map(place));
        let place = |app| ((queue(app), is_expected_to_end(app)), running_since(app));
        self.running.put(id, running.map(place));
        self.stages.put(id, app.and_then(stage).map(|stage| (stage, now)));
    }

    pub fn totals_of(&mut self, queue: &str) -> &mut QueueTotals {
        if !self.totals.contains_key(queue) {
            self.totals.insert(queue.into(), QueueTotals::default());
        }
        self.totals.get_mut(queue).expect("it was added above")
    }

    /// Each queue's, with those below it. A queue that is gone leaves its own to its parent.
    pub fn roll_up(&mut self, queues: &[QueueReport]) -> BTreeMap<String, QueueTotals> {
        let mut sums: BTreeMap<_, _> =
            queues.iter().map(|queue| (queue.path.clone(), QueueTotals::default())).collect();
        let gone: Vec<_> = self.totals.extract_if(|path, _| !sums.contains_key(path)).collect();
        for (path, totals) in gone {
            if let Some(heir) = lineage(&path).find(|above| sums.contains_key(*above)) {
                *self.totals_of(heir) += totals;
            }
        }
        for (path, totals) in &self.totals {
            for above in lineage(path) {
                if let Some(sum) = sums.get_mut(above) {
                    *sum += *totals;
                }
            }
        }
        sums
    }
}

/// Attempts that fail before their master registers do not restart the clock.
fn pending_since(app: &App) -> Time {
    let unregistered = app.record.attempts.iter().rev().take_while(|it| it.host.is_none());
    unregistered.last().map_or(app.record.delivery.submitted, |attempt| attempt.started)
}

fn running_since(app: &App) -> Time {
    let mut grants = app.record.attempts.iter().filter_map(|it| Some(it.master.as_ref()?.granted));
    grants.next().unwrap_or(app.record.delivery.submitted)
}

/// Forgetting old failures is how YARN's services and streaming jobs mark themselves.
fn is_expected_to_end(app: &App) -> bool {
    let submission = app.submission();
    submission.failure_validity.is_none() && !submission.tags.contains(LONG_RUNNING_TAG)
}

/// One of [`STAGES`], until the app is over.
fn stage(app: &App) -> Option<&'static str> {
    if app.record.moved {
        return Some("leaving");
    }
    let Some(attempt) = app.attempt() else {
        return app.record.unannounced.then_some("announcing");
    };
    Some(match attempt.stage {
        Stage::Scheduling => "scheduling",
        Stage::Recording => "recording",
        Stage::Cleared => "awaiting-lease",
        Stage::Launching => "launching",
        Stage::Recovering => "recovering",
        Stage::Launched => "registering",
        Stage::Running => "running",
        Stage::Finishing => "finishing",
    })
}

impl Manager {
    pub(super) fn census(&self, now: Time) -> Census {
        Census {
            pending: self.counts.pending.counts(),
            waiting: self.counts.waiting.counts(),
            running: self.counts.running.counts(),
            stages: self.counts.stages.counts(),
            containers: self.containers.len(),
            active_apps: self.active.len(),
            active_apps_limit: self.active_apps_limit(),
            lease_ends: self.lease_left(now).map(|left| now + left),
            loans: self.loan_census(),
        }
    }

    pub(super) fn count_grant(&mut self, id: ContainerId, for_master: bool, now: Time) {
        let resident = self.apps.get(&id.app()).filter(|app| app.is_resident());
        let Some(record) = resident.map(|app| &app.record) else { return };
        let asked = if for_master {
            self.counts.totals_of(&record.queue).apps_launched += 1;
            record.attempts.last().map(|attempt| attempt.started)
        } else {
            self.containers.get(id).and_then(|container| container.asked)
        };
        self.counts.waits.extend(asked.map(|asked| Wait { for_master, lasted: now - asked }));
    }

    /// Those of the containers granted since the last call.
    pub fn take_waits(&mut self) -> impl Iterator<Item = Wait> {
        self.counts.waits.drain(..)
    }
}
