//! A bounded history of each app's containers, for `creel trace export`.

use std::collections::VecDeque;
use std::time::Duration;

use creel_api::history::{AppHistory, ContainerRun};
use creel_model::{AppId, Ask, Location, Time};
use creel_scheduler::{Grant, Locality};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Manager;
use super::container::LiveContainer;

/// Past either limit, a container joins the latest entry of its size and priority.
const MOST_ENTRIES: usize = 200;
const MOST_BYTES: usize = 48 * 1024;
/// Of the times at which one request grew. Later growth counts as part of the last.
const MOST_ASK_TIMES: usize = 64;
/// The history of a running app is saved at most this often, and then when the app ends.
const SAVE_INTERVAL: Duration = Duration::from_secs(30);
/// A long history waits one more interval for each of these, which bounds an app's load on the store.
const BYTES_PER_INTERVAL: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct History {
    entries: Vec<ContainerRun>,
    /// What the entries took when each was added.
    bytes: usize,
    dropped: u64,
    /// By priority and request id: when the containers still wanted were asked for, and how many.
    #[serde(skip)]
    wanted: FxHashMap<(i32, i64), VecDeque<(Time, u32)>>,
    #[serde(skip)]
    saved: Time,
}

impl History {
    fn note_asks(&mut self, asks: &[Ask], now: Time) {
        for ask in asks.iter().filter(|ask| ask.location == Location::Any) {
            let key = (ask.priority, ask.request_id);
            let (mut times, mut unexplained) = (VecDeque::new(), ask.count);
            for (time, count) in self.wanted.remove(&key).into_iter().flatten() {
                times.extend((unexplained > 0).then_some((time, count.min(unexplained))));
                unexplained = unexplained.saturating_sub(count);
            }
            match times.get_mut(MOST_ASK_TIMES - 1) {
                Some((_, count)) => *count += unexplained,
                None => times.extend((unexplained > 0).then_some((now, unexplained))),
            }
            self.wanted.extend((!times.is_empty()).then_some((key, times)));
        }
    }

    /// When a container that has just been granted was asked for. `None` for a master's.
    pub(super) fn asked_for(&mut self, grant: &Grant, granted: Time) -> Option<Time> {
        (!grant.is_master).then(|| self.take_ask(grant).unwrap_or(granted).min(granted))
    }

    fn take_ask(&mut self, grant: &Grant) -> Option<Time> {
        let key = (grant.priority, grant.request_id);
        let times = self.wanted.get_mut(&key)?;
        let (asked, count) = times.pop_front()?;
        if count > 1 {
            times.push_front((asked, count - 1));
        } else if times.is_empty() {
            self.wanted.remove(&key);
        }
        Some(asked)
    }

    fn note_end(&mut self, LiveContainer { grant, asked, created, .. }: &LiveContainer, now: Time) {
        let Some(asked) = *asked else { return };
        self.add(ContainerRun {
            count: 1,
            size: grant.size.clone(),
            priority: grant.priority,
            asked,
            started: *created,
            ran_ms: (now - *created).as_millis() as u64,
            node: grant.node.clone(),
            node_local: grant.locality == Locality::Host,
        });
    }

    fn add(&mut self, run: ContainerRun) {
        if self.entries.len() < MOST_ENTRIES {
            let bytes = serde_json::to_vec(&run).map_or(MOST_BYTES, |stored| stored.len());
            if self.bytes + bytes < MOST_BYTES {
                self.bytes += bytes;
                return self.entries.push(run);
            }
        }
        let alike = |it: &&mut ContainerRun| it.size == run.size && it.priority == run.priority;
        match self.entries.iter_mut().rfind(alike) {
            Some(entry) => {
                entry.count = entry.count.saturating_add(1);
                entry.ran_ms = entry.ran_ms.saturating_add(run.ran_ms);
                entry.node_local = false;
            }
            None => self.dropped += 1,
        }
    }
}

impl Manager {
    pub(super) fn remember_asks(&mut self, id: AppId, asks: &[Ask], now: Time) {
        self.apps.entry(id).and_modify(|app| app.record.history.note_asks(asks, now));
    }

    pub(super) fn remember(&mut self, container: &LiveContainer, now: Time) {
        let id = container.grant.id.app();
        let Some(record) = self.apps.get_mut(&id).map(|app| &mut app.record) else { return };
        record.history.note_end(container, now);
        let intervals = 1 + (record.history.bytes / BYTES_PER_INTERVAL) as u32;
        if now - record.history.saved.max(record.delivery.submitted) >= SAVE_INTERVAL * intervals {
            record.history.saved = now;
            self.save_unseen(id);
        }
    }

    /// Containers that still run are shown as if they ended now.
    pub fn history(&self, id: AppId, now: Time) -> Option<AppHistory> {
        let app = self.apps.get(&id)?;
        let (record, submission) = (&app.record, app.submission());
        let mut history = record.history.clone();
        self.containers.of(id).for_each(|container| history.note_end(container, now));
        let mut grants = record.attempts.iter().filter_map(|it| Some(it.master.as_ref()?.granted));
        Some(AppHistory {
            id,
            user: app.user().into(),
            groups: record.delivery.groups.clone(),
            queue: record.queue.clone(),
            priority: record.priority,
            tags: submission.tags.clone(),
            label: submission.label.clone(),
            submitted: record.delivery.submitted,
            master: submission.master_asks.first().map(|ask| ask.size.clone()),
            master_started: grants
                .next()
                .or(submission.unmanaged.then_some(record.delivery.submitted)),
            ended: record.outcome.as_ref().map(|outcome| outcome.at),
            containers: history.entries,
            dropped: history.dropped,
        })
    }
}

#[cfg(test)]
mod tests {
    use creel_model::{NodeId, Resource};

    use super::super::container::Stage;
    use super::*;

    fn container(sequence: u64, memory_mb: u64, host: &str, created: Time) -> LiveContainer {
        let grant = Grant {
            id: AppId { cluster_timestamp: 1, sequence: 1 }.attempt(1).container(0, sequence),
            node: NodeId { host: host.into(), port: 1 },
            size: Resource::new(memory_mb, 1),
            priority: 0,
            request_id: 0,
            label: None,
            is_master: false,
            locality: Locality::Unasked,
        };
        LiveContainer::new(grant, Stage::Running, created)
    }

    fn run_for_a_second(history: &mut History, mut container: LiveContainer) {
        container.asked = history.asked_for(&container.grant, container.created);
        history.note_end(&container, container.created + Duration::from_secs(1));
    }

    #[test]
    fn a_grant_answers_the_oldest_ask_that_was_not_withdrawn() {
        let mut history = History::default();
        for (time, count) in [(10, 2), (20, 5), (30, 3), (40, 4)] {
            history.note_asks(&[Ask::anywhere(Resource::new(1024, 1), count)], Time(time));
        }
        (0..5).for_each(|n| run_for_a_second(&mut history, container(n, 1024, "a", Time(50))));
        let asked: Vec<u64> = history.entries.iter().map(|entry| entry.asked.0).collect();
        assert_eq!(asked, [10, 10, 20, 40, 50]);
        assert!(history.wanted.is_empty());
    }

    #[test]
    fn past_the_bound_the_amount_of_work_is_kept_and_new_sizes_are_counted() {
        for host in ["a".into(), "a".repeat(255)] {
            let mut history = History::default();
            (0..5000)
                .for_each(|n| run_for_a_second(&mut history, container(n, 1024, &host, Time(n))));
            run_for_a_second(&mut history, container(5000, 2048, &host, Time(5000)));

            assert!(history.entries.len() <= MOST_ENTRIES);
            assert!(serde_json::to_vec(&history).unwrap().len() < MOST_BYTES + 1024);
            assert_eq!(history.entries.iter().map(|entry| entry.count).sum::<u32>(), 5000);
            assert_eq!(history.entries.iter().map(|entry| entry.ran_ms).sum::<u64>(), 5_000_000);
            assert_eq!(history.dropped, 1);
        }
    }
}
