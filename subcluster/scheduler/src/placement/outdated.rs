//! A change only lists the entries that it outdates. They are renewed together before the next
//! decision, with one call to the policy.

use super::advisor::BATCH;
use crate::state::{AppIx, AppLane, PartitionIx, QueueIx, QueueLane, Wants};

#[derive(Default)]
pub(crate) struct Outdated {
    pub(super) apps: Vec<Listed<AppIx>>,
    pub(super) queues: Vec<Listed<QueueIx>>,
    /// Apps whose keys are all old, which are renewed a batch at a time.
    pub(super) backlog: Vec<(AppIx, PartitionIx)>,
}

#[derive(Clone, Copy)]
pub(super) struct Listed<I> {
    pub(super) index: I,
    pub(super) at: PartitionIx,
    /// Its place among the rows that the policy is shown, if it has one.
    pub(super) row: Option<u32>,
}

impl Outdated {
    pub(super) fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    pub(super) fn is_long(&self) -> bool {
        self.apps.len() >= BATCH
    }

    /// The app's own part of a wake.
    #[inline]
    pub(crate) fn wake(&mut self, app: AppIx, lane: &mut AppLane, at: PartitionIx) {
        lane.waits_for = Wants::EITHER;
        self.list_app(app, lane, at);
    }

    /// One queue's part of a stir.
    #[inline]
    pub(crate) fn stir(&mut self, queue: QueueIx, lane: &mut QueueLane, at: PartitionIx) {
        lane.held_for = None;
        self.list_queue(queue, lane, at);
    }

    #[inline]
    pub(super) fn list_app(&mut self, index: AppIx, lane: &mut AppLane, at: PartitionIx) {
        if !std::mem::replace(&mut lane.standing.outdated, true) {
            self.apps.push(Listed { index, at, row: None });
        }
    }

    #[inline]
    pub(super) fn list_queue(&mut self, index: QueueIx, lane: &mut QueueLane, at: PartitionIx) {
        if !std::mem::replace(&mut lane.standing.outdated, true) {
            self.queues.push(Listed { index, at, row: None });
        }
    }
}
