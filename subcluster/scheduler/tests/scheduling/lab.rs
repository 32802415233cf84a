//! A scheduler on a virtual clock, with the bundled WebAssembly policies.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Duration;

use creel_model::{
    AppId, Ask, ContainerId, Explanation, Location, NodeId, QueueReport, Resource, Submission,
    Time, YarnError,
};
use creel_plugin_host::Host;
use creel_policy::scheduling::SchedulingPolicy;
use creel_queues::QueueConfig;
use creel_scheduler::{AppSpec, Decision, Grant, NodeSpec, Scheduler};
use toml::{Table, Value};

/// Hadoop's default container sizes, counted by memory alone.
const CAPACITY: &str = r#"calculator = "memory"
minimum-allocation = { memory = "1GiB", vcores = 1 }
allocation-step = { memory = "1GiB", vcores = 1 }"#;
const FAIR: &str = r#"scheduler = "fair"
order = "fair"
minimum-allocation = { memory = "1GiB", vcores = 1 }
allocation-step = { memory = "1GiB", vcores = 1 }"#;

pub fn bundled(name: &str) -> Box<dyn SchedulingPolicy> {
    static HOST: LazyLock<Host> = LazyLock::new(|| Host::with_fuel().unwrap());
    HOST.bundled_scheduling(name).unwrap()
}

/// So much memory, with one vcore.
pub fn gb(count: u64) -> Resource {
    Resource::new(count * 1024, 1)
}

pub fn node_id(number: usize) -> NodeId {
    NodeId { host: format!("host{number}").into(), port: 8041 }
}

/// A row that names a host or a rack.
pub fn at(place: &str, count: u32) -> Ask {
    Ask { location: Location::named(place.into()), ..Ask::anywhere(gb(1), count) }
}

pub fn labelled(label: &str, count: u32) -> Ask {
    Ask { label: Some(label.into()), ..Ask::anywhere(gb(1), count) }
}

/// An app with an unmanaged ApplicationMaster.
pub fn app(user: &str, queue: &str) -> AppSpec {
    AppSpec {
        id: AppId { cluster_timestamp: 1, sequence: 0 },
        user: user.into(),
        groups: Vec::new(),
        name: "test".into(),
        queue: queue.into(),
        priority: None,
        tags: BTreeSet::new(),
        label: None,
        lifetime: None,
        master_asks: Vec::new(),
        submitted: Time(0),
        recovered: false,
    }
}

pub fn managed(user: &str, queue: &str, master: Resource) -> AppSpec {
    AppSpec { master_asks: vec![Ask::anywhere(master, 1)], ..app(user, queue) }
}

pub fn gang(app: AppSpec) -> AppSpec {
    AppSpec { tags: [Submission::GANG_TAG.into()].into(), ..app }
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from: {text}");
    }
}

fn merge(table: &mut Table, more: Table) {
    for (key, value) in more {
        match (table.get_mut(&key), value) {
            (Some(Value::Table(inner)), Value::Table(more)) => merge(inner, more),
            (_, value) => drop(table.insert(key, value)),
        }
    }
}

fn load(queues: &Table) -> QueueConfig {
    let file = Table::from_iter([("queues".into(), queues.clone().into())]);
    creel_queues::load_text(&file.to_string(), None).unwrap().config
}

/// A `capacity-scheduler.xml` from lines of `key=value`, without the common prefix.
pub fn capacity_xml(properties: &str) -> QueueConfig {
    let property = |line: &str| {
        let (key, value) = line.split_once('=').unwrap();
        format!(
            "<property><name>yarn.scheduler.capacity.{key}</name><value>{value}</value></property>"
        )
    };
    let body: String = properties.split_whitespace().map(property).collect();
    creel_queues::load_text(&format!("<configuration>{body}</configuration>"), None).unwrap().config
}

pub struct Lab {
    pub scheduler: Scheduler,
    pub now: Time,
    /// The running containers, oldest first.
    pub running: Vec<Grant>,
    pub warned: BTreeSet<ContainerId>,
    pub preempted: Vec<ContainerId>,
    settings: Table,
    nodes: usize,
    apps: u32,
}

impl Lab {
    /// `settings` is the body of `[queues]`.
    pub fn new(settings: &str) -> Self {
        Self::over("", settings)
    }

    pub fn capacity(settings: &str) -> Self {
        Self::over(CAPACITY, settings)
    }

    pub fn fair(settings: &str) -> Self {
        Self::over(FAIR, settings)
    }

    fn over(defaults: &str, more: &str) -> Self {
        let mut settings = defaults.parse().unwrap();
        merge(&mut settings, more.parse().unwrap());
        let config = load(&settings);
        Self { settings, ..Self::with(config) }
    }

    pub fn with(config: QueueConfig) -> Self {
        let policy = bundled(config.scheduler.name());
        Self {
            scheduler: Scheduler::new(config, policy, 0),
            now: Time(0),
            running: Vec::new(),
            warned: BTreeSet::new(),
            preempted: Vec::new(),
            settings: Table::new(),
            nodes: 0,
            apps: 0,
        }
    }

    /// Nodes with so much memory, and vcores to spare.
    pub fn nodes(mut self, count: usize, gigabytes: u64) -> Self {
        (0..count).for_each(|_| self.add_node(Resource::new(gigabytes * 1024, 100)));
        self
    }

    pub fn add_node(&mut self, capacity: Resource) {
        self.try_node(capacity, "/default-rack", None).unwrap();
    }

    /// Nodes are named `host0`, `host1` and so on.
    pub fn try_node(
        &mut self,
        capacity: Resource,
        rack: &str,
        label: Option<&str>,
    ) -> Result<(), YarnError> {
        let (id, rack, label) = (node_id(self.nodes), rack.into(), label.map(Into::into));
        self.nodes += 1;
        self.scheduler.add_node(NodeSpec { id, rack, label, capacity }, self.now)
    }

    /// Lays `settings` over the present ones.
    pub fn refresh(&mut self, settings: &str) {
        merge(&mut self.settings, settings.parse().unwrap());
        self.scheduler.set_queues(load(&self.settings), self.now).unwrap();
        self.settle();
    }

    /// Admits the app and starts its first attempt, but schedules nothing. Tells its queue too.
    pub fn admit(&mut self, spec: AppSpec) -> Result<(AppId, String), YarnError> {
        self.apps += 1;
        let id = AppId { sequence: self.apps, ..spec.id };
        let admitted =
            self.scheduler.admit(AppSpec { id, submitted: self.now, ..spec }, self.now)?;
        self.scheduler.start_attempt(id.attempt(1), self.now);
        Ok((id, admitted.queue))
    }

    /// Submits an app and schedules.
    pub fn submit(&mut self, spec: AppSpec) -> AppId {
        let (id, _) = self.admit(spec).unwrap();
        self.settle();
        id
    }

    /// Submits an app that asks for containers, but schedules nothing.
    pub fn enter(&mut self, spec: AppSpec, count: u32, size: Resource) -> AppId {
        let (id, _) = self.admit(spec).unwrap();
        self.try_asks(id, &[Ask::anywhere(size, count)]).unwrap();
        id
    }

    /// Submits an app that asks for containers, and schedules.
    pub fn run(&mut self, spec: AppSpec, count: u32, size: Resource) -> AppId {
        let id = self.enter(spec, count, size);
        self.settle();
        id
    }

    pub fn try_asks(&mut self, app: AppId, asks: &[Ask]) -> Result<(), YarnError> {
        self.scheduler.update_asks(app.attempt(1), asks, &[], &[], self.now)
    }

    pub fn ask(&mut self, app: AppId, asks: &[Ask]) {
        self.try_asks(app, asks).unwrap();
        self.settle();
    }

    pub fn blacklist(&mut self, app: AppId, additions: &[&str], removals: &[&str]) {
        let owned = |names: &[&str]| names.iter().map(|name| name.to_string()).collect::<Vec<_>>();
        let (additions, removals) = (owned(additions), owned(removals));
        self.scheduler.update_asks(app.attempt(1), &[], &additions, &removals, self.now).unwrap();
        self.settle();
    }

    pub fn release(&mut self, container: ContainerId) {
        self.running.retain(|grant| grant.id != container);
        self.warned.remove(&container);
        self.scheduler.release(container, self.now);
    }

    /// Ends the app's oldest `count` tasks at one instant, and schedules.
    pub fn complete(&mut self, app: AppId, count: usize) {
        let tasks = self.grants(app).filter(|grant| !grant.is_master).take(count);
        tasks.map(|grant| grant.id).collect::<Vec<_>>().into_iter().for_each(|id| self.release(id));
        self.settle();
    }

    pub fn finish(&mut self, app: AppId) {
        self.running.retain(|grant| grant.id.app() != app);
        self.warned.retain(|container| container.app() != app);
        self.scheduler.remove_app(app, self.now);
        self.settle();
    }

    /// Schedules until nothing more is due at this instant, and audits the books.
    pub fn settle(&mut self) {
        for _ in 0..10_000 {
            if self.scheduler.next_wakeup().is_none_or(|time| time > self.now) {
                return self.scheduler.audit().unwrap();
            }
            let mut decisions = Vec::new();
            self.scheduler.schedule(self.now, 50, &mut decisions);
            decisions.into_iter().for_each(|decision| self.obey(decision));
        }
        panic!("the scheduler never comes to rest");
    }

    fn obey(&mut self, decision: Decision) {
        match decision {
            Decision::Grant(grant) => self.running.push(grant),
            Decision::Warn(id) => assert!(self.warned.insert(id), "{id} was warned twice"),
            Decision::Reprieve(id) => assert!(self.warned.remove(&id), "{id} was never warned"),
            Decision::Preempt(id) => {
                self.preempted.push(id);
                self.release(id);
            }
        }
    }

    pub fn wait_ms(&mut self, milliseconds: u64) {
        let end = self.now + Duration::from_millis(milliseconds);
        self.settle();
        while let Some(time) = self.scheduler.next_wakeup().filter(|time| *time <= end) {
            self.now = time;
            self.settle();
        }
        self.now = end;
    }

    pub fn wait(&mut self, seconds: u64) {
        self.wait_ms(seconds * 1000);
    }

    pub fn grants(&self, app: AppId) -> impl Iterator<Item = &Grant> {
        self.running.iter().filter(move |grant| grant.id.app() == app)
    }

    /// How many containers each app holds.
    pub fn held<const N: usize>(&self, apps: [AppId; N]) -> [usize; N] {
        apps.map(|app| self.grants(app).count())
    }

    /// Whose the running containers are, in the order granted.
    pub fn order(&self) -> Vec<AppId> {
        self.running.iter().map(|grant| grant.id.app()).collect()
    }

    pub fn hosts(&self, app: AppId) -> Vec<&str> {
        self.grants(app).map(|grant| &*grant.node.host).collect()
    }

    pub fn queue(&self, path: &str) -> QueueReport {
        self.scheduler.queue_reports().into_iter().find(|queue| queue.path == path).unwrap()
    }

    pub fn why(&self, app: AppId) -> Explanation {
        self.scheduler.why(app, self.now).expect("the app waits")
    }
}
