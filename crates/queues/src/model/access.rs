use std::collections::BTreeSet;

use creel_model::{ErrorKind, YarnError};
use serde::{Deserialize, Serialize};

use super::{Queue, QueueConfig};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Acl {
    Everyone,
    Only { users: BTreeSet<String>, groups: BTreeSet<String> },
}

/// Who may ask for app priorities up to `maximum`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PriorityAcl {
    pub who: Acl,
    pub maximum: i32,
    /// The priority of their apps that ask for none.
    pub default: Option<i32>,
}

impl Acl {
    pub const NOBODY: Acl = Acl::Only { users: BTreeSet::new(), groups: BTreeSet::new() };

    pub fn allows(&self, user: &str, member_of: &[String]) -> bool {
        match self {
            Self::Everyone => true,
            Self::Only { users, groups } => {
                users.contains(user) || member_of.iter().any(|group| groups.contains(group))
            }
        }
    }
}

impl QueueConfig {
    /// The priority that an app gets in `queue`, or a refusal if its user may not ask for it.
    pub fn app_priority(
        &self,
        queue: &Queue,
        user: &str,
        groups: &[String],
        requested: Option<i32>,
    ) -> Result<i32, YarnError> {
        let mut theirs = queue.priority_acls.iter().filter(|acl| acl.who.allows(user, groups));
        let default = || theirs.clone().next().and_then(|acl| acl.default);
        let priority = requested.or_else(default).unwrap_or(queue.default_app_priority);
        let priority = priority.min(self.maximum_priority);
        if queue.priority_acls.is_empty() || theirs.any(|acl| priority <= acl.maximum) {
            return Ok(priority);
        }
        Err(ErrorKind::AccessDenied.because(format!(
            "User {user} does not have permission to use priority {priority} in queue {}; see {}",
            queue.path,
            self.setting_name(crate::Setting::PriorityAcls, Some(queue), ""),
        )))
    }
}
