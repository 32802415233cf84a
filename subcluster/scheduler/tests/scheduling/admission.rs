//! What is let in, where it goes, and how a refusal reads.

use std::time::Duration;

use creel_model::{Ask, ErrorKind, Resource};
use creel_queues::QueueConfig;
use creel_scheduler::AppSpec;

use crate::lab::{Lab, app, assert_mentions, capacity_xml, gb, labelled, managed};

fn hadoop_defaults() -> QueueConfig {
    capacity_xml("root.queues=default root.default.capacity=100")
}

fn granted(mut lab: Lab, ask: Resource) -> Resource {
    lab.run(app("u", "default"), 1, ask);
    lab.running[0].size.clone()
}

#[test]
fn asks_are_rounded_up_within_the_maximum() {
    for (maximum, ask, size) in [
        (8192, 0, 1024),
        (8192, 1034, 2048),
        (8192, 2048, 2048),
        (8192, 8182, 8192),
        (8182, 8092, 8182),
    ] {
        let lab =
            Lab::capacity(&format!("maximum-allocation.memory = '{maximum}MiB'")).nodes(1, 16);
        assert_eq!(granted(lab, Resource::new(ask, 0)), Resource::new(size, 1));
    }
    for (ask, size) in [(0, 1024), (1536, 2048)] {
        let lab = Lab::capacity("calculator = 'dominant'").nodes(1, 16);
        assert_eq!(granted(lab, Resource::new(ask, 0)), Resource::new(size, 1));
    }
}

#[test]
fn vcores_that_are_not_counted_are_cut_to_one_with_a_single_warning() {
    let mut lab = Lab::with(hadoop_defaults()).nodes(1, 16);
    for _ in 0..2 {
        lab.run(app("u", "default"), 1, Resource::new(2048, 4));
    }
    assert_eq!(lab.running[0].size, Resource::new(2048, 1));
    let notices = lab.scheduler.take_notices();
    assert_eq!(notices.len(), 1);
    assert_mentions(&notices[0], &["4 vcores", "yarn.scheduler.capacity.resource-calculator"]);
}

#[test]
fn a_node_below_the_minimum_is_refused_with_both_figures() {
    let refusal =
        Lab::with(hadoop_defaults()).try_node(Resource::new(512, 4), "/r", None).unwrap_err();
    assert_mentions(
        &refusal.message,
        &["512MiB", "1GiB", "yarn.scheduler.minimum-allocation-mb", "yarn.nodemanager.resource"],
    );
}

#[test]
fn a_node_with_too_many_kinds_of_resource_is_refused_whole() {
    let mut lab = Lab::new("");
    let capacity = (0..5).fold(gb(8), |all, kind| all.with(&format!("kind{kind}"), 1));
    assert_mentions(
        &lab.try_node(capacity, "/r", None).unwrap_err().message,
        &["at most 6", "kind4"],
    );
    assert!(lab.scheduler.resource_names().is_empty());
}

#[test]
fn a_master_above_the_largest_node_is_refused_with_both_maxima() {
    let mut lab = Lab::with(hadoop_defaults());
    lab.add_node(Resource::new(1285, 4));
    let refusal = lab.admit(managed("u", "default", Resource::new(1536, 1))).unwrap_err();
    assert_eq!(refusal.kind, ErrorKind::InvalidResourceRequest);
    assert_mentions(
        &refusal.message,
        &["1536", "largest node has 1285", "yarn.scheduler.maximum-allocation-mb is 8192"],
    );
}

#[test]
fn one_bad_row_refuses_the_whole_update_and_nothing_is_trimmed_to_fit() {
    let mut lab = Lab::with(hadoop_defaults()).nodes(1, 16);
    let id = lab.submit(app("u", "default"));
    for (size, complaint) in [
        (Resource::new(8196, 1), "8196"),
        (gb(1).with("yarn.io/gpu", 1), "unknown resource yarn.io/gpu"),
    ] {
        let bad = Ask { priority: 1, ..Ask::anywhere(size, 1) };
        let refusal = lab.try_asks(id, &[Ask::anywhere(gb(1), 1), bad]).unwrap_err();
        assert_eq!(refusal.kind, ErrorKind::InvalidResourceRequest);
        assert_mentions(&refusal.message, &[complaint]);
    }
    assert_eq!(lab.scheduler.pending_containers(id), 0);
}

#[test]
fn a_label_that_the_queue_or_the_cluster_lacks_is_refused_with_the_choices() {
    let mut lab = Lab::new("root.a.labels = ['gpu']\nroot.b.labels = ['*']").nodes(1, 8);
    let [a, b] = ["a", "b"].map(|queue| lab.submit(app("u", queue)));
    let refusal = lab.try_asks(a, &[labelled("worker", 1)]).unwrap_err();
    assert_mentions(
        &refusal.message,
        &["root.a", "worker", "allowed are: gpu", "queues.root.a.labels"],
    );
    let refusal = lab.try_asks(b, &[labelled("gpus", 1)]).unwrap_err();
    assert_mentions(&refusal.message, &["no node has label gpus", "did you mean gpu"]);
}

#[test]
fn mappings_apply_to_the_default_queue_unless_they_override() {
    let rows = [
        ("user1", "default", ["queue1", "queue1"]),
        ("user2", "default", ["queue2", "queue2"]),
        ("user1", "queue2", ["queue2", "queue1"]),
        ("user3", "default", ["default", "default"]),
    ];
    for overrides in [false, true] {
        let mut lab = Lab::with(capacity_xml(&format!(
            "root.queues=default,queue1,queue2 root.default.capacity=20 root.queue1.capacity=40 root.queue2.capacity=40
             queue-mappings=u:user1:queue1,g:group1:queue2 queue-mappings-override.enable={overrides}"
        )));
        for (user, asked, placed) in rows {
            let groups = if user == "user3" { Vec::new() } else { vec!["group1".into()] };
            let (_, queue) = lab.admit(AppSpec { groups, ..app(user, asked) }).unwrap();
            assert_eq!(queue, format!("root.{}", placed[usize::from(overrides)]));
        }
    }
}

#[test]
fn fair_placement_rules_run_in_order() {
    let place = |rules: &str, user, asked| {
        let file = format!(
            "<allocations><queue name='u1'/><queue name='x'/>\
             <queuePlacementPolicy>{rules}</queuePlacementPolicy></allocations>"
        );
        let mut lab = Lab::with(creel_queues::load_text(&file, None).unwrap().config);
        let (_, queue) = lab.admit(app(user, asked)).ok()?;
        assert_eq!(lab.queue(&queue).pending_apps, 1);
        Some(queue)
    };
    let by_user = "<rule name='specified'/><rule name='user'/>";
    let declared =
        "<rule name='specified'/><rule name='user' create='false'/><rule name='default'/>";
    let nested = "<rule name='nestedUserQueue'><rule name='default' queue='root.users'/></rule>";
    for (rules, user, asked, placed) in [
        (by_user, "u1", "q", Some("root.q")),
        (by_user, "u1", "default", Some("root.u1")),
        (declared, "u1", "default", Some("root.u1")),
        (declared, "u2", "default", Some("root.default")),
        ("<rule name='specified'/><rule name='reject'/>", "u1", "default", None),
        (
            "<rule name='specified' create='false'/><rule name='default' queue='root.x'/>",
            "u1",
            "default",
            Some("root.x"),
        ),
        (nested, "u1", "default", Some("root.users.u1")),
    ] {
        assert_eq!(place(rules, user, asked).as_deref(), placed, "{rules}");
    }
}

#[test]
fn a_short_name_is_reported_in_full_and_a_wrong_or_empty_one_is_refused() {
    let mut lab = Lab::new("root.batch.etl = {}\nroot.users.auto-create = 'flexible'");
    assert_eq!(lab.admit(app("u", "etl")).unwrap().1, "root.batch.etl");
    assert_mentions(&lab.admit(app("u", "elt")).unwrap_err().message, &["unknown queue", "etl"]);
    assert_mentions(
        &lab.admit(app("u", "root.users.")).unwrap_err().message,
        &["not a queue name"],
    );
    assert_eq!(lab.scheduler.queue_reports().len(), 4);
}

#[test]
fn acls_decide_who_submits() {
    let mut lab = Lab::new(
        "root = { submitters = 'nobody', administrators = 'nobody', a = { submitters.users = ['ann'], administrators.groups = ['ops'] } }",
    );
    assert_eq!(lab.admit(app("bob", "a")).unwrap_err().kind, ErrorKind::AccessDenied);
    lab.admit(app("ann", "a")).unwrap();
}

#[test]
fn priority_and_lifetime_are_cut_to_their_maxima() {
    let mut lab = Lab::new("maximum-priority = 5\nroot.a.maximum-lifetime = '1h'");
    let greedy =
        AppSpec { priority: Some(9), lifetime: Some(Duration::from_hours(2)), ..app("u", "a") };
    let admitted = lab.scheduler.admit(greedy, lab.now).unwrap();
    assert_eq!((admitted.priority, admitted.lifetime), (5, Some(Duration::from_hours(1))));
}
