//! What outlasts an app: its staging folder, and the tokens that clearing up needs.

use std::time::Duration;

use creel_model::{AppId, Time};
use creel_staging::Leftover;

use super::Manager;

impl Manager {
    /// Until the federation has recorded an outcome, the app may yet turn out to have moved.
    /// The leftover is written first, so a crash in between only repeats this.
    pub(super) fn leave_staging_folder(&mut self, id: AppId) {
        let Some(app) = self.apps.get_mut(&id).filter(|app| app.attempt().is_none()) else {
            return;
        };
        let Some(ended) = app.public_outcome().map(|outcome| outcome.at) else { return };
        if let Some(folder) = app.record.staging_folder.take() {
            let leftover = Leftover { app: id, user: app.user().into(), folder, ended };
            self.writes.push(leftover.to_write());
            self.save_unseen(id);
        }
    }

    pub(super) fn keep_tokens_alive(&mut self, apps: Vec<AppId>, now: Time) {
        for id in apps {
            self.apps.entry(id).and_modify(|app| app.tokens_used = now);
        }
    }

    /// For how long neither the app nor its nodes have needed its tokens. `None` if it is unknown.
    pub fn tokens_unused_for(&self, id: AppId, now: Time) -> Option<Duration> {
        let app = self.apps.get(&id)?;
        let is_over = app.attempt().is_none() && app.record.staging_folder.is_none();
        let ended = app.public_outcome().filter(|_| is_over).map_or(now, |outcome| outcome.at);
        Some(now - ended.max(app.tokens_used))
    }
}
