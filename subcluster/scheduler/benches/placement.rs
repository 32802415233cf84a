//! The cost of a placement on a full cluster under steady churn, in thread CPU time.
//!
//! Containers end at random, each app asks for a replacement, and the scheduler runs after every
//! few ends. A placement's cost includes its release, its ask and this harness.
//! One figure has the ends announced together first, as a manager announces a heartbeat's.
//! Arguments choose the schedulers: `capacity`, `fair`, or by default both.

use std::time::Duration;

use creel_model::{AppId, Ask, ContainerId, NodeId, Resource, Time};
use creel_plugin_host::Host;
use creel_policy::scheduling::SchedulingPolicy;
use creel_scheduler::{AppSpec, Decision, NodeSpec, Scheduler};
use nix::time::{ClockId, clock_gettime};

/// The daemons' own.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const NODES: u32 = 10_000;
const APPS: u32 = 10_000;
/// Three levels of ten.
const LEAVES: u32 = 1_000;
const USERS_PER_LEAF: u32 = 3;
const NODE: Resource = Resource::new(64 * 1024, 32);
const SIZES: [(u64, u64); 6] = [(1, 1), (2, 1), (3, 1), (4, 2), (6, 2), (8, 4)];
/// With these sizes, the apps want about twice what the cluster holds.
const CONTAINERS_PER_APP: u32 = 32;
const ENDS_PER_SCHEDULE: usize = 8;
const BUDGET: usize = 1_000;
const PLACEMENTS_PER_SAMPLE: u64 = 50_000;
const SAMPLES: usize = 9;

fn cpu_time<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let now = || Duration::from(clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).unwrap());
    let start = now();
    let result = work();
    (now() - start, result)
}

fn leaf(number: u32) -> String {
    format!("root.a{}.b{}.c{}", number / 100, number / 10 % 10, number % 10)
}

fn queue_file(kind: &str, leaves: u32) -> String {
    let settings = match kind {
        "capacity" => "user-limit-factor = 4\nminimum-user-limit-percent = 50",
        _ => "order = 'drf'",
    };
    let queues: String = (0..leaves).map(|number| format!("[queues.{}]\n", leaf(number))).collect();
    format!("[queues]\nscheduler = '{kind}'\n{settings}\n{queues}")
}

fn app_id(sequence: u32) -> AppId {
    AppId { cluster_timestamp: 1, sequence }
}

struct Churn {
    scheduler: Scheduler,
    now: Time,
    /// The sequence numbers of an app and its container. Whole ids would crowd the cache.
    running: Vec<(u32, u32)>,
    /// By app.
    wanted: Vec<u32>,
    decisions: Vec<Decision>,
    placements: u64,
    random: u64,
    announces: bool,
    longest_call: Option<Duration>,
}

impl Churn {
    fn new(kind: &str, scale: u32, leaves: u32, policy: Box<dyn SchedulingPolicy>) -> Self {
        let config = creel_queues::load_text(&queue_file(kind, leaves), None).unwrap().config;
        let mut churn = Self {
            scheduler: Scheduler::new(config, policy, 0),
            now: Time(0),
            running: Vec::new(),
            wanted: vec![0; (APPS * scale) as usize],
            decisions: Vec::new(),
            placements: 0,
            random: 1,
            announces: false,
            longest_call: None,
        };
        for number in 0..NODES * scale {
            let id = NodeId { host: format!("host{number}").into(), port: 8041 };
            let rack = format!("/rack{}", number / 40);
            let node = NodeSpec { id, rack, label: None, capacity: NODE };
            churn.scheduler.add_node(node, churn.now).unwrap();
        }
        (0..APPS * scale).for_each(|number| churn.submit(number, leaves));
        churn.schedule();
        churn.run(4 * PLACEMENTS_PER_SAMPLE);
        churn
    }

    fn submit(&mut self, number: u32, leaves: u32) {
        let spec = AppSpec {
            id: app_id(number),
            user: format!("user{}", number / leaves % USERS_PER_LEAF),
            groups: Vec::new(),
            name: "churn".into(),
            queue: leaf(number % leaves),
            priority: None,
            tags: Default::default(),
            label: None,
            lifetime: Some(Duration::from_hours(1)),
            master_asks: Vec::new(),
            submitted: self.now,
            recovered: false,
        };
        self.scheduler.admit(spec, self.now).unwrap();
        self.scheduler.start_attempt(app_id(number).attempt(1), self.now);
        self.ask(number, CONTAINERS_PER_APP);
    }

    fn ask(&mut self, app: u32, more: u32) {
        self.wanted[app as usize] += more;
        let (gigabytes, vcores) = SIZES[(app + app / LEAVES) as usize % SIZES.len()];
        let ask = Ask::anywhere(Resource::new(gigabytes * 1024, vcores), self.wanted[app as usize]);
        self.scheduler.update_asks(app_id(app).attempt(1), &[ask], &[], &[], self.now).unwrap();
    }

    fn schedule(&mut self) {
        while self.scheduler.next_wakeup().is_some_and(|time| time <= self.now) {
            let mut call = || self.scheduler.schedule(self.now, BUDGET, &mut self.decisions);
            match &mut self.longest_call {
                Some(longest) => *longest = cpu_time(call).0.max(*longest),
                None => call(),
            }
            for decision in self.decisions.drain(..) {
                let Decision::Grant(grant) = decision else { panic!("preemption is off") };
                self.wanted[grant.id.app().sequence as usize] -= 1;
                self.running.push((grant.id.app().sequence, grant.id.sequence() as u32));
                self.placements += 1;
            }
        }
    }

    /// The next container to end.
    fn choose(&mut self) -> ContainerId {
        self.random = self.random.wrapping_mul(6364136223846793005).wrapping_add(1);
        let place = (self.random >> 32) as u32 % self.running.len() as u32;
        let (app, sequence) = self.running.swap_remove(place as usize);
        app_id(app).attempt(1).container(0, sequence.into())
    }

    fn replace(&mut self, container: ContainerId) {
        self.scheduler.release(container, self.now);
        self.ask(container.app().sequence, 1);
    }

    /// Churns for at least `placements`, and tells the nanoseconds that each took.
    fn run(&mut self, placements: u64) -> f64 {
        let before = self.placements;
        let (spent, ()) = cpu_time(|| {
            while self.placements < before + placements {
                self.now = self.now + Duration::from_millis(1);
                let ended = [(); ENDS_PER_SCHEDULE].map(|()| self.choose());
                if self.announces {
                    self.scheduler.expect_releases(ended.into_iter());
                }
                ended.into_iter().for_each(|container| self.replace(container));
                self.schedule();
            }
        });
        spent.as_nanos() as f64 / (self.placements - before) as f64
    }

    /// The longest that scheduling is kept waiting by a swap, or by any call soon after it.
    fn swap_pause(&mut self, policy: Box<dyn SchedulingPolicy>) -> Duration {
        let (swap, ()) = cpu_time(|| self.scheduler.set_policy(policy, self.now));
        self.longest_call = Some(Duration::ZERO);
        self.run(PLACEMENTS_PER_SAMPLE / 10);
        swap + self.longest_call.take().unwrap_or_default()
    }

    fn fullness(&self) -> f64 {
        let root = &self.scheduler.queue_reports()[0];
        100.0 * root.used.memory_mb as f64 / root.maximum.memory_mb as f64
    }
}

fn measure(kind: &str, host: &Host) {
    let wasm = |name| host.bundled_scheduling(name).unwrap();
    let native = creel_plugin_native::scheduling(kind).unwrap();
    let mut runs = [(1, wasm(kind)), (1, native), (10, wasm(kind)), (1, wasm(kind))]
        .map(|(scale, policy)| (Churn::new(kind, scale, LEAVES, policy), Vec::new()));
    runs[3].0.announces = true;
    // Samples take turns, so that a machine's moods fall on all alike.
    for _ in 0..SAMPLES {
        runs.iter_mut().for_each(|(churn, samples)| samples.push(churn.run(PLACEMENTS_PER_SAMPLE)));
    }
    let [base, native, large, announced] = runs.each_mut().map(|(_, samples)| {
        samples.sort_by(f64::total_cmp);
        samples[SAMPLES / 2]
    });
    let [(mut churn, _), ..] = runs;
    churn.scheduler.audit().unwrap();
    println!("{kind}: {NODES} nodes, {LEAVES} leaves, {APPS} apps, {:.1}% full", churn.fullness());
    println!("  WebAssembly   {base:6.0} ns a placement, {:.0} a second", 1e9 / base);
    println!("  announced     {announced:6.0} ns, {:.0} a second", 1e9 / announced);
    let (rate, added) = (100.0 * native / base, base - native);
    println!(
        "  native        {native:6.0} ns; WebAssembly has {rate:.0}% of its rate, and adds {added:.0} ns"
    );
    println!("  ten times the nodes and apps: {large:.0} ns, {:.2} times as much", large / base);

    let mut one_leaf = Churn::new(kind, 1, 1, wasm(kind));
    for name in ["fair", "deadline"] {
        let pauses = [&mut churn, &mut one_leaf].map(|churn| churn.swap_pause(wasm(name)));
        println!(
            "  swap to {name}: longest pause {:.2?}, or {:.2?} with all apps in one leaf",
            pauses[0], pauses[1]
        );
    }
}

fn main() {
    // As in the daemons: the allocator shuns huge pages, but need not forbid them for the process.
    nix::sys::prctl::set_thp_disable(false).unwrap();
    let host = Host::new().unwrap();
    let chosen: Vec<_> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    for kind in ["capacity", "fair"] {
        if chosen.is_empty() || chosen.iter().any(|name| name == kind) {
            measure(kind, &host);
        }
    }
}
