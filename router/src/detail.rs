//! One app for a reader: its whole report, and its attempts in whichever subclusters they ran.

use std::collections::BTreeMap;

use creel_model::{AppId, AppReport, AppState, AttemptReport, AttemptState, Time, YarnError};
use creel_protocol::Caller;
use creel_protocol::calls::GetApplicationAttempts;

use crate::Router;
use crate::home::{Home, Stage};

const MOST_EARLIER_ATTEMPTS: usize = 10;

impl Home {
    /// Keeps the attempt last heard of, which is over. Its manager may be gone when someone asks.
    pub(crate) fn retire_attempt(&mut self, cause: String, finished: Option<Time>) {
        let is_news = |attempt: &AttemptReport| {
            attempt.id.number <= self.past.attempts
                && self.earlier.last().is_none_or(|(_, last)| last.id < attempt.id)
        };
        let Some(attempt) = latest_attempt(&self.report).filter(is_news) else { return };
        let attempt =
            AttemptReport { state: AttemptState::Failed, finished, diagnostics: cause, ..attempt };
        self.earlier.push((self.subcluster.clone(), attempt));
        self.earlier.drain(..self.earlier.len().saturating_sub(MOST_EARLIER_ATTEMPTS));
    }
}

impl Router {
    /// An app's subcluster and report. People are better served by the last state known than by an error.
    pub(crate) async fn best_known(&self, id: AppId) -> Result<(String, AppReport), YarnError> {
        match (self.report(&Caller::Daemon, id).await, self.homes.cached(&id.to_string())) {
            (Err(_), Some(home)) => Ok((home.value.subcluster.clone(), home.value.last_report())),
            (answer, _) => answer,
        }
    }

    /// Oldest first, each with its subcluster. What the home cannot say comes from the record.
    pub(crate) async fn attempts(
        &self,
        id: AppId,
    ) -> Result<Vec<(String, AttemptReport)>, YarnError> {
        let asking = async {
            let member = self.home_of(id).await?;
            let reports = member.call::<GetApplicationAttempts>(id).await?;
            Ok(reports.into_iter().map(|report| (member.name.clone(), report)).collect::<Vec<_>>())
        };
        let told = asking.await;
        let Some(home) = self.home(id).await? else { return told };
        let home = &home.value;
        let latest = latest_attempt(&home.last_report()).map(|it| (home.subcluster.clone(), it));
        let mut told = told.unwrap_or_default();
        // A manager has yet to learn of an outcome that the router decided.
        told.retain(|(_, attempt)| home.stage != Stage::Ended || attempt.finished.is_some());
        // Of two accounts of one attempt, the later in this order is the better.
        let accounts = latest.into_iter().chain(home.earlier.iter().cloned()).chain(told);
        let by_id: BTreeMap<_, _> = accounts.map(|located| (located.1.id, located)).collect();
        Ok(by_id.into_values().collect())
    }
}

/// As far as an app's own report tells.
fn latest_attempt(app: &AppReport) -> Option<AttemptReport> {
    let place = app.master_place.as_ref();
    Some(AttemptReport {
        id: app.attempt?,
        state: match app.state {
            AppState::Running => AttemptState::Running,
            AppState::Finished => AttemptState::Finished,
            AppState::Failed => AttemptState::Failed,
            AppState::Killed => AttemptState::Killed,
            _ if place.is_some() => AttemptState::Allocated,
            _ => AttemptState::Scheduled,
        },
        master_container: place.map(|place| place.container),
        master_place: place.cloned(),
        master_host: app.master_host.clone(),
        master_port: app.master_port,
        tracking_url: app.tracking_url.clone(),
        tracking_link: None,
        diagnostics: app.diagnostics.clone(),
        started: place.map_or(app.submitted, |place| place.granted),
        finished: app.finished,
    })
}
