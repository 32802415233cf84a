//! What each queue, user and app may have. The formulas are YARN's.

mod entitlements;
mod fair_share;
mod gate;
mod global;
mod users;

use std::collections::BTreeSet;
use std::ops::Range;

use creel_model::Time;
pub(crate) use fair_share::{Claim, divide};
pub(crate) use gate::{Gate, MasterBar, RunningBar};

use crate::state::QueueIx;

/// Derived figures whose inputs have changed. A burst of changes costs one recomputation.
#[derive(Default)]
pub(crate) struct Stale {
    /// The nodes or the queues changed.
    pub(crate) limits: bool,
    /// The nodes add up to another amount. During `rest`, that alone leaves the limits as they are.
    size: bool,
    /// It starts when the limits have followed the nodes.
    rest: Range<Time>,
    /// Parents with a child that became busy or idle.
    fair_shares: BTreeSet<QueueIx>,
}
