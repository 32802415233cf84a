use std::time::Duration;

use creel_model::Resource;
use creel_queues::{Locality, Order, Preemption, load_text};

use crate::files::*;

#[test]
fn every_spelling_of_a_maximum_is_read() {
    for (text, expected) in [
        ("2048 mb, 3 vcores", (2048, 3)),
        ("3VCORES,2048MB", (2048, 3)),
        ("2048.0 mb 3 vcores", (2048, 3)),
        ("memory-mb=2048, vcores=3", (2048, 3)),
        ("vcores = 3", (10_000, 3)),
        ("50%", (5000, 50)),
        ("20% cpu, 50.0 % memory", (5000, 20)),
        ("memory-mb=50%,vcores=20%", (5000, 20)),
    ] {
        let config = clean(&allocations(&format!(
            "<queue name='a'><maxResources>{text}</maxResources></queue>"
        )));
        let maximum = &config.entitlements("", &Resource::new(10_000, 100))["root.a"].maximum;
        assert_eq!((maximum.memory_mb, maximum.vcores), expected, "{text}");
    }
    for text in [
        "2048 mb",
        "50",
        "2 gb, 3 vcores",
        "1 mb, 2 mb",
        "-1 mb, 3 vcores",
        "1 mb, 2 vcores, 3 gpus",
        "1,024 mb, 2 vcores",
    ] {
        let text =
            allocations(&format!("<queue name='a'><maxResources>{text}</maxResources></queue>"));
        assert_findings(&errors(&text), &["line 2: maxResources of queue root.a: "]);
    }
}

#[test]
fn defaults_and_inheritance_are_hadoops() {
    let text = allocations(
        "<queueMaxAppsDefault>15</queueMaxAppsDefault><queueMaxAMShareDefault>0.2</queueMaxAMShareDefault>
         <fairSharePreemptionTimeout>20</fairSharePreemptionTimeout><userMaxAppsDefault>5</userMaxAppsDefault>
         <defaultQueueSchedulingMode>DRF</defaultQueueSchedulingMode>
         <user name='ann'><maxRunningApps>30</maxRunningApps></user>
         <pool name='a'><schedulingMode>fair</schedulingMode><weight>2.5</weight>
           <allowPreemptionFrom>false</allowPreemptionFrom><minSharePreemptionTimeout>7</minSharePreemptionTimeout>
           <queue name='x'><schedulingPolicy>fifo</schedulingPolicy><maxAMShare>-1.0f</maxAMShare>
             <allowPreemptionFrom>true</allowPreemptionFrom><minResources>memory-mb=512</minResources></queue>
         </pool>
         <queue name='b'/><queue name='c' type='parent'/>",
    );
    let site = site(
        "yarn.scheduler.fair.preemption=true; yarn.scheduler.fair.locality.threshold.node=0.5; yarn.scheduler.increment-allocation-mb=256",
    );
    let loaded = load_text(&text, Some(&site)).unwrap();
    assert_findings(&loaded.warnings, &[]);
    let config = loaded.config;
    let [a, x, b, c] =
        ["root.a", "root.a.x", "root.b", "root.c"].map(|it| config.queue(it).unwrap());
    assert_eq!([a, x, b].map(|it| it.order), [Order::Fair, Order::Fifo, Order::Drf]);
    assert_eq!((a.weight, x.weight, &x.minimum, c.leaf), (2.5, 1.0, &Resource::new(512, 0), false));
    assert_eq!(
        (x.am_share(""), b.am_share(""), x.preemptable, b.preemptable),
        (None, Some(0.2), false, true)
    );
    assert!(config.queues().all(|queue| queue.max_running_apps == Some(15)));
    let seconds = |count| Some(Duration::from_secs(count));
    assert_eq!(
        (x.starvation.min_share_timeout, x.starvation.fair_share_timeout),
        (seconds(7), seconds(20))
    );
    assert_eq!(b.starvation.min_share_timeout, None);
    assert_eq!(["ann", "bob"].map(|it| config.max_running_apps_of(it)), [Some(30), Some(5)]);
    assert_eq!(config.allocation_step, Resource::new(256, 1));
    assert_eq!(config.locality, Locality::Fair { node_threshold: Some(0.5), rack_threshold: None });
    assert!(matches!(config.preemption, Preemption::Fair(it) if it.utilization_threshold == 0.8));
    assert!(config.queue("root.default").is_none());
}

#[test]
fn what_hadoop_2_ran_loads_with_a_warning() {
    let loaded = load(&allocations(
        "<queue name='a'><maxAMShare>0.1</maxAMShare><queue name='x'><schedulingPolicy>drf</schedulingPolicy></queue></queue>
         <queuePlacementPolicy><rule name='user'/><rule name='default'/></queuePlacementPolicy>",
    ));
    assert_findings(
        &loaded.warnings,
        &["rule 1 places every app", "counts only on a leaf", "make the parent drf too"],
    );
    assert_eq!(loaded.config.queue("root.a.x").unwrap().order, Order::Drf);
}

#[test]
fn faults_are_refused_with_their_line() {
    for (body, expected) in [
        (
            "<queue name='root'/><queue name='a'/>",
            "line 2: queue root: no other queue may stand beside",
        ),
        ("<queue name='a.b'/>", "line 2: queue in root: \"a.b\" cannot name a queue"),
        ("<queue name=' '/>", "it is empty"),
        (
            "<queue name='a'>\n<weight>1,5</weight></queue>",
            "line 3: weight of queue root.a: \"1,5\" is not a number",
        ),
        (
            "<defaultQueueSchedulingPolicy>fifo</defaultQueueSchedulingPolicy>",
            "the default cannot be fifo",
        ),
        (
            "<queuePlacementPolicy><rule name='specified'/></queuePlacementPolicy>",
            "could get past this last rule",
        ),
        ("<queuePlacementPolicy><rule name='usr'/></queuePlacementPolicy>", "did you mean user?"),
        (
            "<queuePlacementPolicy><rule name='nestedUserQueue'/></queuePlacementPolicy>",
            "needs a <rule> inside",
        ),
        ("<queue name='a'>", "line 3: this is not well-formed XML"),
    ] {
        assert_findings(&errors(&allocations(body)), &[expected]);
    }
}

#[test]
fn settings_without_effect_are_named() {
    for (body, expected) in [
        (
            "<queue name='a'><maxRuningApps>1</maxRuningApps></queue>",
            "did you mean maxRunningApps?",
        ),
        ("<queue name='a' weight='2'/>", "weight=\"2\" has no effect"),
        ("<queue name='a'><weight>1</weight><weight>2</weight></queue>", "set again"),
        ("<queue name='a'><reservation/></queue>", "no ReservationSystem"),
        ("<weight>1</weight>", "no setting in this place"),
        (
            "<defaultMinSharePreemptionTimeout>1</defaultMinSharePreemptionTimeout>",
            "set yarn.scheduler.fair.preemption to true",
        ),
    ] {
        assert_findings(&load(&allocations(body)).warnings, &[expected]);
    }
}
