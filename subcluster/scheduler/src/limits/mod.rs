//! What each queue, user and app may have. The formulas are YARN's.

mod entitlements;
mod fair_share;
mod gate;
mod global;
mod users;

use std::collections::BTreeSet;

pub(crate) use fair_share::{Claim, divide};
pub(crate) use gate::{Gate, MasterBar, RunningBar};

use crate::state::QueueIx;

/// Derived figures whose inputs have changed. A burst of changes costs one recomputation.
#[derive(Default)]
pub(crate) struct Stale {
    /// The nodes or the queues changed.
    pub(crate) limits: bool,
    /// Parents with a child that became busy or idle.
    fair_shares: BTreeSet<QueueIx>,
}
