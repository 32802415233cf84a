use std::time::Duration;

use creel_policy::Fault;
use creel_policy::scheduling::{
    AppFacts, AskRow, Interests, Key, NodeFacts, NodeRow, Ordering, QueueFacts, Row,
    SchedulingPolicy, VictimRow,
};
use wasmtime::Store;
use wasmtime::component::Instance;

use super::invalid_reply;
use crate::bindings::scheduling::SchedulingPlugin;
use crate::bindings::scheduling::exports::creel::plugin::scheduling as wit;
use crate::limits::{MAX_ROWS, MIN_REKEY_PERIOD};
use crate::sandbox::{Sandbox, State, World};
use crate::{Kind, LoadError};

pub(crate) struct Scheduling {
    sandbox: Sandbox<SchedulingPlugin>,
    interests: Interests,
    /// Kept between calls to spare each placement an allocation.
    columns: Vec<f64>,
}

impl World for SchedulingPlugin {
    const KIND: Kind = Kind::Scheduling;

    fn bind(store: &mut Store<State>, instance: &Instance) -> wasmtime::Result<Self> {
        Self::new(store, instance)
    }
}

impl Scheduling {
    pub(crate) fn new(mut sandbox: Sandbox<SchedulingPlugin>) -> Result<Self, LoadError> {
        let wanted = sandbox
            .call(|plugin, store| plugin.creel_plugin_scheduling().call_get_interests(store))
            .map_err(LoadError::Start)?;
        let interests = Interests {
            reads_apps: wanted.reads_apps,
            scores_nodes: wanted.scores_nodes,
            scores_victims: wanted.scores_victims,
            rekey_every: wanted
                .rekey_every_ms
                .map(|ms| Duration::from_millis(ms).max(MIN_REKEY_PERIOD)),
        };
        Ok(Self { sandbox, interests, columns: Vec::new() })
    }

    fn describe<'a, Facts, Told: From<&'a Facts>>(
        &mut self,
        facts: &'a [Facts],
        tell: impl Fn(&wit::Guest, &mut Store<State>, &[Told]) -> wasmtime::Result<()>,
    ) -> Result<(), Fault> {
        facts.chunks(MAX_ROWS).try_for_each(|facts| {
            let told: Vec<Told> = facts.iter().map(Told::from).collect();
            self.sandbox.call(|plugin, store| tell(plugin.creel_plugin_scheduling(), store, &told))
        })
    }

    /// Flattens `rows`, asks about them, and hands `take` the `PER_ROW` numbers for each.
    fn ask<R, const WIDTH: usize, const PER_ROW: usize>(
        &mut self,
        rows: &[R],
        columns: impl Fn(&R) -> [f64; WIDTH],
        call: impl Fn(&wit::Guest, &mut Store<State>, &[f64]) -> wasmtime::Result<Vec<f64>>,
        mut take: impl FnMut(&[[f64; PER_ROW]]),
    ) -> Result<(), Fault> {
        rows.chunks(MAX_ROWS).try_for_each(|rows| {
            self.columns.clear();
            rows.iter().for_each(|row| self.columns.extend_from_slice(&columns(row)));
            self.sandbox.call(|plugin, store| {
                let answers = call(plugin.creel_plugin_scheduling(), store, &self.columns)?;
                check(&answers, rows.len() * PER_ROW)?;
                take(answers.as_chunks().0);
                Ok(())
            })
        })
    }
}

fn check(answers: &[f64], expected: usize) -> wasmtime::Result<()> {
    if answers.len() != expected {
        return Err(invalid_reply(format!(
            "gave {} numbers in place of {expected}",
            answers.len()
        )));
    }
    if answers.iter().any(|answer| answer.is_nan()) {
        return Err(invalid_reply("answered with NaN"));
    }
    Ok(())
}

impl SchedulingPolicy for Scheduling {
    /// Only this call replaces an instance after a fault, since a new one knows no ids.
    fn describe_queues(&mut self, queues: &[QueueFacts]) -> Result<(), Fault> {
        self.sandbox.revive();
        self.describe(queues, |guest, store, queues| guest.call_describe_queues(store, queues))
    }

    fn interests(&self, _queue: u32) -> Interests {
        self.interests
    }

    fn describe_apps(&mut self, apps: &[AppFacts]) -> Result<(), Fault> {
        self.describe(apps, |guest, store, apps| guest.call_describe_apps(store, apps))
    }

    fn describe_nodes(&mut self, nodes: &[NodeFacts]) -> Result<(), Fault> {
        self.describe(nodes, |guest, store, nodes| guest.call_describe_nodes(store, nodes))
    }

    fn keys(&mut self, now: f64, rows: &[Row], out: &mut Vec<Key>) -> Result<(), Fault> {
        self.ask(
            rows,
            Row::columns,
            |guest, store, rows| guest.call_keys(store, now, rows),
            |keys| out.extend_from_slice(keys),
        )
    }

    fn score_nodes(
        &mut self,
        now: f64,
        ask: &AskRow,
        nodes: &[NodeRow],
        out: &mut Vec<f64>,
    ) -> Result<(), Fault> {
        self.ask(
            nodes,
            NodeRow::columns,
            |guest, store, nodes| guest.call_score_nodes(store, now, &ask.columns(), nodes),
            |scores: &[[f64; 1]]| out.extend_from_slice(scores.as_flattened()),
        )
    }

    fn score_victims(
        &mut self,
        now: f64,
        queue: u32,
        victims: &[VictimRow],
        out: &mut Vec<f64>,
    ) -> Result<(), Fault> {
        self.ask(
            victims,
            VictimRow::columns,
            |guest, store, victims| guest.call_score_victims(store, now, queue, victims),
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
