//! Asks a shadow what the live plugin was asked, and finds where they would choose differently.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use creel_daemon::lock;
use creel_policy::Fault;
use creel_policy::scheduling::{
    AppFacts, Key, NodeFacts, NodeRow, QueueFacts, Row, SchedulingPolicy,
};

use super::notes::Notes;
use super::shadow::Event;
use crate::loaded::Loaded;

pub(super) struct Judge {
    plugin: Arc<Loaded>,
    policy: Box<dyn SchedulingPolicy>,
    notes: Arc<Mutex<Notes>>,
    known: Known,
}

#[derive(Default)]
struct Known {
    queues: BTreeMap<u32, QueueFacts>,
    apps: BTreeMap<u32, AppFacts>,
    nodes: BTreeMap<u32, NodeFacts>,
    /// For each queue, the two children that were last keyed while they wanted more.
    rivals: HashMap<u32, Vec<Keyed>>,
}

#[derive(Clone, Copy)]
struct Keyed {
    row: Row,
    live: Key,
    shadow: Key,
}

impl Judge {
    pub fn new(
        plugin: Arc<Loaded>,
        policy: Box<dyn SchedulingPolicy>,
        notes: Arc<Mutex<Notes>>,
    ) -> Self {
        Self { plugin, policy, notes, known: Known::default() }
    }

    pub fn run(mut self, events: impl Iterator<Item = Event>) {
        let mut has_forgotten = false;
        for event in events {
            self.known.learn(&event);
            let outcome = if has_forgotten { self.remind() } else { self.hear(event) };
            has_forgotten = outcome.inspect_err(|fault| self.plugin.note_fault(fault)).is_err();
            if has_forgotten && self.plugin.is_benched() {
                return;
            }
        }
    }

    fn remind(&mut self) -> Result<(), Fault> {
        let mut queues: Vec<_> = self.known.queues.values().cloned().collect();
        queues.sort_by_key(|queue| queue.path.len());
        self.hear(Event::Queues(queues))?;
        self.hear(Event::Apps(self.known.apps.values().cloned().collect()))?;
        self.hear(Event::Nodes(self.known.nodes.values().cloned().collect()))
    }

    fn hear(&mut self, event: Event) -> Result<(), Fault> {
        let (wants, mut scores) = (self.policy.interests(0), Vec::new());
        match event {
            Event::Queues(queues) => self.policy.describe_queues(&queues)?,
            Event::Apps(apps) if wants.reads_apps => self.policy.describe_apps(&apps)?,
            Event::Nodes(nodes) if wants.scores_nodes => self.policy.describe_nodes(&nodes)?,
            Event::Apps(_) | Event::Nodes(_) => {}
            Event::Keys { now, rows, live } => {
                let mut keys = Vec::new();
                self.policy.keys(now, &rows, &mut keys)?;
                lock(&self.notes).keyed(&self.plugin, now, &rows, &keys);
                for ((row, live), shadow) in rows.into_iter().zip(live).zip(keys) {
                    self.compare_order(Keyed { row, live, shadow });
                }
            }
            Event::NodeScores { now, ask, rows, live } => {
                if wants.scores_nodes {
                    self.policy.score_nodes(now, &ask, &rows, &mut scores)?;
                }
                let subject = || format!("the node for {}", self.known.app(ask.app));
                self.compare_choice(&live, &scores, subject, |at| self.known.node(&rows[at]));
            }
            Event::VictimScores { now, queue, rows, live } => {
                if wants.scores_victims {
                    self.policy.score_victims(now, queue, &rows, &mut scores)?;
                }
                let subject = || format!("the victim in {}", self.known.queue(queue));
                let victim = |at: usize| format!("#{at}, of {}", self.known.app(rows[at].app));
                self.compare_choice(&live, &scores, subject, victim);
            }
        }
        Ok(())
    }

    /// Two plugins' keys mean nothing to each other, so it compares how they order a pair.
    fn compare_order(&mut self, new: Keyed) {
        let rivals = self.known.rivals.entry(new.row.parent).or_default();
        rivals.retain(|old| (old.row.is_app, old.row.id) != (new.row.is_app, new.row.id));
        if new.row.demand_mb <= new.row.used_mb {
            return;
        }
        let old = rivals.pop();
        *rivals = old.into_iter().chain([new]).collect();
        let Some(old) = old else { return };

        let [old_name, new_name] = [old, new].map(|keyed| self.known.name(&keyed.row));
        let tie = old.row.submitted.total_cmp(&new.row.submitted).then(old_name.cmp(new_name));
        let first = |old: Key, new: Key| {
            let order = old.partial_cmp(&new).unwrap_or(Ordering::Equal).then(tie);
            if order.is_le() { old_name } else { new_name }
        };
        let (live, shadow) = (first(old.live, new.live), first(old.shadow, new.shadow));
        let queue = self.known.queue(new.row.parent);
        let difference = || format!("the first served in {queue}: live {live}; shadow {shadow}");
        self.plugin.note_comparison((live != shadow).then(difference));
    }

    fn compare_choice(
        &self,
        live: &[f64],
        shadow: &[f64],
        subject: impl Fn() -> String,
        name: impl Fn(usize) -> String,
    ) {
        let best = |scores: &[f64]| {
            (0..scores.len()).fold(0, |best, at| if scores[at] < scores[best] { at } else { best })
        };
        let (live, shadow) = (best(live), best(shadow));
        let difference = || format!("{}: live {}; shadow {}", subject(), name(live), name(shadow));
        self.plugin.note_comparison((live != shadow).then(difference));
    }
}

impl Known {
    fn learn(&mut self, event: &Event) {
        match event {
            Event::Queues(queues) => {
                self.queues.extend(queues.iter().map(|queue| (queue.id, queue.clone())));
                self.rivals.clear();
            }
            Event::Apps(apps) => {
                for app in apps {
                    let former = self.apps.insert(app.id, app.clone());
                    if let Some(rivals) = former.and_then(|app| self.rivals.get_mut(&app.queue)) {
                        rivals.retain(|rival| !rival.row.is_app || rival.row.id != app.id);
                    }
                }
            }
            Event::Nodes(nodes) => {
                self.nodes.extend(nodes.iter().map(|node| (node.id, node.clone())));
            }
            Event::Keys { .. } | Event::NodeScores { .. } | Event::VictimScores { .. } => {}
        }
    }

    fn name(&self, row: &Row) -> &str {
        if row.is_app { self.app(row.id) } else { self.queue(row.id) }
    }

    fn app(&self, id: u32) -> &str {
        self.apps.get(&id).map_or("", |app| &app.application_id)
    }

    fn queue(&self, id: u32) -> &str {
        self.queues.get(&id).map_or("", |queue| &queue.path)
    }

    fn node(&self, row: &NodeRow) -> String {
        let host = self.nodes.get(&row.id).map_or("", |node| &node.host);
        format!("{host} ({} MiB free)", row.free_mb)
    }
}
