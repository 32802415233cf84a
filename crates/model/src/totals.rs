use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// What has happened in a queue and those below it, since its manager took the lead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct QueueTotals {
    pub apps_submitted: u64,
    /// Attempts that were granted their ApplicationMaster's container.
    pub apps_launched: u64,
    /// Those that ended as `FINISHED`, whatever their own verdict.
    pub apps_completed: u64,
    pub apps_failed: u64,
    pub apps_killed: u64,
    pub containers_allocated: u64,
    pub containers_released: u64,
    pub containers_preempted: u64,
    pub memory_mb_preempted: u64,
    pub vcores_preempted: u64,
}

impl AddAssign for QueueTotals {
    fn add_assign(&mut self, more: Self) {
        self.apps_submitted += more.apps_submitted;
        self.apps_launched += more.apps_launched;
        self.apps_completed += more.apps_completed;
        self.apps_failed += more.apps_failed;
        self.apps_killed += more.apps_killed;
        self.containers_allocated += more.containers_allocated;
        self.containers_released += more.containers_released;
        self.containers_preempted += more.containers_preempted;
        self.memory_mb_preempted += more.memory_mb_preempted;
        self.vcores_preempted += more.vcores_preempted;
    }
}
