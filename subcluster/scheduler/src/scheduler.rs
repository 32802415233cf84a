use std::collections::BTreeSet;
use std::sync::Arc;

use creel_model::{AppId, ContainerId, ErrorKind, Parts, Time, YarnError};
use creel_policy::scheduling::SchedulingPolicy;
use creel_queues::{QueueConfig, SchedulerKind};

use crate::Decision;
use crate::limits::{Gate, Stale};
use crate::placement::{Advisor, Alarms, Outdated, Pass};
use crate::preemption::Preemptor;
use crate::state::{
    App, AppIx, Arena, Calculator, Cluster, Container, Directory, NodeIx, ResourceNames, Tree,
};

/// One subcluster's queues, apps and nodes. The same inputs always give the same decisions.
pub struct Scheduler {
    pub(crate) config: QueueConfig,
    pub(crate) parts: Arc<Parts>,
    pub(crate) epoch: u32,
    pub(crate) names: ResourceNames,
    pub(crate) cluster: Cluster,
    pub(crate) tree: Tree,
    pub(crate) apps: Arena<AppIx, App>,
    pub(crate) directory: Directory,
    pub(crate) gangs: BTreeSet<AppIx>,
    pub(crate) preemptor: Preemptor,
    pub(crate) advisor: Advisor,
    pub(crate) gate: Gate,
    pub(crate) stale: Stale,
    pub(crate) outdated: Outdated,
    pub(crate) alarms: Alarms,
    /// Nodes that gained space while there were reservations.
    pub(crate) freed_nodes: Vec<NodeIx>,
    pub(crate) reservations_made: u64,
    /// Granted, and not yet among their apps' containers. Empty except while placing.
    pub(crate) unfiled: Vec<(AppIx, ContainerId, Container)>,
    /// The latest time that it was told.
    pub(crate) now: Time,
    /// Whether `schedule` has work to do right away.
    pub(crate) due: bool,
    pub(crate) notices: Vec<String>,
    pub(crate) noticed_vcores: bool,
}

impl Scheduler {
    /// Container ids carry `epoch`.
    pub fn new(config: QueueConfig, policy: Box<dyn SchedulingPolicy>, epoch: u32) -> Self {
        let mut notices = Vec::new();
        let names = ResourceNames::default().with(&config.resource_types).unwrap_or_else(|error| {
            notices.push(error.message);
            ResourceNames::default()
        });
        let mut scheduler = Self {
            epoch,
            parts: Arc::default(),
            cluster: Cluster::new(Calculator::new(&config, &names)),
            names,
            tree: Tree::new(&config),
            apps: Arena::default(),
            directory: Directory::default(),
            gangs: BTreeSet::new(),
            preemptor: Preemptor::default(),
            advisor: Advisor::new(policy),
            gate: Gate::default(),
            stale: Stale::default(),
            outdated: Outdated::default(),
            alarms: Alarms::default(),
            freed_nodes: Vec::new(),
            reservations_made: 0,
            unfiled: Vec::new(),
            now: Time(0),
            due: false,
            notices,
            noticed_vcores: false,
            config,
        };
        scheduler.adopt_config();
        scheduler
    }

    /// Decides what it can in about `budget` steps; a grant is one step.
    pub fn schedule(&mut self, now: Time, budget: usize, out: &mut Vec<Decision>) {
        self.now = now;
        self.ring_alarms();
        self.settle_limits();
        self.settle_fair_shares();
        self.open_gate();
        self.brief_policy();

        let mut pass = Pass { budget, out };
        self.keep_promises(&mut pass);
        self.serve_reservations(&mut pass);
        self.due = !(self.freed_nodes.is_empty() && self.serve_line(&mut pass));
        self.file_grants();
        if !self.due {
            self.untangle_gangs(&mut pass);
            self.preempt(&mut pass);
        }
    }

    /// When `schedule` should next run if nothing else happens. It is not later than the present
    /// after any input, or if the budget ran out.
    pub fn next_wakeup(&self) -> Option<Time> {
        if self.due {
            return Some(self.now);
        }
        [self.next_alarm(), self.next_round(), self.next_settling()].into_iter().flatten().min()
    }

    /// Takes effect from the next decision. Apps are ranked anew as their queues come up.
    pub fn set_policy(&mut self, policy: Box<dyn SchedulingPolicy>, now: Time) {
        self.hear(now);
        self.advisor.replace(policy);
    }

    /// Warnings for the operator's log, each given once.
    pub fn take_notices(&mut self) -> Vec<String> {
        self.notices.extend(self.advisor.notice.take());
        std::mem::take(&mut self.notices)
    }

    /// Every input starts here.
    pub(crate) fn hear(&mut self, now: Time) {
        (self.now, self.due) = (now, true);
    }

    pub(crate) fn set_names(&mut self, names: ResourceNames) {
        self.cluster.calculator.learn_of(&names);
        self.names = names;
    }

    pub(crate) fn is_fair(&self) -> bool {
        self.config.scheduler == SchedulerKind::Fair
    }

    pub(crate) fn app(&self, id: AppId) -> Option<&App> {
        self.directory.find(id, &self.apps).map(|app| &self.apps[app])
    }

    #[inline]
    pub(crate) fn find_app(&self, id: AppId) -> Result<AppIx, YarnError> {
        let unknown = || ErrorKind::AppNotFound.because(format!("{id} is not being scheduled"));
        self.directory.find(id, &self.apps).ok_or_else(unknown)
    }
}
