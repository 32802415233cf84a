//! Sends each of a scheduler's questions to the plugin in charge of the queue.

use std::sync::{Arc, Mutex};

use creel_daemon::lock;
use creel_plugin_host::Plugin;
use creel_policy::scheduling::{
    AppFacts, AskRow, Interests, Key, NodeFacts, NodeRow, QueueFacts, Row, SchedulingPolicy,
    VictimRow,
};
use creel_policy::{Fault, FaultKind};

use super::in_charge;
use super::notes::{Notes, slot};
use super::shadow::{Event, Shadow};
use crate::loaded::Loaded;

pub(super) struct Composite {
    contenders: Vec<Arc<Loaded>>,
    /// Those in charge, the nearest to the leaves first.
    instances: Vec<Instance>,
    /// By queue id, an index into `instances`.
    owners: Vec<usize>,
    shadows: Vec<Shadow>,
    notes: Arc<Mutex<Notes>>,
}

struct Instance {
    plugin: Arc<Loaded>,
    policy: Box<dyn SchedulingPolicy>,
}

impl Instance {
    fn call(
        &mut self,
        call: impl FnOnce(&mut dyn SchedulingPolicy) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.plugin.calls.inc();
        call(self.policy.as_mut()).inspect_err(|fault| self.plugin.note_fault(fault))
    }

    /// A plugin wants the same for every queue.
    fn interests(&self) -> Interests {
        self.policy.interests(0)
    }
}

impl Composite {
    pub fn start(
        contenders: Vec<Arc<Loaded>>,
        shadows: Vec<Arc<Loaded>>,
        notes: Arc<Mutex<Notes>>,
    ) -> Self {
        let shadows = shadows.into_iter().filter_map(|it| Shadow::start(it, &notes)).collect();
        let mut composite =
            Self { contenders, instances: Vec::new(), owners: Vec::new(), shadows, notes };
        // The scheduler's first call tries again, and reports the fault.
        let _ = composite.seat();
        composite
    }

    /// Starts whoever should be in charge and is not running.
    fn seat(&mut self) -> Result<(), Fault> {
        let mut running = std::mem::take(&mut self.instances);
        for plugin in in_charge(&self.contenders).into_iter().cloned() {
            let instance = match running.iter().position(|it| Arc::ptr_eq(&it.plugin, &plugin)) {
                Some(index) => running.swap_remove(index),
                None => {
                    let started = plugin.start(Plugin::scheduling);
                    Instance { policy: started.inspect_err(|f| plugin.note_fault(f))?, plugin }
                }
            };
            self.instances.push(instance);
        }
        Ok(())
    }

    fn owner(&self, queue: u32) -> usize {
        self.owners.get(queue as usize).copied().unwrap_or(usize::MAX)
    }

    fn instance(&mut self, owner: usize) -> Result<&mut Instance, Fault> {
        let missing = || FaultKind::Trap.because("no scheduling plugin has started");
        self.instances.get_mut(owner).ok_or_else(missing)
    }

    fn tell_each(
        &mut self,
        wants: fn(Interests) -> bool,
        tell: impl Fn(&mut dyn SchedulingPolicy) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let interested = self.instances.iter_mut().filter(|it| wants(it.interests()));
        interested.into_iter().try_for_each(|instance| instance.call(&tell))
    }

    fn tell_shadows(&mut self, event: impl Fn() -> Event) {
        self.shadows.retain(|shadow| shadow.send(event()));
    }

    /// Appends to `out` the keys of rows that have one owner.
    fn keys_from(
        &mut self,
        owner: usize,
        now: f64,
        rows: &[Row],
        out: &mut Vec<Key>,
    ) -> Result<(), Fault> {
        let (Self { instances, notes, .. }, first) = (&mut *self, out.len());
        let Some(instance) = instances.get_mut(owner) else {
            return self.instance(owner).map(drop);
        };
        instance.call(|policy| policy.keys(now, rows, out))?;
        lock(notes).keyed(&instance.plugin, now, rows, &out[first..]);
        Ok(())
    }
}

impl SchedulingPolicy for Composite {
    /// A scheduler starts again from here after a fault, so this is where a stand-in takes over.
    fn describe_queues(&mut self, queues: &[QueueFacts]) -> Result<(), Fault> {
        self.seat()?;
        for queue in queues {
            let mut scopes = self.instances.iter().map(|it| &it.plugin.release.scope);
            let found = scopes.clone().position(|scope| scope.covers_queue(&queue.path));
            let owner = found.expect("the default covers every queue");
            *slot(&mut self.owners, queue.id) = owner;
            let depth = scopes.nth(owner).map_or(0, |scope| scope.depth());
            self.shadows.iter_mut().for_each(|shadow| shadow.consider(queue, depth));
        }
        self.tell_shadows(|| Event::Queues(queues.to_vec()));
        self.tell_each(|_| true, |policy| policy.describe_queues(queues))
    }

    fn interests(&self, queue: u32) -> Interests {
        let owner = self.instances.get(self.owner(queue));
        let live = owner.map(Instance::interests).unwrap_or_default();
        let shadows = self.shadows.iter().filter(|shadow| shadow.covers(queue));
        // The notes want every app described.
        shadows.map(Shadow::interests).fold(Interests { reads_apps: true, ..live }, |all, more| {
            Interests {
                scores_nodes: all.scores_nodes || more.scores_nodes,
                scores_victims: all.scores_victims || more.scores_victims,
                ..all
            }
        })
    }

    fn describe_apps(&mut self, apps: &[AppFacts]) -> Result<(), Fault> {
        let mut notes = lock(&self.notes);
        for app in apps {
            if let Some(owner) = self.instances.get(self.owner(app.queue)) {
                notes.described(&owner.plugin, app, owner.interests().reads_apps);
            }
        }
        drop(notes);
        self.tell_shadows(|| Event::Apps(apps.to_vec()));
        self.tell_each(|wants| wants.reads_apps, |policy| policy.describe_apps(apps))
    }

    fn describe_nodes(&mut self, nodes: &[NodeFacts]) -> Result<(), Fault> {
        lock(&self.notes).name_nodes(nodes);
        self.tell_shadows(|| Event::Nodes(nodes.to_vec()));
        self.tell_each(|wants| wants.scores_nodes, |policy| policy.describe_nodes(nodes))
    }

    fn keys(&mut self, now: f64, rows: &[Row], out: &mut Vec<Key>) -> Result<(), Fault> {
        let mut rest = rows;
        while let Some(first) = rest.first() {
            let owner = self.owner(first.parent);
            let run = rest.iter().take_while(|row| self.owner(row.parent) == owner).count();
            self.keys_from(owner, now, &rest[..run], out)?;
            rest = &rest[run..];
        }
        for shadow in self.shadows.iter().filter(|shadow| shadow.has_room()) {
            let keyed = rows.iter().copied().zip(out.iter().copied());
            let (rows, live) = keyed.filter(|(row, _)| shadow.covers(row.parent)).unzip();
            shadow.send(Event::Keys { now, rows, live });
        }
        Ok(())
    }

    fn score_nodes(
        &mut self,
        now: f64,
        ask: &AskRow,
        nodes: &[NodeRow],
        out: &mut Vec<f64>,
    ) -> Result<(), Fault> {
        let instance = self.instance(self.owner(ask.queue))?;
        if instance.interests().scores_nodes {
            instance.call(|policy| policy.score_nodes(now, ask, nodes, out))?;
            let plugin = instance.plugin.clone();
            lock(&self.notes).scored_nodes(&plugin, now, ask, nodes, out);
        }
        // Equal scores leave the choice to the scheduler.
        out.resize(nodes.len(), 0.0);
        for shadow in self.shadows.iter().filter(|it| it.covers(ask.queue) && it.has_room()) {
            shadow.send(Event::NodeScores {
                now,
                ask: *ask,
                rows: nodes.into(),
                live: out.clone(),
            });
        }
        Ok(())
    }

    fn score_victims(
        &mut self,
        now: f64,
        queue: u32,
        victims: &[VictimRow],
        out: &mut Vec<f64>,
    ) -> Result<(), Fault> {
        let instance = self.instance(self.owner(queue))?;
        if instance.interests().scores_victims {
            instance.call(|policy| policy.score_victims(now, queue, victims, out))?;
            let plugin = instance.plugin.clone();
            lock(&self.notes).scored_victims(&plugin, now, victims, out);
        }
        out.resize(victims.len(), 0.0);
        for shadow in self.shadows.iter().filter(|it| it.covers(queue) && it.has_room()) {
            shadow.send(Event::VictimScores {
                now,
                queue,
                rows: victims.into(),
                live: out.clone(),
            });
        }
        Ok(())
    }
}
