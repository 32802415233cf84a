//! Talks to the policy, and carries on without it while it fails.

mod briefing;

use std::iter::once_with;
use std::mem::take;
use std::time::Duration;

use creel_model::Time;
use creel_policy::Fault;
use creel_policy::scheduling::{Key, Row, SchedulingPolicy};

use crate::state::Keyed;

/// The most rows, or descriptions, in one call.
pub(super) const BATCH: usize = 512;
/// How long a policy that failed is left alone.
const REST: Duration = Duration::from_secs(1);

pub(crate) struct Advisor {
    policy: Box<dyn SchedulingPolicy>,
    /// Rises when the policy knows nothing, so that all is described again.
    session: u64,
    /// Rises when every key is out of date.
    generation: u64,
    briefed: bool,
    failed_at: Option<Time>,
    /// The latest fault, until it has been passed on.
    pub(crate) notice: Option<String>,
    /// In any queue.
    reads_apps: bool,
    rekey_every: Option<Duration>,
    rekeyed_at: Time,
    rows: Vec<Row>,
    /// For the last rows, or none if the policy failed.
    keys: Vec<Key>,
    scores: Vec<f64>,
}

impl Advisor {
    pub(crate) fn new(policy: Box<dyn SchedulingPolicy>) -> Self {
        Self {
            policy,
            session: 1,
            generation: 1,
            briefed: false,
            failed_at: None,
            notice: None,
            reads_apps: false,
            rekey_every: None,
            rekeyed_at: Time(0),
            rows: Vec::new(),
            keys: Vec::new(),
            scores: Vec::new(),
        }
    }

    pub(crate) fn replace(&mut self, policy: Box<dyn SchedulingPolicy>) {
        self.policy = policy;
        self.start_afresh();
    }

    pub(crate) fn start_afresh(&mut self) {
        self.session += 1;
        (self.failed_at, self.reads_apps, self.rekey_every) = (None, false, None);
        self.note_new_queues();
        self.outdate_keys();
    }

    pub(crate) fn note_new_queues(&mut self) {
        self.briefed = false;
    }

    pub(crate) fn outdate_keys(&mut self) {
        self.generation += 1;
    }

    pub(super) fn generation(&self) -> u64 {
        self.generation
    }

    pub(super) fn retry_at(&self) -> Option<Time> {
        self.failed_at.map(|time| time + REST)
    }

    /// Makes one call, unless the policy is resting, and tells whether it went well.
    fn consult(
        &mut self,
        now: Time,
        call: impl FnOnce(&mut dyn SchedulingPolicy) -> Result<bool, Fault>,
    ) -> bool {
        self.is_ready() && {
            let outcome = call(&mut *self.policy);
            self.judge(now, outcome)
        }
    }

    fn is_ready(&self) -> bool {
        self.briefed && self.failed_at.is_none()
    }

    /// Tells whether a call went well, and lets the policy rest if it did not.
    #[inline]
    fn judge(&mut self, now: Time, outcome: Result<bool, Fault>) -> bool {
        let cause = match outcome {
            Ok(true) => return true,
            Ok(false) => "an invalid reply".into(),
            Err(fault) => fault.message,
        };
        self.notice = Some(format!("The scheduling policy failed, and was restarted: {cause}"));
        self.failed_at = Some(now);
        false
    }

    /// Tells the row's place, under which [`Self::key`] will have the answer.
    #[inline(always)]
    pub(super) fn add_row(&mut self, row: impl FnOnce() -> Row) -> u32 {
        // Unlike `push`, this builds it in place.
        self.rows.extend(once_with(row));
        self.rows.len() as u32 - 1
    }

    /// Turns the rows into keys.
    pub(super) fn fetch_keys(&mut self, now: Time) {
        self.keys.clear();
        if self.is_ready() {
            let outcome = ask_keys(&mut *self.policy, now.0 as f64, &self.rows, &mut self.keys);
            if !self.judge(now, outcome) {
                self.keys.clear();
            }
        }
        self.rows.clear();
    }

    #[inline(always)]
    pub(super) fn key(&self, row: Option<u32>) -> Option<Keyed> {
        Some(Keyed { key: *self.keys.get(row? as usize)?, generation: self.generation })
    }

    /// One score for each of `count` rows.
    pub(crate) fn score(
        &mut self,
        now: Time,
        count: usize,
        call: impl FnOnce(&mut dyn SchedulingPolicy, &mut Vec<f64>) -> Result<(), Fault>,
    ) -> Option<&[f64]> {
        let mut scores = take(&mut self.scores);
        scores.clear();
        let answered = self.consult(now, |policy| {
            call(policy, &mut scores)?;
            Ok(scores.len() == count && !has_nan(&scores))
        });
        self.scores = scores;
        answered.then_some(&self.scores)
    }
}

/// Tells whether each row got a valid key.
fn ask_keys(
    policy: &mut dyn SchedulingPolicy,
    now: f64,
    rows: &[Row],
    keys: &mut Vec<Key>,
) -> Result<bool, Fault> {
    for (number, rows) in rows.chunks(BATCH).enumerate() {
        // A policy is promised an empty list.
        let mut later = Vec::new();
        let batch = if number == 0 { &mut *keys } else { &mut later };
        policy.keys(now, rows, batch)?;
        if batch.len() != rows.len() || has_nan(batch.as_flattened()) {
            return Ok(false);
        } else if number > 0 {
            keys.append(&mut later);
        }
    }
    Ok(true)
}

/// Looks at every number, which is quicker than a branch for each.
fn has_nan(numbers: &[f64]) -> bool {
    numbers.iter().fold(false, |any, number| any | number.is_nan())
}
