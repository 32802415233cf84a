//! Chooses an app's queue. One kind of rule expresses both the capacity scheduler's mappings
//! and the fair scheduler's placement policy.

mod rule;
mod target;

use creel_model::{ErrorKind, YarnError, abridge};
pub(crate) use rule::PLACEHOLDERS;
pub use rule::{Action, Fallback, Matcher, Rule};
pub(crate) use target::full_path;
use target::{Miss, Target};

use crate::{Queue, QueueConfig, SchedulerKind, Setting};

/// The longest path of a queue, in bytes.
pub(crate) const MAX_PATH_BYTES: usize = 1024;

/// What placement knows of an app.
#[derive(Clone, Copy, Debug)]
pub struct Applicant<'a> {
    pub user: &'a str,
    /// The primary group first.
    pub groups: &'a [String],
    /// The queue that it asks for. Empty means `default`.
    pub queue: &'a str,
    pub name: &'a str,
}

/// The queues that exist now, created ones included.
pub trait QueueView {
    fn at(&self, path: &str) -> Option<&Queue>;
    /// The queues whose path ends in `name`.
    fn named(&self, name: &str) -> Vec<&Queue>;
    fn child_count(&self, path: &str) -> usize;
}

#[derive(Clone, Debug, PartialEq)]
pub enum Placed {
    /// The full path of a leaf.
    Existing(String),
    /// Queues to create, parents first. The app goes in the last.
    Create(Vec<Queue>),
}

impl QueueConfig {
    /// Finds the leaf for an app. Its state, ACL and limits are still to be checked.
    pub fn place(&self, app: Applicant, view: &dyn QueueView) -> Result<Placed, YarnError> {
        let requested = if app.queue.is_empty() { "default" } else { app.queue };
        self.apply_rules(Applicant { queue: requested, ..app }, view).map_err(|reason| {
            let (user, requested) = (app.user, abridge(requested.into(), MAX_PATH_BYTES));
            ErrorKind::Refused.because(format!(
                "Application submitted by user {user} to queue {requested} is rejected: {reason}"
            ))
        })
    }

    /// The queues to create so that the leaf at `path` exists, whatever the rules say: for a
    /// recovered app, or for a created queue that outlives a refresh.
    pub fn restore(&self, path: &str, view: &dyn QueueView) -> Result<Placed, YarnError> {
        self.find_leaf(path, true, true, view)
            .map_err(|miss| ErrorKind::Refused.because(miss.reason(self)))
    }

    pub(crate) fn find_leaf(
        &self,
        name: &str,
        create: bool,
        create_parent: bool,
        view: &dyn QueueView,
    ) -> Result<Placed, Miss> {
        Target { config: self, view, create, create_parent }.find(name)
    }

    fn apply_rules(&self, app: Applicant, view: &dyn QueueView) -> Result<Placed, String> {
        let fair = self.scheduler == SchedulerKind::Fair;
        let find =
            |name: &str, create, create_parent| self.find_leaf(name, create, create_parent, view);
        if self.scheduler == SchedulerKind::Fifo {
            return Ok(Placed::Existing("root.default".into()));
        }
        let applies = self.placement_overrides || app.queue == "default";
        let rules = if applies { &self.placement[..] } else { &[] };
        let mut default = "root.default".to_owned();
        for (number, rule) in (1..).zip(rules).filter(|(_, rule)| rule.matcher.accepts(app)) {
            let by_rule =
                || format!("rule {number} of {}", self.setting_name(Setting::Placement, None, ""));
            let outcome = match &rule.action {
                Action::Reject => return Err(format!("{} rejects it", by_rule())),
                Action::SetDefault(pattern) => {
                    default = rule::expand(pattern, app, &default, self, view).unwrap_or_default();
                    continue;
                }
                Action::Place { queue, create, create_parent } => {
                    rule::expand(queue, app, &default, self, view)
                        .and_then(|path| find(&path, *create, *create_parent))
                }
            };
            let miss = match outcome {
                Ok(placed) => return Ok(placed),
                Err(miss) => miss,
            };
            let failed = || format!("{} cannot place it: {}", by_rule(), miss.reason(self));
            match rule.otherwise {
                Fallback::Reject => return Err(failed()),
                Fallback::Skip if fair && matches!(miss, Miss::Fatal(_)) => return Err(failed()),
                Fallback::Skip => {}
                Fallback::Default => {
                    return find(&default, false, false)
                        .map_err(|miss| format!("{}; and {}", failed(), miss.reason(self)));
                }
            }
        }
        find(app.queue, !fair, !fair).map_err(|miss| miss.reason(self))
    }
}

/// The declared queues alone.
impl QueueView for QueueConfig {
    fn at(&self, path: &str) -> Option<&Queue> {
        self.queue(path)
    }

    fn named(&self, name: &str) -> Vec<&Queue> {
        self.queues().filter(|queue| queue.name() == name).collect()
    }

    fn child_count(&self, path: &str) -> usize {
        self.queue(path).map_or(0, |queue| queue.children.len())
    }
}
