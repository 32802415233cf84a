//! Finds the first app in line, and a node for it.

mod advisor;
mod alarms;
mod barred;
mod gang;
mod grant;
mod line;
mod node_choice;
mod outdated;
mod reorder;
mod reservation;
mod rows;
mod serve;

pub(crate) use advisor::Advisor;
pub(crate) use alarms::{Alarm, Alarms};
pub(crate) use outdated::Outdated;
pub(crate) use serve::Visit;

use crate::Decision;

/// One call of `schedule`.
pub(crate) struct Pass<'a> {
    pub(crate) budget: usize,
    pub(crate) out: &'a mut Vec<Decision>,
}

impl Pass<'_> {
    /// Whether any budget was left to spend.
    fn spend(&mut self, steps: usize) -> bool {
        let had = self.budget > 0;
        self.budget = self.budget.saturating_sub(steps);
        had
    }
}
