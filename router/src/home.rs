//! The home record: where an app belongs, and what should be true of it.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use creel_api::federation::{Announcement, Verdict};
use creel_api::member::{Delivery, Past};
use creel_model::{
    AppReport, AppState, AppUsage, AttemptReport, FinalStatus, Location, Resource, Submission,
    Time, abridge,
};
use creel_store::{LaterFields, Record};
use serde::{Deserialize, Serialize};

use crate::member::Member;
use crate::stock::objection_to;

pub(crate) const LONGEST_NOTE: usize = 4096;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Home {
    pub subcluster: String,
    /// When it was given this home.
    pub since: Time,
    pub past: Past,
    pub stage: Stage,
    pub start: Start,
    /// A client's retry was acknowledged while the first call was still placing it.
    #[serde(default)]
    pub repeated: bool,
    /// Its submitter allowed one attempt.
    pub single_attempt: bool,
    /// The tracking proxy may reach this host, where a driver outside the cluster runs.
    #[serde(default)]
    pub submitted_from: Option<IpAddr>,
    /// As its submitter wrote them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view_acl: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub modify_acl: Option<String>,
    /// Subclusters that have refused it for good since it last had a home.
    pub refused_by: BTreeSet<String>,
    /// The size of its ApplicationMaster, if that could start on any unlabelled node.
    #[serde(default)]
    pub portable_master: Option<Resource>,
    /// How often it has been moved for want of room.
    #[serde(default)]
    pub rebalanced: u32,
    /// While it is leaving for want of room: where there is some.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bound_for: Option<String>,
    /// The stock members that it has been sent to. Hadoop takes an id once.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub stock_homes: BTreeSet<String>,
    /// What the federation last heard, for when the home cannot say.
    pub report: AppReport,
    /// The latest attempts before that of `report`, oldest first, each with its subcluster.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<(String, AttemptReport)>,
    #[serde(flatten)]
    pub later: LaterFields,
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
    /// Being taken from a live manager. It moves once its containers are gone.
    Leaving,
    /// `by` is `None` for an administrator.
    Killing {
        by: Option<String>,
        note: Option<String>,
    },
    Ended,
}

/// Whether anything of the app may be running in its present home.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Start {
    NotYet,
    /// It runs only under the subcluster's lease.
    Fenced,
    /// It runs on, lease or none.
    Unfenced,
}

/// The whole submission, kept beside its home record until the app has ended.
#[derive(Serialize, Deserialize)]
pub(crate) struct Kept(pub Arc<Delivery>);

impl Record for Kept {
    const FOLDER: &str = "submissions";
    const VERSION: u32 = 1;
}

impl Home {
    pub fn new(subcluster: &str, delivery: &Delivery, now: Time) -> Self {
        Self {
            subcluster: subcluster.into(),
            since: now,
            past: Past::default(),
            stage: Stage::Delivering,
            start: Start::NotYet,
            repeated: false,
            single_attempt: delivery.submission.max_attempts == Some(1),
            submitted_from: None,
            view_acl: delivery.submission.master_launch.view_acl.clone(),
            modify_acl: delivery.submission.master_launch.modify_acl.clone(),
            refused_by: BTreeSet::new(),
            portable_master: portable_master(&delivery.submission),
            rebalanced: 0,
            bound_for: None,
            stock_homes: BTreeSet::new(),
            report: first_report(delivery),
            earlier: Vec::new(),
            later: LaterFields::default(),
        }
    }

    pub fn name(&self) -> String {
        self.report.id.to_string()
    }

    /// Whether a manager's copy of the app is the one that counts.
    pub fn is_at(&self, subcluster: &str, generation: u32) -> bool {
        self.subcluster == subcluster && self.past.generation == generation
    }

    /// Takes note of an attempt or an outcome. An attempt that starts is `fenced` or not.
    pub fn hear(&mut self, announcement: &Announcement, fenced: bool) -> Verdict {
        let Announcement { subcluster, generation, report, failures } = announcement;
        let recorded = Verdict::Recorded { fenced };
        match (&self.stage, report.state.is_final()) {
            _ if !self.is_at(subcluster, *generation) => Verdict::Moved,
            // A repeat, unless the federation ended the app itself meanwhile.
            (Stage::Ended, true) if self.report.finished == report.finished => recorded,
            (Stage::Ended, _) | (Stage::Leaving, false) => Verdict::Moved,
            (Stage::Killing { .. }, false) => Verdict::Killed,
            (_, true) => {
                self.end(report.clone());
                recorded
            }
            (Stage::Delivering | Stage::Delivered, false) => {
                let attempt = report.attempt.map_or(0, |attempt| attempt.number);
                if attempt > self.past.attempts {
                    let next = report.master_place.as_ref().map(|place| place.granted);
                    self.retire_attempt("Another attempt followed it.".into(), next);
                    // Containers of an unfenced attempt may outlive it.
                    self.start = if fenced && self.start != Start::Unfenced {
                        Start::Fenced
                    } else {
                        Start::Unfenced
                    };
                    (self.past.attempts, self.past.failures) = (attempt, failures.clone());
                    self.take_report(report.clone());
                }
                Verdict::Recorded { fenced: self.start == Start::Fenced }
            }
        }
    }

    /// For an app whose queue may not run here. Only now may that be known, since it is the manager
    /// that places apps in queues. An attempt that is under way runs on.
    pub fn turn_away(&mut self, report: &AppReport) {
        let is_new = report.attempt.is_some_and(|attempt| attempt.number > self.past.attempts);
        let is_staying = matches!(self.stage, Stage::Delivering | Stage::Delivered);
        if is_new && is_staying && !report.state.is_final() {
            self.report.queue.clone_from(&report.queue);
            self.stage = Stage::Leaving;
        }
    }

    /// The manager has the app.
    pub fn delivered(&mut self, report: AppReport) {
        if self.stage == Stage::Delivering {
            self.take_report(report);
        }
    }

    pub fn take_report(&mut self, report: AppReport) {
        self.refused_by.clear();
        (self.stage, self.report) =
            (Stage::Delivered, AppReport { diagnostics: String::new(), ..report });
    }

    /// Whether a stock member has taken it, and so may start attempts unannounced.
    fn is_on_stock(&self) -> bool {
        self.stock_homes.contains(&self.subcluster) && self.stage != Stage::Delivering
    }

    /// Whether a move to `member` could succeed.
    pub fn may_go_to(&self, member: &Member) -> bool {
        let objection = objection_to(&self.report.app_type, self.report.unmanaged);
        let is_spent = self.stock_homes.contains(&member.name);
        !self.refused_by.contains(&member.name)
            && !(member.is_stock() && (is_spent || objection.is_some()))
    }

    /// The new generation voids whatever the old home still has.
    pub fn move_to(&mut self, subcluster: &str, now: Time) {
        if self.is_on_stock() {
            let last_seen = self.report.attempt.map_or(1, |attempt| attempt.number);
            self.past.attempts = self.past.attempts.max(last_seen);
        }
        self.retire_attempt(
            format!("The application moved to subcluster {subcluster}."),
            Some(now),
        );
        if self.stage != Stage::Delivering {
            self.since = now;
        }
        self.past.generation += 1;
        self.bound_for = None;
        (self.subcluster, self.stage, self.start) =
            (subcluster.into(), Stage::Delivering, Start::NotYet);
    }

    pub fn end(&mut self, mut report: AppReport) {
        // Its master may have been on the way out when the report was made.
        (report.usage.containers, report.usage.used) = (0, Resource::default());
        (self.stage, self.report) = (Stage::Ended, report);
    }

    /// For an app whose manager cannot end it.
    pub fn end_here(
        &mut self,
        state: AppState,
        final_status: FinalStatus,
        cause: String,
        now: Time,
    ) {
        let diagnostics = abridge(cause, LONGEST_NOTE);
        self.end(AppReport {
            state,
            final_status,
            diagnostics,
            finished: Some(now),
            ..self.report.clone()
        });
    }

    /// The federation's own account, which says that it may be out of date.
    pub fn last_report(&self) -> AppReport {
        let (home, refusal) = (&self.subcluster, &self.report.diagnostics);
        let diagnostics = match self.stage {
            Stage::Ended => return self.report.clone(),
            Stage::Delivering => {
                format!("Stored, and waiting for subcluster {home} to take it. {refusal}")
            }
            Stage::Delivered => {
                format!("Subcluster {home} is not answering. This is the last state known.")
            }
            Stage::Leaving => format!("It is moving away from subcluster {home}."),
            Stage::Killing { .. } => {
                format!("It will be killed as soon as subcluster {home} answers.")
            }
        };
        let has_started = match self.is_on_stock() {
            true => self.report.state == AppState::Running,
            false => self.start != Start::NotYet,
        };
        let running = has_started && !matches!(self.stage, Stage::Delivering | Stage::Leaving);
        let state =
            if running { AppState::Running } else { self.report.state.min(AppState::Accepted) };
        AppReport { state, diagnostics: diagnostics.trim_end().into(), ..self.report.clone() }
    }
}

fn portable_master(submission: &Submission) -> Option<Resource> {
    let ask = submission.master_asks.iter().find(|ask| ask.location == Location::Any)?;
    let is_labelled = ask.label.iter().chain(&submission.label).any(|label| !label.is_empty());
    (ask.relax_locality && !is_labelled).then(|| ask.size.clone())
}

fn first_report(delivery: &Delivery) -> AppReport {
    let submission = &delivery.submission;
    AppReport {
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
        master_place: None,
        master_host: None,
        master_port: None,
        tracking_url: None,
        tracking_link: None,
        label: None,
        master_label: None,
        usage: AppUsage::default(),
        master_token: None,
        client_token: None,
    }
}
