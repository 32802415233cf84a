//! An application's state, and how it is shown.

use std::time::Duration;

use creel_model::{
    AppId, AppReport, AppState, AppUsage, AttemptId, AttemptReport, AttemptState, ContainerId,
    Explanation, FinalStatus, Resource, Submission, Time,
};

use super::attempt::Attempt;
use super::metering::Meters;
use crate::record::{AppRecord, AttemptRecord, Outcome, Spent};

pub(super) struct App {
    pub record: AppRecord,
    pub phase: Phase,
    pub used: Resource,
    pub meters: Meters,
    /// `record.spent` is complete up to this time.
    charged_until: Time,
    pub unsaved_changes: u32,
    pub durable: Durable,
    /// An announcement is on its way to the routers.
    pub announcing: bool,
    /// When a node last said that it needs the app's tokens, or else when this manager met the app.
    pub tokens_used: Time,
}

/// How much of an app a restart would find, and so how much readers may be shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Durable {
    Nothing,
    Submission,
    Outcome,
}

/// `Live` until its last attempt is over, and never again after.
pub(super) enum Phase {
    Live(Box<Attempt>),
    Ended,
}

impl App {
    pub fn new(record: AppRecord, phase: Phase, now: Time) -> Box<Self> {
        Box::new(Self {
            record,
            phase,
            used: Resource::default(),
            meters: Meters::default(),
            charged_until: now,
            unsaved_changes: 0,
            durable: Durable::Nothing,
            announcing: false,
            tokens_used: now,
        })
    }

    pub fn id(&self) -> AppId {
        self.submission().id
    }

    pub fn submission(&self) -> &Submission {
        &self.record.delivery.submission
    }

    pub fn user(&self) -> &str {
        &self.record.delivery.user
    }

    pub fn attempt(&self) -> Option<&Attempt> {
        match &self.phase {
            Phase::Live(attempt) => Some(attempt),
            Phase::Ended => None,
        }
    }

    pub fn attempt_mut(&mut self) -> Option<&mut Attempt> {
        match &mut self.phase {
            Phase::Live(attempt) => Some(attempt),
            Phase::Ended => None,
        }
    }

    pub fn last_attempt(&mut self) -> &mut AttemptRecord {
        self.record.attempts.last_mut().expect("an app has an attempt from the start")
    }

    pub fn last_attempt_id(&self) -> Option<AttemptId> {
        self.record.attempts.last().map(|attempt| self.id().attempt(attempt.number))
    }

    pub fn is_master(&self, container: ContainerId) -> bool {
        let master = self.record.attempts.last().and_then(|attempt| attempt.master.as_ref());
        master.is_some_and(|master| master.id == container)
    }

    /// Call before `used` changes.
    pub fn charge(&mut self, now: Time) {
        self.record.spent.add(&self.used, now - self.charged_until);
        self.charged_until = now;
    }

    /// Whether this subcluster is its home, and so answers for it.
    pub fn is_resident(&self) -> bool {
        !self.record.moved && self.record.guest_of.is_none()
    }

    pub fn generation(&self) -> u32 {
        self.record.delivery.past.generation
    }

    /// Takes note that the oldest of its unsaved changes is now stored.
    pub fn note_saved(&mut self) {
        self.unsaved_changes = self.unsaved_changes.saturating_sub(1);
        let has_outcome = self.unsaved_changes == 0 && self.record.outcome.is_some();
        self.durable =
            self.durable.max(if has_outcome { Durable::Outcome } else { Durable::Submission });
    }

    /// The outcome, once it may be shown.
    pub fn public_outcome(&self) -> Option<&Outcome> {
        self.record
            .outcome
            .as_ref()
            .filter(|_| self.durable == Durable::Outcome && !self.record.unannounced)
    }

    pub fn state(&self) -> AppState {
        self.state_given(self.record.outcome.as_ref())
    }

    fn state_given(&self, outcome: Option<&Outcome>) -> AppState {
        match outcome {
            Some(outcome) => outcome.state,
            // Its master has registered, with this manager or the one before a restart.
            None if self.record.attempts.last().is_some_and(|last| last.host.is_some()) => {
                AppState::Running
            }
            None => AppState::Accepted,
        }
    }

    pub fn report(
        &self,
        outcome: Option<&Outcome>,
        wait: Option<&Explanation>,
        held: usize,
        reserved: (u32, Resource),
    ) -> AppReport {
        let (record, submission) = (&self.record, self.submission());
        let last = record.attempts.last();
        let diagnostics =
            outcome.map(|outcome| &outcome.diagnostics).or(wait.map(|wait| &wait.message));
        let master_label = submission.master_asks.iter().find_map(|ask| ask.label.clone());
        AppReport {
            id: self.id(),
            name: submission.name.clone(),
            app_type: submission.app_type.clone(),
            user: self.user().into(),
            queue: record.queue.clone(),
            priority: record.priority,
            tags: submission.tags.clone(),
            state: self.state_given(outcome),
            final_status: outcome.map_or(FinalStatus::Undefined, |outcome| outcome.final_status),
            diagnostics: diagnostics.cloned().unwrap_or_default(),
            progress: self
                .attempt()
                .filter(|_| outcome.is_none())
                .map_or(1.0, |attempt| attempt.progress),
            submitted: record.delivery.submitted,
            launched: record
                .attempts
                .iter()
                .find_map(|attempt| Some(attempt.master.as_ref()?.granted)),
            finished: outcome.map(|outcome| outcome.at),
            expires: record.expires,
            attempt: self.last_attempt_id(),
            unmanaged: submission.unmanaged,
            master_place: last.and_then(AttemptRecord::master_place),
            master_host: last.and_then(|last| last.host.clone()),
            master_port: last.and_then(|last| last.port),
            tracking_url: last.and_then(|last| last.tracking_url.clone()),
            tracking_link: last.and_then(|last| last.tracking_url.clone()),
            label: submission.label.clone(),
            master_label: master_label.or_else(|| submission.label.clone()),
            usage: self.usage(held, reserved),
            master_token: None,
            client_token: None,
        }
    }

    fn usage(&self, held: usize, (reserved_containers, reserved): (u32, Resource)) -> AppUsage {
        let AppRecord { spent, preempted, .. } = self.record;
        AppUsage {
            containers: held as u32,
            used: self.used.clone(),
            pending: Resource::default(),
            preemptions: self.record.preemptions.clone(),
            reserved_containers,
            reserved,
            memory_mb_seconds: spent.memory_mb_millis / 1000,
            vcore_seconds: spent.vcore_millis / 1000,
            preempted_memory_mb_seconds: preempted.memory_mb_millis / 1000,
            preempted_vcore_seconds: preempted.vcore_millis / 1000,
            ..self.measured_usage(held)
        }
    }

    pub fn attempt_reports(&self) -> Vec<AttemptReport> {
        let live_state =
            self.attempt().map_or(AttemptState::Finishing, |live| live.stage.reported());
        let outcome_is_secret = self.record.outcome.is_some() && self.public_outcome().is_none();
        let report = |attempt: &AttemptRecord| {
            let is_secret = outcome_is_secret && Some(attempt) == self.record.attempts.last();
            let end = attempt.end.as_ref().filter(|_| !is_secret);
            AttemptReport {
                id: self.id().attempt(attempt.number),
                state: end.map_or(live_state, |end| end.state),
                master_container: attempt.master.as_ref().map(|master| master.id),
                master_place: attempt.master_place(),
                master_host: attempt.host.clone(),
                master_port: attempt.port,
                tracking_url: attempt.tracking_url.clone(),
                tracking_link: attempt.tracking_url.clone(),
                diagnostics: end.map(|end| end.diagnostics.clone()).unwrap_or_default(),
                started: attempt.started,
                finished: end.map(|end| end.at),
            }
        };
        self.record.attempts.iter().map(report).collect()
    }
}

impl Spent {
    pub(super) fn add(&mut self, held: &Resource, span: Duration) {
        let over_span = |amount: u64| amount.saturating_mul(span.as_millis() as u64);
        self.memory_mb_millis = self.memory_mb_millis.saturating_add(over_span(held.memory_mb));
        self.vcore_millis = self.vcore_millis.saturating_add(over_span(held.vcores));
    }
}
