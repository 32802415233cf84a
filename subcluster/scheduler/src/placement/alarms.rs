//! When apps that stepped out of line are looked at again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use creel_model::Time;
use rustc_hash::FxHashSet;

use super::barred::Barred;
use crate::Scheduler;
use crate::state::{AppIx, QueueIx};

/// Retries are spaced by this much for each app that they look at, which bounds their cost.
const RETRY_GAP_PER_APP: Duration = Duration::from_millis(1);
const MAX_RETRY_GAP: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Alarm {
    Wake(AppIx),
    Expire(QueueIx),
}

#[derive(Default)]
pub(crate) struct Alarms {
    by_time: BTreeSet<(Time, Alarm)>,
    times: BTreeMap<Alarm, Time>,
    /// Apps that wait for something that no index tracks, such as space on a certain host.
    sleepers: FxHashSet<AppIx>,
    pub(crate) barred: Barred,
    /// Since the last retry, something has happened that might help them.
    relieved: bool,
    last_retry: Option<Time>,
}

impl Alarms {
    pub(crate) fn reset(&mut self, alarm: Alarm, time: Option<Time>) {
        if let Some(old) = self.times.remove(&alarm) {
            self.by_time.remove(&(old, alarm));
        }
        if let Some(time) = time {
            self.times.insert(alarm, time);
            self.by_time.insert((time, alarm));
        }
    }

    /// Wakes `app` no later than `time`.
    pub(crate) fn wake_by(&mut self, app: AppIx, time: Time) {
        if self.times.get(&Alarm::Wake(app)).is_none_or(|set| time < *set) {
            self.reset(Alarm::Wake(app), Some(time));
        }
    }

    /// Wakes `app` soon after the next relief.
    pub(crate) fn sleep(&mut self, app: AppIx) {
        self.sleepers.insert(app);
    }

    pub(crate) fn note_relief(&mut self) {
        self.relieved = true;
    }

    pub(crate) fn forget(&mut self, app: AppIx) {
        self.sleepers.remove(&app);
        self.reset(Alarm::Wake(app), None);
    }
}

impl Scheduler {
    pub(crate) fn next_alarm(&self) -> Option<Time> {
        let first = self.alarms.by_time.first().map(|(time, _)| *time);
        [first, self.next_retry(), self.advisor.retry_at()].into_iter().flatten().min()
    }

    fn next_retry(&self) -> Option<Time> {
        let apps =
            self.alarms.sleepers.len() + self.alarms.barred.len() + self.gate.waiting_leaves();
        (apps > 0 && self.alarms.relieved).then(|| {
            let gap = (RETRY_GAP_PER_APP * apps as u32).min(MAX_RETRY_GAP);
            // A clock that was set back must not delay it.
            self.alarms.last_retry.filter(|last| *last <= self.now).map_or(self.now, |it| it + gap)
        })
    }

    pub(crate) fn ring_alarms(&mut self) {
        while let Some(&(time, alarm)) = self.alarms.by_time.first()
            && time <= self.now
        {
            self.alarms.reset(alarm, None);
            match alarm {
                Alarm::Wake(app) => self.wake_everywhere(app),
                Alarm::Expire(queue) => self.expire_queue(queue),
            }
        }
        let retry = self.next_retry();
        if retry.is_some_and(|time| time > self.now) {
            return;
        }
        self.alarms.relieved = false;
        if retry.is_some() {
            self.retry();
        }
    }

    fn retry(&mut self) {
        self.alarms.last_retry = Some(self.now);
        self.gate.review_all();
        // The terms are compared as they will be when the apps are served.
        self.settle_limits();
        self.settle_fair_shares();
        let mut barred = std::mem::take(&mut self.alarms.barred);
        let mut apps = barred.take_changed(|leaf, at| {
            self.tree.queues.get(leaf).map(|_| self.reserving_terms(leaf, at))
        });
        self.alarms.barred = barred;
        apps.retain(|app| self.apps.get(*app).is_some());
        apps.extend(std::mem::take(&mut self.alarms.sleepers));
        apps.sort_unstable();
        apps.into_iter().for_each(|app| self.wake_everywhere(app));
    }
}
