//! Talks to the policy, and carries on without it while it fails.

use std::iter::once_with;
use std::mem::take;
use std::time::Duration;

use creel_model::Time;
use creel_policy::Fault;
use creel_policy::scheduling::{
    AppFacts, Key, NodeFacts, Ordering, QueueFacts, Row, SchedulingPolicy,
};
use creel_queues::Order;

use crate::Scheduler;
use crate::state::{AppIx, Keyed, NodeIx, QueueIx};

/// The most rows, or descriptions, in one call.
pub(super) const BATCH: usize = 512;
/// How long a policy that failed is left alone.
const REST: Duration = Duration::from_secs(1);
/// Keys are not asked for again more often than this, whatever the policy says.
const MIN_REKEY_PERIOD: Duration = Duration::from_millis(100);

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
        if self.is_ready() {
            let outcome = call(&mut *self.policy);
            self.judge(now, outcome);
        }
        self.is_ready()
    }

    fn is_ready(&self) -> bool {
        self.briefed && self.failed_at.is_none()
    }

    #[inline]
    fn judge(&mut self, now: Time, outcome: Result<bool, Fault>) {
        if !matches!(outcome, Ok(true)) {
            let cause = outcome.map_or_else(|fault| fault.message, |_| "an invalid reply".into());
            self.notice = Some(format!("The scheduling policy failed, and was restarted: {cause}"));
            self.failed_at = Some(now);
            self.keys.clear();
        }
    }

    /// Tells the row's place.
    #[inline(always)]
    pub(super) fn add_row(&mut self, row: impl FnOnce() -> Row) -> Option<u32> {
        // Unlike `push`, this builds it in place.
        self.rows.extend(once_with(row));
        Some(self.rows.len() as u32 - 1)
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
    let (first, rest) = rows.split_at(rows.len().min(BATCH));
    policy.keys(now, first, keys)?;
    let mut is_whole = keys.len() == first.len();
    for rows in rest.chunks(BATCH) {
        // A policy is promised an empty list.
        let mut more = Vec::new();
        policy.keys(now, rows, &mut more)?;
        is_whole &= more.len() == rows.len();
        keys.append(&mut more);
    }
    Ok(is_whole && !has_nan(keys.as_flattened()))
}

/// Looks at every number, which is quicker than a branch for each.
fn has_nan(numbers: &[f64]) -> bool {
    numbers.iter().fold(false, |any, number| any | number.is_nan())
}

impl Scheduler {
    /// Tells the policy of queues that it does not know, and lets its keys age.
    pub(crate) fn brief_policy(&mut self) {
        let (advisor, now) = (&mut self.advisor, self.now);
        let generation = advisor.generation;
        if advisor.retry_at().is_some_and(|time| time <= now) {
            advisor.start_afresh();
        }
        let aged = advisor.rekey_every.is_some_and(|period| now - advisor.rekeyed_at >= period);
        if aged && !self.outdated.has_backlog() {
            advisor.rekeyed_at = now;
            advisor.outdate_keys();
        }
        let reordered = !advisor.briefed || advisor.generation != generation;
        if !std::mem::replace(&mut advisor.briefed, true) {
            self.describe_queues();
        }
        if reordered {
            self.release_holds();
        }
    }

    fn describe_queues(&mut self) {
        let mut queues = self.tree.parents_first();
        queues.retain(|queue| self.tree.queues[*queue].described_in != self.advisor.session);
        let facts: Vec<_> = queues.iter().map(|queue| self.queue_facts(*queue)).collect();
        let mut interests = Vec::new();
        self.advisor.consult(self.now, |policy| {
            facts.chunks(BATCH).try_for_each(|batch| policy.describe_queues(batch))?;
            interests.extend(queues.iter().map(|queue| policy.interests(queue.0)));
            Ok(true)
        });
        for (queue, interests) in queues.into_iter().zip(interests) {
            let (queue, advisor) = (&mut self.tree.queues[queue], &mut self.advisor);
            (queue.interests, queue.described_in) = (interests, advisor.session);
            advisor.reads_apps |= interests.reads_apps;
            let period = interests.rekey_every.map(|period| period.max(MIN_REKEY_PERIOD));
            advisor.rekey_every = advisor.rekey_every.into_iter().chain(period).min();
        }
    }

    fn queue_facts(&self, index: QueueIx) -> QueueFacts {
        let queue = &self.tree.queues[index];
        QueueFacts {
            id: index.0,
            parent: queue.parent.map(|parent| parent.0),
            path: queue.spec.path.clone(),
            leaf: queue.leaf,
            ordering: match queue.order {
                Order::Fifo => Ordering::Fifo,
                Order::Fair => Ordering::Fair,
                Order::Drf => Ordering::Drf,
                Order::Utilization => Ordering::Utilization,
                Order::PriorityUtilization => Ordering::PriorityUtilization,
            },
            size_based_weight: queue.spec.size_based_weight,
        }
    }

    /// Tells the policy of those among `apps` that it does not know and wants to.
    pub(crate) fn describe_apps(&mut self, apps: impl IntoIterator<Item = AppIx>) {
        let mut facts = Vec::new();
        for index in apps {
            let (app, session) = (&mut self.apps[index], self.advisor.session);
            if self.tree.queues[app.queue].interests.reads_apps
                && std::mem::replace(&mut app.described_in, session) != session
            {
                facts.push(AppFacts {
                    id: index.0,
                    queue: app.queue.0,
                    application_id: app.id.to_string(),
                    name: app.profile.spec.name.clone(),
                    user: app.owner().into(),
                    tags: app.profile.spec.tags.iter().cloned().collect(),
                    priority: app.priority,
                    submitted: app.submitted.0 as f64,
                    deadline: app.profile.deadline.map(|deadline| deadline.0 as f64),
                });
            }
        }
        for batch in facts.chunks(BATCH) {
            self.advisor.consult(self.now, |policy| policy.describe_apps(batch).map(|()| true));
        }
    }

    pub(super) fn describe_nodes(&mut self, nodes: &[NodeIx]) {
        let mut facts = Vec::new();
        for index in nodes {
            let (node, session) = (&mut self.cluster.nodes[*index], self.advisor.session);
            if std::mem::replace(&mut node.described_in, session) != session {
                let label = &self.cluster.partitions[node.partition].label;
                facts.push(NodeFacts {
                    id: index.0,
                    host: node.id.host.to_string(),
                    rack: node.rack.to_string(),
                    label: Some(label.clone()).filter(|label| !label.is_empty()),
                });
            }
        }
        if !facts.is_empty() {
            self.advisor.consult(self.now, |policy| policy.describe_nodes(&facts).map(|()| true));
        }
    }

    /// Turns the advisor's rows into keys.
    pub(super) fn fetch_keys(&mut self) {
        if self.advisor.reads_apps {
            let rows = take(&mut self.advisor.rows);
            self.describe_apps(rows.iter().filter(|row| row.is_app).map(|row| AppIx(row.id)));
            self.advisor.rows = rows;
        }
        let (advisor, now) = (&mut self.advisor, self.now);
        advisor.keys.clear();
        if advisor.is_ready() && !advisor.rows.is_empty() {
            let outcome =
                ask_keys(&mut *advisor.policy, now.0 as f64, &advisor.rows, &mut advisor.keys);
            advisor.judge(now, outcome);
        }
        advisor.rows.clear();
    }
}
