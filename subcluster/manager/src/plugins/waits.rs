//! How long apps and queues go unserved under a canary.

use std::collections::HashMap;
use std::sync::Arc;

use creel_model::{AppState, QueueReport, Time};
use creel_releases::member::Wait;
use creel_releases::{Release, Scope};

use crate::snapshot::Snapshot;

/// An app or a queue, and a number that changes when it is served.
type Waiter = (String, u32);

/// When each waiter was first seen, by release.
#[derive(Default)]
pub(super) struct Waits(HashMap<(u64, Waiter), Time>);

impl Waits {
    /// The longest wait under each canary.
    pub fn observe(&mut self, canaries: &[Arc<Release>], seen: &Snapshot, now: Time) -> Vec<Wait> {
        let before = std::mem::take(&mut self.0);
        let longest = |canary: &Arc<Release>| {
            let release = canary.number?;
            let waits = waiters(&canary.scope, seen).map(|waiter| {
                let key = (release, waiter);
                let (of, since) = (key.1.0.clone(), before.get(&key).copied().unwrap_or(now));
                self.0.insert(key, since);
                Wait { release, of, lasted: now - since }
            });
            waits.max_by_key(|wait| wait.lasted)
        };
        canaries.iter().filter_map(longest).collect()
    }
}

fn waiters(scope: &Scope, seen: &Snapshot) -> impl Iterator<Item = Waiter> {
    let apps = seen.apps.values().map(|app| &app.report).filter(|app| {
        let lacks_master = app.state == AppState::Accepted && app.usage.containers == 0;
        lacks_master && !app.unmanaged && scope.covers_queue(&app.queue)
    });
    let apps = apps.map(|app| (app.id.to_string(), app.attempt.map_or(0, |it| it.number)));
    let queues = seen.status.queues.iter();
    let queues = queues.filter(|queue| is_starved(queue) && scope.covers_queue(&queue.path));
    apps.chain(queues.map(|queue| (queue.path.clone(), queue.containers)))
}

/// It wants more, and has nothing or less than its guarantee.
fn is_starved(queue: &QueueReport) -> bool {
    let mut promised = queue.guaranteed.amounts().filter(|(_, amount)| *amount > 0).peekable();
    let is_below =
        promised.peek().is_some() && promised.all(|(name, amount)| queue.used.get(name) < amount);
    queue.leaf && queue.pending_containers > 0 && (queue.containers == 0 || is_below)
}
