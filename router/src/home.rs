//! The home record: where an app belongs, and what should be true of it.

use creel_api::member::Delivery;
use creel_model::{AppReport, AppState, AppUsage, FinalStatus, Resource, Time};
use creel_store::Record;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Home {
    pub subcluster: String,
    pub stage: Stage,
    /// What the router last knew, for when the home cannot say.
    pub report: AppReport,
}

impl Record for Home {
    const FOLDER: &str = "homes";
    const VERSION: u32 = 1;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Stage {
    /// The manager may or may not have it.
    Delivering,
    Delivered,
    /// Killed while its home was away. `by` is `None` for an administrator.
    Killing {
        by: Option<String>,
        note: Option<String>,
    },
    Ended,
}

/// The whole submission, kept beside its home record until the app ends.
#[derive(Serialize, Deserialize)]
pub(crate) struct Kept(pub Delivery);

impl Record for Kept {
    const FOLDER: &str = "submissions";
    const VERSION: u32 = 1;
}

/// The reconciler's next move for one app.
#[derive(Debug, PartialEq)]
pub(crate) enum Errand {
    Deliver,
    Kill { by: Option<String>, note: Option<String> },
    LearnOutcome,
}

impl Home {
    pub fn new(subcluster: &str, delivery: &Delivery) -> Self {
        let submission = &delivery.submission;
        let report = AppReport {
            id: submission.id,
            name: submission.name.clone(),
            app_type: submission.app_type.clone(),
            user: delivery.user.clone(),
            queue: submission.queue.clone(),
            priority: submission.priority.unwrap_or_default(),
            tags: submission.tags.clone(),
            state: AppState::Submitted,
            final_status: FinalStatus::Undefined,
            diagnostics: String::new(),
            progress: 0.0,
            submitted: delivery.submitted,
            launched: None,
            finished: None,
            expires: None,
            attempt: None,
            unmanaged: submission.unmanaged,
            master_host: None,
            master_port: None,
            tracking_url: None,
            label: None,
            master_label: None,
            usage: AppUsage::default(),
            master_token: None,
        };
        Self { subcluster: subcluster.into(), stage: Stage::Delivering, report }
    }

    /// `is_active` is whether the manager lists the app as accepted or running.
    pub fn errand(&self, is_active: bool) -> Option<Errand> {
        match &self.stage {
            Stage::Delivering => Some(Errand::Deliver),
            Stage::Killing { by, note } => {
                Some(Errand::Kill { by: by.clone(), note: note.clone() })
            }
            Stage::Delivered if !is_active => Some(Errand::LearnOutcome),
            Stage::Delivered | Stage::Ended => None,
        }
    }

    pub fn delivered(mut self) -> Self {
        (self.stage, self.report.state) = (Stage::Delivered, AppState::Accepted);
        self
    }

    pub fn ended_as(self, mut report: AppReport) -> Self {
        // Its master may have been on the way out when the report was made.
        (report.usage.containers, report.usage.used) = (0, Resource::default());
        Self { stage: Stage::Ended, report, ..self }
    }

    /// For an app that its manager does not have.
    pub fn ended_here(
        self,
        state: AppState,
        final_status: FinalStatus,
        diagnostics: String,
        now: Time,
    ) -> Self {
        let report = AppReport {
            state,
            final_status,
            diagnostics,
            finished: Some(now),
            ..self.report.clone()
        };
        self.ended_as(report)
    }

    /// The router's own account, which says that it may be out of date.
    pub fn last_report(&self) -> AppReport {
        let home = &self.subcluster;
        let diagnostics = match self.stage {
            Stage::Ended => return self.report.clone(),
            Stage::Delivering => format!("Stored, and waiting for subcluster {home} to take it."),
            Stage::Delivered => {
                format!("Subcluster {home} is not answering. This is the last state known.")
            }
            Stage::Killing { .. } => {
                format!("It will be killed as soon as subcluster {home} answers.")
            }
        };
        AppReport { diagnostics, ..self.report.clone() }
    }
}
