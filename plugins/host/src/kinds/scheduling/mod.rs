mod direct;
mod exports;

use std::time::Duration;

use creel_policy::Fault;
use creel_policy::scheduling::{
    AppFacts, AskRow, Interests, Key, NodeFacts, NodeRow, Ordering, QueueFacts, Row,
    SchedulingPolicy, VictimRow,
};
use wasmtime::Store;

use self::exports::{Exports, Question};
use super::invalid_reply;
use crate::LoadError;
use crate::bindings::scheduling::exports::creel::plugin::scheduling as wit;
use crate::limits::{MAX_ROWS, MIN_REKEY_PERIOD};
use crate::sandbox::{Sandbox, State};

pub(crate) struct Scheduling {
    sandbox: Sandbox<Exports>,
    interests: Interests,
    /// Kept between calls to spare each placement an allocation.
    answers: Vec<f64>,
}

impl Scheduling {
    pub(crate) fn new(mut sandbox: Sandbox<Exports>) -> Result<Self, LoadError> {
        let wanted = sandbox.call(Exports::interests).map_err(LoadError::Start)?;
        let interests = Interests {
            reads_apps: wanted.reads_apps,
            scores_nodes: wanted.scores_nodes,
            scores_victims: wanted.scores_victims,
            rekey_every: wanted
                .rekey_every_ms
                .map(|ms| Duration::from_millis(ms).max(MIN_REKEY_PERIOD)),
        };
        Ok(Self { sandbox, interests, answers: Vec::new() })
    }

    fn describe<'a, Facts, Told: From<&'a Facts>>(
        &mut self,
        facts: &'a [Facts],
        tell: impl Fn(&Exports, &mut Store<State>, &[Told]) -> wasmtime::Result<()>,
    ) -> Result<(), Fault> {
        facts.chunks(MAX_ROWS).try_for_each(|facts| {
            let told: Vec<Told> = facts.iter().map(Told::from).collect();
            self.sandbox.call(|plugin, store| tell(plugin, store, &told))
        })
    }

    /// Flattens `rows`, asks about them, and hands `take` the `PER_ROW` numbers for each.
    fn ask<R, const WIDTH: usize, const PER_ROW: usize>(
        &mut self,
        question: Question,
        rows: &[R],
        columns: impl Fn(&R) -> [f64; WIDTH],
        mut take: impl FnMut(&[[f64; PER_ROW]]),
    ) -> Result<(), Fault> {
        rows.chunks(MAX_ROWS).try_for_each(|rows| {
            self.sandbox.call(|plugin, store| {
                plugin.ask(store, question, rows.iter().map(&columns), &mut self.answers)?;
                check(&self.answers, rows.len() * PER_ROW)?;
                take(self.answers.as_chunks().0);
                Ok(())
            })
        })
    }
}

#[inline]
fn check(answers: &[f64], expected: usize) -> wasmtime::Result<()> {
    if answers.len() != expected {
        return Err(invalid_reply(format!(
            "gave {} numbers in place of {expected}",
            answers.len()
        )));
    }
    // Looking at every number is quicker than a branch for each.
    if answers.iter().fold(false, |any, answer| any | answer.is_nan()) {
        return Err(invalid_reply("answered with NaN"));
    }
    Ok(())
}

impl SchedulingPolicy for Scheduling {
    /// Only this call replaces an instance after a fault, since a new one knows no ids.
    fn describe_queues(&mut self, queues: &[QueueFacts]) -> Result<(), Fault> {
        self.sandbox.revive();
        self.describe(queues, Exports::describe_queues)
    }

    fn interests(&self, _queue: u32) -> Interests {
        self.interests
    }

    fn describe_apps(&mut self, apps: &[AppFacts]) -> Result<(), Fault> {
        self.describe(apps, Exports::describe_apps)
    }

    fn describe_nodes(&mut self, nodes: &[NodeFacts]) -> Result<(), Fault> {
        self.describe(nodes, Exports::describe_nodes)
    }

    fn keys(&mut self, now: f64, rows: &[Row], out: &mut Vec<Key>) -> Result<(), Fault> {
        self.ask(Question::Keys { now }, rows, Row::columns, |keys| out.extend_from_slice(keys))
    }

    fn score_nodes(
        &mut self,
        now: f64,
        ask: &AskRow,
        nodes: &[NodeRow],
        out: &mut Vec<f64>,
    ) -> Result<(), Fault> {
        self.ask(Question::Nodes { now, ask }, nodes, NodeRow::columns, |scores: &[[f64; 1]]| {
            out.extend_from_slice(scores.as_flattened())
        })
    }

    fn score_victims(
        &mut self,
        now: f64,
        queue: u32,
        victims: &[VictimRow],
        out: &mut Vec<f64>,
    ) -> Result<(), Fault> {
        self.ask(
            Question::Victims { now, queue },
            victims,
            VictimRow::columns,
            |scores: &[[f64; 1]]| out.extend_from_slice(scores.as_flattened()),
        )
    }
}

impl From<&QueueFacts> for wit::QueueFacts {
    fn from(queue: &QueueFacts) -> Self {
        let QueueFacts { id, parent, path, leaf, ordering, size_based_weight } = queue.clone();
        let ordering = match ordering {
            Ordering::Fifo => wit::Ordering::Fifo,
            Ordering::Fair => wit::Ordering::Fair,
            Ordering::Drf => wit::Ordering::Drf,
            Ordering::Utilization => wit::Ordering::Utilization,
            Ordering::PriorityUtilization => wit::Ordering::PriorityUtilization,
        };
        Self { id, parent, path, leaf, ordering, size_based_weight }
    }
}

impl From<&AppFacts> for wit::AppFacts {
    fn from(app: &AppFacts) -> Self {
        let AppFacts { id, queue, application_id, name, user, tags, priority, submitted, deadline } =
            app.clone();
        Self { id, queue, application_id, name, user, tags, priority, submitted, deadline }
    }
}

impl From<&NodeFacts> for wit::NodeFacts {
    fn from(node: &NodeFacts) -> Self {
        let NodeFacts { id, host, rack, label } = node.clone();
        Self { id, host, rack, label }
    }
}
