//! Handing an app's staging folder to the janitor, once the app has ended for good.

use creel_model::AppId;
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
            self.leftovers.push(leftover.to_write());
            self.save_unseen(id);
        }
    }
}
