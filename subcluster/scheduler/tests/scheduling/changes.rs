//! Queues, nodes and apps that change while containers run.

use creel_model::{AppId, Ask, QueueState, Resource};
use creel_scheduler::{AppSpec, Grant, NodeSpec};

use crate::lab::{Lab, app, assert_mentions, capacity_xml, gb, managed, node_id};

#[test]
fn a_stopped_queue_drains_and_only_then_may_go() {
    let both = "root.queues=a,b root.a.capacity=50 root.b.capacity=50";
    let only_b = capacity_xml("root.queues=b root.b.capacity=100");
    let mut lab = Lab::with(capacity_xml(both)).nodes(1, 8);
    let refusal = lab.scheduler.check_queues(&only_b).unwrap_err();
    assert_mentions(&refusal.message, &["root.a", "it is running", "root.a.state"]);

    let id = lab.run(app("u", "a"), 1, gb(1));
    lab.scheduler
        .set_queues(capacity_xml(&format!("{both} root.a.state=STOPPED")), lab.now)
        .unwrap();
    lab.scheduler.set_queues(capacity_xml(both), lab.now).unwrap();
    assert_eq!(lab.queue("root.a").state, QueueState::Draining);
    assert_mentions(&lab.admit(app("u", "a")).unwrap_err().message, &["STOPPED"]);
    lab.ask(id, &[Ask::anywhere(gb(1), 1)]);
    assert_eq!(lab.held([id]), [2]);
    let refusal = lab.scheduler.set_queues(only_b.clone(), lab.now).unwrap_err();
    assert_mentions(&refusal.message, &["it has apps (1)"]);
    assert_eq!(lab.queue("root.b").guaranteed_share, 0.5);

    lab.finish(id);
    assert_eq!(lab.queue("root.a").state, QueueState::Stopped);
    lab.scheduler.set_queues(only_b, lab.now).unwrap();
    assert_eq!(lab.queue("root.b").guaranteed_share, 1.0);
}

#[test]
fn a_lowered_maximum_is_reached_as_containers_end() {
    let mut lab = Lab::capacity("root.a = {}\nroot.b = {}").nodes(1, 10);
    let id = lab.run(app("u", "a"), 99, gb(1));
    lab.refresh("root.a.maximum = '60%'");
    assert_eq!(lab.held([id]), [10]);
    lab.complete(id, 7);
    assert_eq!(lab.held([id]), [6]);
}

#[test]
fn created_queues_share_their_parent_outlive_a_refresh_and_expire() {
    let settings = "root.users = { auto-create = 'flexible', template.idle-expiry = '5m' }";
    let mut lab = Lab::capacity(settings).nodes(1, 10);
    let apps =
        ["root.users.ann", "root.users.bob"].map(|queue| lab.enter(app("u", queue), 99, gb(1)));
    lab.refresh("maximum-priority = 3");
    assert_eq!(lab.held(apps), [5, 5]);
    lab.finish(apps[1]);
    lab.wait(299);
    assert_eq!(lab.queue("root.users.ann").guaranteed_share, 0.5);
    lab.wait(1);
    assert_eq!(lab.queue("root.users.ann").guaranteed_share, 1.0);
}

#[test]
fn a_moved_app_takes_its_containers_and_asks_along() {
    let mut lab =
        Lab::capacity("root.a = { capacity = '20%', maximum = '20%' }\nroot.b.capacity = '80%'")
            .nodes(1, 10);
    let id = lab.run(managed("u", "a", gb(1)), 5, gb(1));
    assert_eq!(lab.held([id]), [2]);
    assert!(lab.scheduler.move_app(id, "c", lab.now).is_err());
    assert_eq!(lab.scheduler.move_app(id, "b", lab.now).unwrap(), "root.b");
    lab.settle();
    assert_eq!(["root.a", "root.b"].map(|queue| lab.queue(queue).containers), [0, 6]);
}

#[test]
fn a_fair_move_may_not_break_a_maximum() {
    let mut lab = Lab::fair("root.a = {}\nroot.b.maximum.memory = '2GiB'").nodes(1, 10);
    let id = lab.run(app("u", "a"), 3, gb(1));
    let refusal = lab.scheduler.move_app(id, "b", lab.now).unwrap_err();
    assert_mentions(&refusal.message, &["over its maximum", "queues.root.b.maximum"]);
    assert_eq!(lab.queue("root.a").containers, 3);
}

#[test]
fn a_raised_priority_goes_to_the_front() {
    let mut lab = Lab::capacity("").nodes(1, 2);
    let [first, second] = [(); 2].map(|()| lab.run(app("u", "default"), 9, gb(1)));
    lab.scheduler.set_priority(second, 1, lab.now).unwrap();
    lab.complete(first, 1);
    assert_eq!(lab.held([first, second]), [1, 1]);
}

#[test]
fn an_unusable_node_keeps_its_containers_and_gets_no_more() {
    let mut lab = Lab::capacity("").nodes(2, 4);
    let id = lab.run(app("u", "default"), 4, gb(1));
    lab.scheduler.set_node_usable(&node_id(0), false, lab.now);
    lab.ask(id, &[Ask::anywhere(gb(1), 9)]);
    assert_eq!(lab.hosts(id)[4..], ["host1"; 2]);
    lab.scheduler.set_node_usable(&node_id(0), true, lab.now);
    lab.settle();
    assert_eq!(lab.held([id]), [8]);
}

#[test]
fn a_new_attempt_keeps_containers_and_forgets_asks() {
    let mut lab = Lab::capacity("").nodes(1, 3);
    let id = lab.run(managed("u", "default", gb(1)), 9, gb(1));
    lab.release(lab.running[0].id);
    lab.scheduler.end_attempt(id.attempt(1), lab.now);
    lab.scheduler.start_attempt(id.attempt(2), lab.now);
    lab.settle();
    assert_eq!(
        lab.running.last().map(|it| (it.id, it.is_master)),
        Some((id.attempt(2).container(0, 1), true))
    );
    assert_eq!((lab.held([id]), lab.scheduler.pending_containers(id)), ([3], 0));
    assert!(lab.try_asks(id, &[Ask::anywhere(gb(1), 1)]).is_err());
}

#[test]
fn a_restart_takes_over_running_containers_whatever_the_limits() {
    let mut before = Lab::capacity("root.a = {}").nodes(1, 4);
    before.run(managed("u", "a", gb(1)), 2, gb(1));

    let mut lab = Lab::capacity("root.a = { state = 'stopped', max-running-apps = 0 }");
    let (id, _) = lab.admit(AppSpec { recovered: true, ..managed("u", "root.a", gb(1)) }).unwrap();
    lab.add_node(Resource::new(4096, 4));
    for grant in before.running.iter().chain(&before.running).map(Grant::clone) {
        lab.scheduler.recover(grant, lab.now).unwrap();
    }
    // The larger nodes may not be back yet.
    lab.ask(id, &[Ask { priority: 1, ..Ask::anywhere(gb(64), 1) }, Ask::anywhere(gb(1), 9)]);
    let sequences: Vec<_> = lab.running.iter().map(|grant| grant.id.sequence()).collect();
    assert_eq!((sequences, lab.queue("root.a").containers), (vec![4], 4));
}

#[test]
fn a_node_changes_size_and_label_under_its_containers() {
    let mut lab = Lab::capacity("root.default.labels = ['*']").nodes(1, 8);
    let id = lab.run(app("u", "default"), 10, gb(1));
    let mut describe = |gigabytes: u64, label: Option<&str>| {
        let (capacity, label) = (Resource::new(gigabytes * 1024, 100), label.map(Into::into));
        let spec = NodeSpec { id: node_id(0), rack: "/r".into(), label, capacity };
        lab.scheduler.update_node(spec, lab.now).unwrap();
        lab.complete(id, 1);
        lab.held([id])
    };
    assert_eq!(describe(0, None), [7]);
    assert_eq!(describe(16, Some("gpu")), [6]);
    assert_eq!(describe(16, None), [7]);
}

#[test]
fn a_container_grows_into_free_space_within_its_queue_and_shrinks_at_once() {
    let mut lab = Lab::capacity("root.a.maximum = '50%'\nroot.b = {}").nodes(1, 8);
    lab.run(app("u", "a"), 1, gb(1));
    let id = lab.running[0].id;
    let resize = |lab: &mut Lab, megabytes| {
        let resized = lab.scheduler.resize(id, &Resource::new(megabytes, 1), lab.now);
        lab.settle();
        resized.map(|size| size.map(|size| size.memory_mb))
    };
    assert_eq!(resize(&mut lab, 4000), Ok(Some(4096)));
    assert_eq!(resize(&mut lab, 5000), Ok(None));
    assert_mentions(&resize(&mut lab, 9000).unwrap_err().message, &["maximum allowed"]);

    let other = lab.run(app("u", "b"), 9, gb(1));
    assert_eq!(resize(&mut lab, 1024), Ok(Some(1024)));
    assert_eq!(lab.held([other]), [7]);
    assert_eq!(resize(&mut lab, 2048), Ok(None));
}

#[test]
fn apps_whose_ids_share_a_sequence_number_are_told_apart() {
    let mut lab = Lab::capacity("").nodes(1, 8);
    let old = lab.run(app("u", "default"), 2, gb(1));
    let new = AppId { cluster_timestamp: 2, ..old };
    lab.scheduler.admit(AppSpec { id: new, ..app("u", "default") }, lab.now).unwrap();
    lab.scheduler.start_attempt(new.attempt(1), lab.now);
    lab.ask(new, &[Ask::anywhere(gb(1), 3)]);
    let all: Vec<_> = lab.running.iter().map(|grant| grant.id).collect();

    lab.complete(old, 1);
    assert_eq!(lab.queue("root").containers, 4);
    lab.finish(new);
    lab.scheduler.expect_releases(all.iter().copied());
    assert_eq!(lab.queue("root").containers, 1);
    all.into_iter().for_each(|container| lab.release(container));
    assert_eq!(lab.queue("root").containers, 0);
}

#[test]
fn among_many_queues_limits_follow_a_burst_of_nodes_after_a_rest() {
    let queues: String = (0..200).map(|number| format!("root.q{number} = {{}}\n")).collect();
    let mut lab = Lab::capacity(&queues).nodes(1, 8);
    lab.wait(1);
    let id = lab.run(app("u", "q0"), 99, gb(1));
    lab.wait(1);
    for _ in 0..3 {
        lab.add_node(gb(8));
        lab.settle();
    }
    assert_eq!((lab.queue("root").maximum.memory_mb, lab.held([id])), (16 * 1024, [16]));
    assert_eq!(lab.why(id).reason, "cluster-full");
    lab.wait_ms(20);
    assert_eq!((lab.queue("root").maximum.memory_mb, lab.held([id])), (32 * 1024, [32]));
}
