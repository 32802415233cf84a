use creel_model::{AppId, Explanation, Time};

use crate::Scheduler;

impl Scheduler {
    /// What holds the app back; `None` if it waits for nothing.
    pub fn why(&self, id: AppId, _now: Time) -> Option<Explanation> {
        let request = self.app(id)?.outstanding().next()?;
        let message = format!("It waits for {}.", self.names.resource(request.size));
        Some(Explanation { reason: "waiting".into(), message, setting: None, suggested_value: None })
    }
}
