//! Allow, deny or amend submissions.

use crate::bindings::admission::exports::creel::plugin::admission::Guest;
pub use crate::bindings::admission::exports::creel::plugin::admission::{Amendment, Verdict};
use crate::{App, Instance, Settings};

pub trait Admission: Settings {
    /// `now` is in milliseconds since the Unix epoch.
    fn admit(&mut self, now: u64, app: &App) -> Verdict;
}

impl Amendment {
    /// Changes nothing. Write `Amendment { priority: Some(1), ..Amendment::NONE }`.
    pub const NONE: Self = Self {
        queue: None,
        priority: None,
        add_tags: Vec::new(),
        remove_tags: Vec::new(),
        lifetime_ms: None,
        max_attempts: None,
    };
}

impl<P: Admission> Guest for Instance<P> {
    fn admit(now: u64, app: App) -> Verdict {
        Self::with(|policy| policy.admit(now, &app))
    }
}
