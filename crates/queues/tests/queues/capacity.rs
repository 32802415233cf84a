use std::time::Duration;

use creel_model::Resource;
use creel_queues::{AppCounts, Calculator, Locality, Order, Preemption, State, load_text};

use crate::files::*;

const TREE: &str = "root.queues=a,b; root.a.capacity=10; root.b.capacity=90
    root.a.queues=x,y; root.a.x.capacity=50; root.a.y.capacity=50";

#[test]
fn what_is_left_out_takes_hadoops_defaults() {
    let config = capacity(TREE);
    assert_eq!(config.calculator, Calculator::Memory);
    assert_eq!(
        (&config.minimum_allocation, &config.allocation_step),
        (&Resource::new(1024, 1), &Resource::new(1024, 1))
    );
    assert_eq!((config.maximum_priority, config.preemption), (0, Preemption::Off));
    let leaf = config.queue("root.b").unwrap();
    assert_eq!(leaf.maximum_allocation.clamp(&Resource::new(65_536, 64)), Resource::new(8192, 4));
    assert_eq!(
        (leaf.user_limit_factor, leaf.am_share(""), leaf.order),
        (Some(1.0), Some(0.1), Order::Fifo)
    );
    assert_eq!(leaf.app_counts(0.07), Some(AppCounts { queue: 700, per_user: 700 }));
}

#[test]
fn children_inherit_what_hadoop_passes_down() {
    let config = capacity(&format!(
        "{TREE}; root.a.state=STOPPED; root.a.disable_preemption=true; root.a.y.disable_preemption=false
         root.ordering-policy=priority-utilization; root.a.maximum-allocation-mb=2048
         root.maximum-application-lifetime=100; root.a.default-application-lifetime=60; root.a.y.maximum-application-lifetime=30
         root.a.accessible-node-labels=gpu; root.a.default-node-label-expression=gpu
         root.a.user-settings.ann.lee.weight=0.5"
    ));
    let [a, x, y, b] =
        ["root.a", "root.a.x", "root.a.y", "root.b"].map(|it| config.queue(it).unwrap());
    assert_eq!((x.state, b.state), (Some(State::Stopped), None));
    assert_eq!([x.preemptable, y.preemptable, b.preemptable], [false, true, true]);
    assert_eq!((a.order, x.order), (Order::PriorityUtilization, Order::Fifo));
    assert_eq!(x.maximum_allocation.clamp(&Resource::new(9000, 9)), Resource::new(2048, 4));
    assert_eq!([x, y, b].map(|it| it.lifetime(None).unwrap().as_secs()), [60, 30, 100]);
    assert_eq!(x.lifetime(Some(Duration::from_hours(1))), Some(Duration::from_secs(100)));
    assert_eq!((x.default_label.as_deref(), x.may_use_label("ssd")), (Some("gpu"), false));
    assert_eq!(x.user_weights["ann.lee"], 0.5);
}

#[test]
fn app_counts_follow_the_closest_setting() {
    let counts = |extra: &str| {
        let config = capacity(&format!(
            "{TREE}; minimum-user-limit-percent=25; user-limit-factor=2; {extra}"
        ));
        let AppCounts { queue, per_user } =
            config.queue("root.b").unwrap().app_counts(0.9).unwrap();
        (queue, per_user)
    };
    assert_eq!(counts("maximum-applications=1000; root.b.maximum-applications=-1"), (900, 450));
    assert_eq!(counts("global-queue-max-application=40"), (40, 20));
    assert_eq!(
        counts(
            "global-queue-max-application=40; root.b.maximum-applications=8; root.b.user-limit-factor=-1"
        ),
        (8, 8)
    );

    let config = capacity(&format!(
        "{TREE}; max-parallel-apps=9; root.b.max-parallel-apps=2; user.max-parallel-apps=3; user.ann.max-parallel-apps=4"
    ));
    assert_eq!(
        [&config.root, config.queue("root.b").unwrap()].map(|it| it.max_running_apps),
        [Some(9), Some(2)]
    );
    assert_eq!(["bob", "ann"].map(|it| config.max_running_apps_of(it)), [Some(3), Some(4)]);
}

#[test]
fn the_queue_file_is_laid_over_the_site() {
    let site = site(
        "yarn.scheduler.minimum-allocation-mb=512; yarn.scheduler.maximum-allocation-vcores=16
         yarn.resource-types=yarn.io/gpu; yarn.resource-types.yarn.io/gpu.maximum-allocation=2
         yarn.resourcemanager.scheduler.monitor.enable=true
         yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill=500
         resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator
         node-locality-delay=5; rack-locality-additional-delay=2",
    );
    let config = load_text(&properties(&format!("{TREE}; node-locality-delay=-1")), Some(&site))
        .unwrap()
        .config;
    assert_eq!(
        (config.calculator, config.allocation_step),
        (Calculator::Dominant, Resource::new(512, 1))
    );
    let vast = Resource::new(99_999, 99).with("yarn.io/gpu", 99);
    assert_eq!(
        config.maximum_allocation.clamp(&vast),
        Resource::new(8192, 16).with("yarn.io/gpu", 2)
    );
    assert_eq!(
        config.locality,
        Locality::Capacity {
            node_delay: None,
            rack_additional_delay: Some(2),
            rack_full_reset: true
        }
    );
    let Preemption::Capacity(preemption) = config.preemption else {
        panic!("{:?}", config.preemption)
    };
    assert_eq!((preemption.wait_before_kill.as_millis(), preemption.dead_zone), (500, 0.1));
}

#[test]
fn monitors_that_only_watch_do_not_preempt() {
    for setting in [
        "yarn.resourcemanager.monitor.capacity.preemption.observe_only=true",
        "yarn.resourcemanager.scheduler.monitor.policies=org.example.QueueManagementDynamicEditPolicy",
    ] {
        let text = properties(&format!(
            "{TREE}; yarn.resourcemanager.scheduler.monitor.enable=true; {setting}"
        ));
        assert_eq!(load(&text).config.preemption, Preemption::Off);
    }
}

#[test]
fn a_leafs_order_on_a_parent_loads_as_it_did_in_hadoop_2() {
    let loaded = load(&properties(&format!("{TREE}; root.ordering-policy=fair")));
    assert_eq!(loaded.config, capacity(TREE));
    assert_findings(&loaded.warnings, &["Hadoop 3 refuses it on a parent"]);
}
