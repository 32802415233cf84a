//! A master whose files are on a file system that does not answer. It never ran, so its attempt
//! waits, holding nothing, and then asks for another container.

use std::time::Duration;

use creel_model::{ContainerId, ContainerStatus, ExitStatus, Explanation, Time, abridge};

use super::Manager;
use super::app::App;
use super::attempt::{Stage, Step};
use crate::record::LONGEST_ATTEMPT_DIAGNOSTICS;

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

pub(super) struct MissingFiles {
    since: Time,
    /// The master's last container, and what its node said.
    container: ContainerId,
    cause: String,
    /// `None` while a try is under way.
    next_try: Option<Time>,
}

impl Manager {
    pub(super) fn wait_for_files(&self, app: &App, now: Time) -> Option<Explanation> {
        let attempt = app.attempt()?;
        let MissingFiles { cause, next_try, .. } = attempt.missing_files.as_deref()?;
        let has_run = matches!(attempt.stage, Stage::Running | Stage::Finishing);
        // A try that finds no room waits for that, like any other app.
        if has_run || (next_try.is_none() && self.scheduler.why(app.id(), now).is_some()) {
            return None;
        }
        Some(Explanation {
            reason: "files-unreachable".into(),
            message: format!(
                "It is waiting for its files, and will start when their file system answers. \
                 This uses up no attempt. At the last try: {cause}"
            ),
            setting: None,
            suggested_value: None,
        })
    }

    /// Whether the attempt of this ended master now waits, in place of failing.
    pub(super) fn await_files(&mut self, status: &ContainerStatus, now: Time) -> bool {
        let (container, patience) = (status.id, self.patience_for_files);
        let Some(attempt) = self.live_attempt(container.attempt) else { return false };
        let since = attempt.missing_files.as_ref().map_or(now, |missing| missing.since);
        if status.exit != ExitStatus::FILES_UNREACHABLE
            || now - since >= patience
            || !attempt.take(Step::Deferred, now)
        {
            return false;
        }
        let cause = abridge(status.diagnostics.clone(), LONGEST_ATTEMPT_DIAGNOSTICS);
        if since == now {
            tracing::warn!(attempt = %container.attempt, ?cause, "waiting for files");
        }
        let next_try = Some(now + ((now - since) / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        attempt.missing_files = Some(MissingFiles { since, container, cause, next_try }.into());
        self.apps
            .get_mut(&container.app())
            .expect("a live attempt has an app")
            .last_attempt()
            .master = None;
        self.scheduler.end_attempt(container.attempt, now);
        self.save(container.app());
        true
    }

    pub(super) fn retry_missing_files(&mut self, now: Time) {
        for id in &self.active {
            let attempt = self.apps.get_mut(id).and_then(|app| app.attempt_mut());
            if let Some(missing) = attempt.and_then(|attempt| attempt.missing_files.as_mut())
                && missing.next_try.take_if(|due| *due <= now).is_some()
            {
                self.scheduler.retry_master(missing.container, now);
            }
        }
    }
}
