//! A new project's policy in the real scheduler, beside the bundled one that it would replace.

use std::fs;

use creel_model::{AppId, Ask, Resource, Time};
use creel_plugin_host::{Component, Host, Kind, Plugin};
use creel_scheduler::{AppSpec, Decision, Grant, NodeSpec, Scheduler};

use super::new_component;
use crate::harness::Sandbox;

const QUEUES: &str = r#"
[queues]
preemption = true
root.a.capacity = "50%"
root.b.capacity = "50%"
"#;

const PLAIN: u32 = 1;
const URGENT: u32 = 2;
const NEWCOMER: u32 = 3;

struct Cluster(Scheduler);

impl Cluster {
    /// Each node is a host, named after its rack, and its gibibytes.
    fn new(plugin: &Plugin, nodes: &[(&str, u64)]) -> Self {
        let queues = creel_queues::load_text(QUEUES, None).unwrap().config;
        let mut scheduler = Scheduler::new(queues, plugin.scheduling().unwrap(), 1);
        for (host, size) in nodes {
            let (id, rack) = (format!("{host}:1").parse().unwrap(), format!("/{host}"));
            let capacity = Resource::new(size * 1024, *size);
            scheduler.add_node(NodeSpec { id, rack, label: None, capacity }, Time(0)).unwrap();
        }
        Self(scheduler)
    }

    fn submit(&mut self, sequence: u32, queue: &str, containers: u32) {
        let (id, now) = (AppId { cluster_timestamp: 1, sequence }, Time(0));
        let app = AppSpec {
            id,
            user: "alice".into(),
            groups: Vec::new(),
            name: "job".into(),
            queue: queue.into(),
            priority: None,
            tags: (sequence == URGENT).then(|| "urgent".into()).into_iter().collect(),
            label: None,
            lifetime: None,
            master_asks: Vec::new(),
            submitted: now,
            recovered: false,
        };
        self.0.admit(app, now).unwrap();
        self.0.start_attempt(id.attempt(1), now);
        let ask = Ask::anywhere(Resource::new(1024, 1), containers);
        self.0.update_asks(id.attempt(1), &[ask], &[], &[], now).unwrap();
    }

    /// The first decision that `wanted` picks, within a simulated minute.
    fn first<T>(&mut self, wanted: impl Fn(Decision) -> Option<T>) -> T {
        let found = (0..60).find_map(|second| {
            let mut decisions = Vec::new();
            self.0.schedule(Time(second * 1000), 1000, &mut decisions);
            decisions.into_iter().find_map(&wanted)
        });
        found.expect("the scheduler made no such decision")
    }

    fn first_grant(&mut self) -> Grant {
        self.first(
            |decision| if let Decision::Grant(grant) = decision { Some(grant) } else { None },
        )
    }
}

fn app_served_first(plugin: &Plugin) -> u32 {
    let mut cluster = Cluster::new(plugin, &[("disk", 10)]);
    cluster.submit(PLAIN, "a", 1);
    cluster.submit(URGENT, "a", 1);
    cluster.first_grant().id.app().sequence
}

fn node_chosen(plugin: &Plugin) -> String {
    let mut cluster = Cluster::new(plugin, &[("disk", 16), ("ssd", 8)]);
    cluster.submit(URGENT, "a", 1);
    cluster.first_grant().node.host.to_string()
}

fn app_preempted_first(plugin: &Plugin) -> u32 {
    let mut cluster = Cluster::new(plugin, &[("disk", 10)]);
    for app in [PLAIN, URGENT] {
        cluster.submit(app, "a", 5);
        cluster.first_grant();
    }
    cluster.submit(NEWCOMER, "b", 1);
    cluster.first(
        |decision| {
            if let Decision::Preempt(id) = decision { Some(id.app().sequence) } else { None }
        },
    )
}

#[test]
fn a_policy_on_the_sdk_alone_changes_the_order_the_node_and_the_victim() {
    let (sandbox, host) = (Sandbox::new(), Host::new().unwrap());
    let built = fs::read(new_component(&sandbox, "urgent-first", Kind::Scheduling)).unwrap();
    let config = fs::read_to_string(sandbox.path("urgent-first/plugin.toml")).unwrap();
    let choices = |component, config| {
        let plugin = host.load("policy", &component, &toml::from_str(config).unwrap()).unwrap();
        (app_served_first(&plugin), node_chosen(&plugin), app_preempted_first(&plugin))
    };
    assert_eq!(
        choices(Component::bundled("capacity").unwrap(), ""),
        (PLAIN, "disk".into(), URGENT)
    );
    assert_eq!(choices(Component::new(built).unwrap(), &config), (URGENT, "ssd".into(), PLAIN));
}
