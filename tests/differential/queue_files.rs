//! Hadoop's own files for a queue tree, with random settings. Both managers read the same files.

use crate::workload::{Dice, Queue};

const SCHEDULERS: &str = "org.apache.hadoop.yarn.server.resourcemanager.scheduler";
const CALCULATORS: &str = "org.apache.hadoop.yarn.util.resource";

#[derive(Default)]
struct Properties(String);

impl Properties {
    fn set(&mut self, name: &str, value: impl std::fmt::Display) {
        self.0 += &format!("<property><name>{name}</name><value>{value}</value></property>\n");
    }

    fn of_queue(&mut self, queue: &Queue, key: &str, value: impl std::fmt::Display) {
        self.set(&format!("yarn.scheduler.capacity.{}.{key}", queue.path), value);
    }

    fn into_xml(self) -> String {
        format!("<configuration>\n{}</configuration>", self.0)
    }
}

pub fn capacity(root: &Queue, preempts: bool, dice: &mut Dice) -> [(&'static str, String); 2] {
    let mut site = Properties::default();
    site.set(
        "yarn.resourcemanager.scheduler.class",
        format!("{SCHEDULERS}.capacity.CapacityScheduler"),
    );
    if preempts {
        site.set("yarn.resourcemanager.scheduler.monitor.enable", true);
        for key in ["monitoring_interval", "max_wait_before_kill"] {
            site.set(&format!("yarn.resourcemanager.monitor.capacity.preemption.{key}"), 30);
        }
    }
    let mut file = Properties::default();
    file.set("yarn.scheduler.capacity.per-node-heartbeat.maximum-offswitch-assignments", 100);
    let calculator =
        format!("{CALCULATORS}.{}ResourceCalculator", dice.pick(&["Default", "Dominant"]));
    file.set("yarn.scheduler.capacity.resource-calculator", calculator);
    file.set("yarn.scheduler.capacity.maximum-am-resource-percent", dice.pick(&[0.1, 0.5, 1.0]));
    capacity_queue(root, dice.pick(&["", "w"]), &mut file, dice);
    [("yarn-site.xml", site.into_xml()), ("capacity-scheduler.xml", file.into_xml())]
}

/// `unit` is empty for percentages, and `w` for weights.
fn capacity_queue(queue: &Queue, unit: &str, file: &mut Properties, dice: &mut Dice) {
    if queue.children.is_empty() {
        file.of_queue(queue, "user-limit-factor", dice.pick(&[1.0, 1.5, 4.0, 100.0]));
        file.of_queue(queue, "minimum-user-limit-percent", dice.pick(&[100, 50, 25]));
        file.of_queue(queue, "ordering-policy", dice.pick(&["fifo", "fifo", "fair"]));
        return;
    }
    file.of_queue(
        queue,
        "queues",
        Vec::from_iter(queue.children.iter().map(Queue::name)).join(","),
    );
    let mut left = 100;
    for (later_siblings, child) in (0..queue.children.len() as u32).rev().zip(&queue.children) {
        let share =
            if later_siblings == 0 { left } else { dice.roll(15, left - 15 * later_siblings) };
        left -= share;
        file.of_queue(child, "capacity", format!("{share}{unit}"));
        let ceiling = dice.roll(share, 100);
        file.of_queue(child, "maximum-capacity", dice.pick(&[100, ceiling]));
        capacity_queue(child, unit, file, dice);
    }
}

pub fn fair(root: &Queue, preempts: bool, dice: &mut Dice) -> [(&'static str, String); 2] {
    let mut site = Properties::default();
    site.set("yarn.resourcemanager.scheduler.class", format!("{SCHEDULERS}.fair.FairScheduler"));
    site.set("yarn.scheduler.fair.assignmultiple", true);
    let policy = dice.pick(&["fair", "drf"]);
    let mut file = element("defaultQueueSchedulingPolicy", policy);
    if preempts {
        site.set("yarn.scheduler.fair.preemption", true);
        // Hadoop leaves a starved app alone for four heartbeats.
        site.set("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", 10);
        for key in ["update-interval-ms", "waitTimeBeforeKill", "waitTimeBeforeNextStarvationCheck"]
        {
            site.set(&format!("yarn.scheduler.fair.{key}"), 30);
        }
        file += &element("defaultMinSharePreemptionTimeout", 0);
        file += &element("defaultFairSharePreemptionTimeout", 0);
        file += &element("defaultFairSharePreemptionThreshold", 1.0);
    }
    file.extend(
        root.children
            .iter()
            .map(|queue| fair_queue(queue, policy, preempts, dice.pick(&[0, 0, 12, 28]), dice)),
    );
    [("yarn-site.xml", site.into_xml()), ("fair-scheduler.xml", element("allocations", file))]
}

/// A parent's minimum covers its children's. Minima that cannot all be met make Hadoop preempt
/// for ever.
fn fair_queue(
    queue: &Queue,
    policy: &str,
    preempts: bool,
    minimum: u32,
    dice: &mut Dice,
) -> String {
    let amount = |gib: u32| format!("{} mb, {gib} vcores", gib << 10);
    let mut body = element("weight", dice.pick(&[1.0, 1.0, 2.0, 3.5]));
    body += &element("minResources", amount(minimum));
    // Hadoop does not preempt within a queue at its maximum while a node has room. Creel does.
    if dice.roll(1, 3) == 1 && !preempts {
        body += &element("maxResources", amount(dice.roll(30, 70)));
    }
    if queue.children.is_empty() {
        body += &element("schedulingPolicy", dice.pick(&[policy, policy, "fifo"]));
        body += &element("maxRunningApps", dice.pick(&[2, 100]));
        body += &element("maxAMShare", if preempts { -1.0 } else { dice.pick(&[0.1, 0.5]) });
    }
    body.extend(
        queue
            .children
            .iter()
            .map(|child| fair_queue(child, policy, preempts, dice.pick(&[0, minimum / 2]), dice)),
    );
    format!("\n<queue name=\"{}\">{body}</queue>", queue.name())
}

fn element(name: &str, body: impl std::fmt::Display) -> String {
    format!("<{name}>{body}</{name}>")
}

/// `root.default` and `root.etl.nightly` under a scheduler such as `fair.Fair`, with a web server.
pub fn fixed(scheduler: &str) -> [(&'static str, String); 4] {
    let (mut site, mut capacity) = (Properties::default(), Properties::default());
    site.set("yarn.resourcemanager.scheduler.class", format!("{SCHEDULERS}.{scheduler}Scheduler"));
    site.set("yarn.scheduler.fair.user-as-default-queue", false);
    site.set("yarn.resourcemanager.webapp.address", "127.0.0.1:0");
    for (key, value) in [
        ("queues", "default,etl"),
        ("default.capacity", "60"),
        ("etl.capacity", "40"),
        ("etl.maximum-capacity", "80"),
        ("etl.queues", "nightly"),
        ("etl.nightly.capacity", "100"),
    ] {
        capacity.set(&format!("yarn.scheduler.capacity.root.{key}"), value);
    }
    let fair = r#"<queue name="default"><weight>3</weight></queue><queue name="etl"><queue name="nightly"/></queue>"#;
    [
        ("yarn-site.xml", site.into_xml()),
        ("capacity-scheduler.xml", capacity.into_xml()),
        ("fair-scheduler.xml", element("allocations", fair)),
        // Seconds for which a bean's figures are kept.
        ("hadoop-metrics2.properties", "*.period=1".into()),
    ]
}
