//! The core on a hand-wound clock, with a store and routers that answer at once.

mod adjustments;
mod apps;
mod census;
mod containers;
mod decommission;
mod federation;
mod files;
mod keys;
mod metering;
mod node_terms;
mod nodes;
mod span;
mod stock_nodes;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use creel_api::federation::{Announcement, Lease, Verdict};
use creel_api::member::{Delivery, Receipt};
use creel_config::Config;
use creel_model::*;
use creel_queues::QueueConfig;
use creel_scheduler::Scheduler;
use creel_store::{Memory, Store};
use futures_util::FutureExt;

use super::{KeyRing, Launch, Manager, SpanCall};
use crate::record::{AppRecord, Incarnation};
use crate::snapshot::Snapshot;

const GIB: Resource = Resource::new(1024, 1);
const NODE_SIZE: Resource = Resource::new(8192, 8);
const MINUTE: Duration = Duration::from_mins(1);

struct Rig {
    config: Config,
    manager: Manager,
    now: Time,
    seen: Snapshot,
    stored: BTreeMap<AppId, AppRecord>,
    store: Arc<dyn Store>,
    launches: Vec<Launch>,
    announcements: Vec<Announcement>,
    span_calls: Vec<SpanCall>,
    /// What the one node holds, and the id of the last reply that it saw.
    held: BTreeMap<ContainerId, ContainerStatus>,
    beat: i32,
}

fn node() -> NodeId {
    NodeId { host: "n1".into(), port: 1 }
}

fn app(sequence: u32) -> AppId {
    AppId { cluster_timestamp: 1, sequence }
}

fn delivery(sequence: u32, adjust: impl FnOnce(&mut Submission)) -> Delivery {
    let mut submission =
        Submission { master_asks: vec![Ask::anywhere(GIB, 1)], ..Submission::new(app(sequence)) };
    adjust(&mut submission);
    Delivery {
        submission,
        user: "ann".into(),
        groups: Vec::new(),
        submitted: Time(1000),
        past: Default::default(),
    }
}

fn start_manager(config: &Config, restarts: u32, started: Time) -> Manager {
    let incarnation = Incarnation { restarts, ..Incarnation::first(started) };
    let keys = KeyRing::new(creel_protocol::Secret::new("s"), config.tokens.roll_interval);
    let policy = creel_plugin_native::scheduling("capacity").unwrap();
    let scheduler = Scheduler::new(QueueConfig::default(), policy, restarts);
    Manager::new(config.manager.clone(), config.limits.clone(), incarnation, keys, scheduler)
}

impl Rig {
    /// A manager with one node of 8 GiB.
    fn new(settings: &str) -> Self {
        let (config, now) = (toml::from_str(settings).unwrap(), Time(1000));
        let mut rig = Self {
            manager: start_manager(&config, 0, now),
            config,
            now,
            seen: Snapshot::default(),
            stored: BTreeMap::new(),
            store: Arc::new(Memory::default()),
            launches: Vec::new(),
            announcements: Vec::new(),
            span_calls: Vec::new(),
            held: BTreeMap::new(),
            beat: 0,
        };
        rig.register_node(NODE_SIZE);
        rig
    }

    fn settle(&mut self) {
        for _ in 0..4 {
            let outbox = self.manager.advance(self.now);
            self.store.commit_each(outbox.writes).now_or_never().unwrap().unwrap();
            self.launches.extend(outbox.launches);
            self.span_calls.extend(outbox.span_calls);
            self.announcements.extend(outbox.announcements);
            let records = self.store.read_all::<AppRecord>().now_or_never().unwrap().unwrap();
            self.stored = records.into_iter().map(|it| (it.delivery.submission.id, it)).collect();
            self.manager.saved(&outbox.saving, self.now);
        }
        self.now.0 += 100;
        self.seen = self.manager.publish(self.now).unwrap_or(self.seen.clone());
        assert_eq!(self.manager.scheduler.audit(), Ok(()));
    }

    /// The node goes on beating.
    fn wait(&mut self, span: Duration) {
        self.now = self.now + span;
        self.heartbeat();
    }

    fn restart(&mut self) {
        self.manager = start_manager(&self.config, self.manager.incarnation.restarts + 1, self.now);
        let (terms, labels) = crate::read_membership(&*self.store).now_or_never().unwrap().unwrap();
        self.manager.recover_membership(terms, labels, self.now).unwrap();
        self.manager.recover_apps(self.stored.values().cloned().collect(), self.now);
        self.settle();
    }

    fn registration(&self) -> NodeRegistration {
        let recovered = |status: &ContainerStatus| RecoveredContainer {
            status: status.clone(),
            size: GIB,
            priority: 0,
            request_id: 0,
            created: Time(0),
            version: 0,
        };
        NodeRegistration {
            node: node(),
            http_port: 2,
            capacity: NODE_SIZE,
            version: String::new(),
            stock: false,
            label: None,
            rack: None,
            containers: self.held.values().map(recovered).collect(),
            apps: Vec::new(),
        }
    }

    fn register_node(&mut self, capacity: Resource) -> NodeWelcome {
        let registration = NodeRegistration { capacity, ..self.registration() };
        self.beat = 0;
        let welcome = self.manager.register_node(registration, self.now);
        self.settle();
        welcome
    }

    fn next_beat(&self, response_id: i32, healthy: bool) -> Heartbeat {
        let health = NodeHealth { healthy, report: String::new(), checked: self.now };
        let containers = self.held.values().cloned().collect();
        Heartbeat {
            node: node(),
            response_id,
            containers,
            health,
            usage: Default::default(),
            container_key_id: Some(1),
            node_key_id: Some(1),
            keep_alive: Vec::new(),
        }
    }

    fn beat_with(&mut self, response_id: i32, healthy: bool) -> HeartbeatReply {
        let reply = self.manager.heartbeat(self.next_beat(response_id, healthy), self.now);
        self.beat = reply.response_id;
        self.held.retain(|id, _| !reply.containers_to_forget.contains(id));
        self.settle();
        reply
    }

    fn heartbeat(&mut self) -> HeartbeatReply {
        self.beat_with(self.beat, true)
    }

    fn submit(&mut self, delivery: Delivery) -> Result<Receipt, YarnError> {
        let receipt = self.manager.submit(delivery, self.now);
        self.settle();
        receipt
    }

    fn register_master(&mut self, attempt: AttemptId) {
        self.manager.register_master(attempt, MasterRegistration::default(), self.now).unwrap();
    }

    /// Starts the master that was last ordered, and registers it.
    fn start_master(&mut self) -> (AttemptId, ContainerId) {
        let attempt = self.launches.pop().expect("a launch").attempt;
        self.manager.launch_ended(attempt, &node(), Ok(()), self.now);
        self.register_master(attempt);
        self.settle();
        let master = self.seen.attempt(attempt).unwrap().master_container.unwrap();
        self.run(master);
        (attempt, master)
    }

    fn running_app(&mut self, adjust: impl FnOnce(&mut Submission)) -> (AttemptId, ContainerId) {
        self.submit(delivery(1, adjust)).unwrap();
        self.start_master()
    }

    fn allocate(
        &mut self,
        attempt: AttemptId,
        response_id: i32,
        count: u32,
    ) -> Result<Allocation, YarnError> {
        let asks = (count > 0).then(|| Ask::anywhere(GIB, count)).into_iter().collect();
        let reply = self.manager.allocate(
            attempt,
            Allocate { response_id, asks, ..Default::default() },
            self.now,
        );
        self.settle();
        reply
    }

    /// The first call of an attempt asks for one container, which starts.
    fn running_task(&mut self, attempt: AttemptId) -> ContainerId {
        let task = self.allocate(attempt, 0, 1).unwrap().granted[0].id;
        self.run(task);
        task
    }

    fn run(&mut self, id: ContainerId) {
        self.held.insert(id, ContainerStatus::running(id));
        self.heartbeat();
    }

    fn exit(&mut self, id: ContainerId, exit: ExitStatus) -> HeartbeatReply {
        self.held.insert(id, ContainerStatus::complete(id, exit, "boom"));
        self.heartbeat()
    }

    fn finish(&mut self, attempt: AttemptId) -> Result<(), YarnError> {
        let exit = MasterExit {
            final_status: FinalStatus::Succeeded,
            diagnostics: String::new(),
            tracking_url: String::new(),
        };
        let outcome = self.manager.finish_master(attempt, exit, self.now);
        self.settle();
        outcome
    }

    fn grant_lease(&mut self, moved: &[(AppId, u32)]) {
        self.manager.lease_granted(
            &Lease { epoch: 0, duration: MINUTE, active_apps: None, version: String::new() },
            self.now,
            moved,
            self.now,
        );
        self.settle();
    }

    fn answer(&mut self, verdict: Verdict) -> Announcement {
        let announcement = self.announcements.pop().expect("an announcement");
        self.manager.announced(&announcement, verdict, self.now);
        self.settle();
        announcement
    }

    fn node_report(&self) -> &NodeReport {
        &self.seen.nodes[&node()]
    }

    fn report(&self) -> &AppReport {
        &self.seen.app(app(1)).unwrap().report
    }
}
