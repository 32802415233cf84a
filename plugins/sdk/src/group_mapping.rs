//! Find a user's groups.

use crate::bindings::group_mapping::exports::creel::plugin::group_mapping::Guest;
use crate::{Instance, Settings};

pub trait GroupMapping: Settings {
    /// The user's groups, the primary one first. An unknown user has none.
    ///
    /// Return an error when the source cannot answer. The host then serves its last answer for
    /// a bounded time, whereas an empty list would take the user's access away.
    fn groups(&mut self, now: u64, user: &str) -> Result<Vec<String>, String>;
}

impl<P: GroupMapping> Guest for Instance<P> {
    fn groups(now: u64, user: String) -> Result<Vec<String>, String> {
        Self::with(|policy| policy.groups(now, &user))
    }
}
