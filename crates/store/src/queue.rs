//! Commits that wait for a backend's one writer, which takes them in batches.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use creel_daemon::lock;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::{mpsc, oneshot};

use crate::write::{check_weights, weight};
use crate::{Lane, Result, StoreError, Write};

/// By weight, in each lane. Past it, commits are refused.
const MOST_WAITING_BYTES: usize = 128 << 20;

pub(crate) struct Commit {
    pub writes: Vec<Write>,
    done: oneshot::Sender<Result<()>>,
}

impl Commit {
    pub fn finish(self, outcome: Result<()>) {
        let _ = self.done.send(outcome);
    }
}

#[derive(Default)]
struct Line {
    commits: VecDeque<Commit>,
    bytes: usize,
}

#[derive(Default)]
struct Lines {
    urgent: Line,
    ordinary: Line,
}

pub(crate) struct Queue {
    lines: Arc<Mutex<Lines>>,
    bell: mpsc::Sender<()>,
}

/// The writer's end.
pub(crate) struct Waiting {
    lines: Arc<Mutex<Lines>>,
    /// Rings after commits are added, and closes with the queue.
    pub bell: mpsc::Receiver<()>,
}

pub(crate) fn new() -> (Queue, Waiting) {
    let lines = Arc::<Mutex<Lines>>::default();
    let (ring, hear) = mpsc::channel(1);
    (Queue { lines: lines.clone(), bell: ring }, Waiting { lines, bell: hear })
}

impl Queue {
    pub fn submit(&self, commits: Vec<Vec<Write>>, lane: Lane) -> BoxFuture<'static, Result<()>> {
        let queued = self.add(commits, lane);
        async {
            let mut first_failure = Ok(());
            for outcome in queued? {
                first_failure =
                    first_failure.and(outcome.await.unwrap_or(Err(StoreError::Deposed)));
            }
            first_failure
        }
        .boxed()
    }

    fn add(
        &self,
        commits: Vec<Vec<Write>>,
        lane: Lane,
    ) -> Result<Vec<oneshot::Receiver<Result<()>>>> {
        check_weights(&commits)?;
        let lines = &mut *lock(&self.lines);
        let line = if lane == Lane::Urgent { &mut lines.urgent } else { &mut lines.ordinary };
        if self.bell.is_closed() {
            return Err(StoreError::Deposed);
        }
        if line.bytes >= MOST_WAITING_BYTES {
            return Err(StoreError::Busy);
        }
        let outcomes = commits.into_iter().map(|writes| {
            let (done, outcome) = oneshot::channel();
            line.bytes += weight(&writes);
            line.commits.push_back(Commit { writes, done });
            outcome
        });
        let outcomes = outcomes.collect();
        let _ = self.bell.try_send(());
        Ok(outcomes)
    }
}

impl Waiting {
    /// The next commits of one lane that fit in `room`, by weight, if any wait.
    pub fn take(&self, mut room: usize) -> Option<Vec<Commit>> {
        let Lines { urgent, ordinary } = &mut *lock(&self.lines);
        let line = if urgent.commits.is_empty() { ordinary } else { urgent };
        let mut batch = Vec::new();
        while let Some(commit) = line.commits.pop_front_if(|next| weight(&next.writes) <= room) {
            room -= weight(&commit.writes);
            line.bytes -= weight(&commit.writes);
            batch.push(commit);
        }
        (!batch.is_empty()).then_some(batch)
    }
}

impl Drop for Waiting {
    /// Nobody is left waiting for a writer that has gone.
    fn drop(&mut self) {
        self.bell.close();
        *lock(&self.lines) = Lines::default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{LARGEST_COMMIT, LARGEST_RECORD};

    fn large(key: &str) -> Vec<Vec<Write>> {
        vec![vec![Write::put_bytes(key.into(), vec![0; LARGEST_RECORD]).unwrap()]]
    }

    #[test]
    fn a_full_queue_refuses_commits_but_an_urgent_one_still_goes_first() {
        let (queue, waiting) = new();
        for _ in 0..MOST_WAITING_BYTES / LARGEST_RECORD {
            drop(queue.submit(large("apps/a"), Lane::Ordinary));
        }
        let refused = queue.submit(large("apps/a"), Lane::Ordinary).now_or_never();
        assert!(matches!(refused, Some(Err(StoreError::Busy))));
        drop(queue.submit(large("leases/east"), Lane::Urgent));
        let batch = waiting.take(LARGEST_COMMIT).unwrap();
        assert_eq!((batch.len(), batch[0].writes[0].key.as_str()), (1, "leases/east"));
    }
}
