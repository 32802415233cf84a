use creel_model::Time;
use serde::{Deserialize, Serialize};

use crate::Fault;

pub trait GroupMappingPolicy: Send {
    /// The user's groups, the primary one first. An unknown user has none.
    /// May wait on a file or a service, so it must not run on a core's task.
    fn groups(&mut self, request: &GroupRequest) -> Result<Vec<String>, Fault>;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct GroupRequest {
    pub now: Time,
    pub user: String,
}
