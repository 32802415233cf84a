//! How the capacity and FIFO schedulers divide a cluster.

use creel_model::{Ask, Resource};
use creel_scheduler::AppSpec;

use crate::lab::{Lab, app, assert_mentions, capacity_xml, gb, managed};

/// 100 GiB, of which `default` is due 40 and may reach 70.
fn two_queues() -> Lab {
    let config = capacity_xml(
        "root.queues=default,managed
         root.default.capacity=40 root.default.maximum-capacity=70 root.default.user-limit-factor=1.5
         root.managed.capacity=60 root.managed.user-limit-factor=2",
    );
    Lab::with(config).nodes(10, 10)
}

#[test]
fn busy_queues_get_their_guarantees() {
    let mut lab = two_queues();
    let apps =
        [("u1", "default"), ("u3", "managed")].map(|(u, q)| lab.enter(app(u, q), 1000, gb(1)));
    lab.settle();
    assert_eq!(lab.held(apps), [40, 60]);
}

#[test]
fn a_queue_alone_takes_the_whole_cluster() {
    let mut lab = two_queues();
    let batch = lab.run(app("u3", "managed"), 1000, gb(1));
    assert_eq!(lab.held([batch]), [100]);
}

#[test]
fn one_user_stops_a_container_past_the_factor_and_two_at_the_maximum() {
    let mut lab = two_queues();
    let first = lab.run(app("u1", "default"), 1000, gb(1));
    assert_eq!(lab.held([first]), [61]);
    let second = lab.run(app("u2", "default"), 1000, gb(1));
    assert_eq!(lab.held([first, second]), [61, 9]);
}

#[test]
fn freed_containers_go_to_the_queue_below_its_guarantee() {
    let mut lab = two_queues();
    let [first, second] = ["u1", "u2"].map(|user| lab.run(app(user, "default"), 1000, gb(1)));
    let late = lab.run(app("u3", "managed"), 1000, gb(1));
    assert_eq!(lab.held([late]), [30]);
    lab.complete(second, 9);
    lab.complete(first, 61);
    assert_eq!(["root.default", "root.managed"].map(|it| lab.queue(it).containers), [40, 60]);
}

#[test]
fn the_least_served_queue_goes_first() {
    for (a_uses, b_uses, first) in [(0, 1, "a"), (2, 2, "b"), (3, 4, "b"), (3, 8, "a")] {
        let mut lab =
            Lab::capacity("root.a.capacity = '30%'\nroot.b.capacity = '70%'").nodes(1, 20);
        lab.run(app("u", "a"), a_uses, gb(1));
        lab.run(app("u", "b"), b_uses, gb(1));
        let [a, b] = ["a", "b"].map(|queue| lab.enter(app("u", queue), 1, gb(1)));
        lab.settle();
        let expected = if first == "a" { [a, b] } else { [b, a] };
        assert!(lab.order().ends_with(&expected), "a uses {a_uses}, b uses {b_uses}");
    }
}

#[test]
fn a_higher_queue_priority_wins_until_its_guarantee_is_met() {
    let mut lab =
        Lab::capacity("root = { order = 'priority-utilization', a = {}, b.priority = 5 }")
            .nodes(1, 4);
    let [a, b] = ["a", "b"].map(|queue| lab.enter(app("u", queue), 4, gb(1)));
    lab.settle();
    assert_eq!(lab.order(), [b, b, a, a]);
}

#[test]
fn a_parents_maximum_binds_its_children_together() {
    let mut lab =
        Lab::capacity("root.p = { maximum = '60%', a = {}, b = {} }\nroot.q = {}").nodes(1, 10);
    let apps = ["a", "b"].map(|queue| lab.enter(app("u", queue), 10, gb(1)));
    lab.settle();
    assert_eq!(lab.held(apps), [3, 3]);
}

#[test]
fn a_user_at_the_limit_gets_one_more_container() {
    let config = capacity_xml("root.queues=a,b root.a.capacity=8.5 root.b.capacity=91.5");
    let mut lab = Lab::with(config).nodes(1, 8);
    let only = lab.run(app("u0", "a"), 5, gb(1));
    assert_eq!(lab.held([only]), [2]);
}

#[test]
fn the_user_limit_grows_with_the_queues_use() {
    let config = capacity_xml(
        "root.queues=a,b root.a.capacity=8.5 root.b.capacity=91.5
         root.a.minimum-user-limit-percent=50 root.a.user-limit-factor=2",
    );
    let mut lab = Lab::with(config).nodes(2, 8);
    let large = lab.enter(app("u0", "a"), 2, gb(3));
    let small = lab.run(app("u1", "a"), 2, gb(1));
    assert_eq!(lab.order(), [large, small, large, small]);
}

#[test]
fn active_users_split_a_queue_down_to_the_minimum_percentage() {
    let split = |users: usize| {
        let mut lab = Lab::capacity("root.a.minimum-user-limit-percent = 25").nodes(12, 10);
        let apps: Vec<_> =
            (0..users).map(|n| lab.enter(app(&format!("u{n}"), "a"), 999, gb(1))).collect();
        lab.settle();
        apps.into_iter().map(|app| lab.grants(app).count()).collect::<Vec<_>>()
    };
    assert_eq!(split(2), [61, 59]);
    assert_eq!(split(3), [41, 41, 38]);
    assert_eq!(split(5), [31, 31, 31, 27, 0]);
}

#[test]
fn a_users_weight_scales_the_limit() {
    let settings = "root.a = { minimum-user-limit-percent = 10, user-weights.heavy = 3 }";
    let mut lab = Lab::capacity(settings).nodes(10, 10);
    let apps = ["light", "heavy"].map(|user| lab.enter(app(user, "a"), 999, gb(1)));
    lab.settle();
    // A quarter, and the one container past the limit.
    assert_eq!(lab.held(apps), [26, 74]);
}

fn tenth_with_am_share(share: f64, nodes: usize) -> Lab {
    let config = capacity_xml(&format!(
        "root.queues=a,b root.a.capacity=10 root.b.capacity=90 maximum-am-resource-percent={share}
         root.a.minimum-user-limit-percent=50 root.a.user-limit-factor=5"
    ));
    Lab::with(config).nodes(nodes, 16)
}

#[test]
fn am_limits_follow_the_cluster_and_the_share() {
    for (nodes, share, of_queue, of_user) in
        [(100, 0.1, 160, 80), (120, 0.1, 192, 96), (100, 0.5, 800, 400)]
    {
        let mut lab = tenth_with_am_share(share, nodes);
        let fill = |lab: &mut Lab, user: &str| {
            let apps = (0..=of_user / 8).map(|_| lab.submit(managed(user, "a", gb(8))));
            apps.last().unwrap()
        };
        let last = fill(&mut lab, "u0");
        assert_mentions(
            &lab.why(last).message,
            &[&format!("u0's AM limit in queue root.a is {of_user}GiB")],
        );
        let last = fill(&mut lab, "u1");
        assert_mentions(
            &lab.why(last).message,
            &[&format!("AM limit of queue root.a is {of_queue}GiB")],
        );
    }
}

#[test]
fn a_tenth_of_the_cluster_admits_a_tenth_of_its_apps() {
    let mut lab = tenth_with_am_share(0.1, 1);
    for _ in 0..1000 {
        lab.admit(app("u0", "a")).unwrap();
    }
    let refusal = lab.admit(app("u1", "a")).unwrap_err();
    assert_mentions(&refusal.message, &["1000 applications", "root.a.maximum-applications"]);
}

#[test]
fn a_second_active_user_halves_the_am_allowance() {
    let mut lab = tenth_with_am_share(0.1, 5);
    let mut start = |user| {
        let id = lab.submit(managed(user, "a", gb(2)));
        // A request that nothing can meet keeps its user active.
        lab.ask(id, &[Ask { relax_locality: false, ..Ask::anywhere(gb(1), 1) }]);
        id
    };
    let [first, second, third, fourth] = ["u0", "u0", "u1", "u1"].map(&mut start);
    assert_eq!(lab.held([first, second, third, fourth]), [1, 1, 1, 0]);
    assert_eq!((lab.queue("root.a").running_apps, lab.queue("root.a").pending_apps), (3, 1));
    lab.finish(third);
    assert_eq!(lab.held([first, second, fourth]), [1, 1, 1]);
}

#[test]
fn apps_beyond_the_parallel_limit_wait_and_count() {
    for limit in ["root.a.max-parallel-apps=2", "user.u.max-parallel-apps=2"] {
        let rest = "root.queues=a root.a.capacity=100 maximum-am-resource-percent=1 root.a.maximum-applications=4";
        let mut lab = Lab::with(capacity_xml(&format!("{rest} {limit}"))).nodes(1, 16);
        let apps = [(); 4].map(|()| lab.submit(managed("u", "a", gb(1))));
        assert_eq!(lab.held(apps), [1, 1, 0, 0]);
        assert!(lab.admit(managed("u", "a", gb(1))).is_err());
        lab.scheduler.set_queues(capacity_xml(rest), lab.now).unwrap();
        lab.settle();
        assert_eq!(lab.held(apps), [1; 4]);
    }
}

#[test]
fn weights_amounts_and_a_mix_of_them_give_the_same_guarantees() {
    let amount = |gb: u64| format!("[memory={},vcores={gb}]", gb * 1024);
    let absolute = [4, 16, 2, 2, 12, 12].map(amount);
    let weights = ["4w", "16w", "2w", "2w", "12w", "12w"].map(String::from);
    let mixed = ["1w".into(), amount(16), "50".into(), "1w".into(), amount(12), "75".into()];
    let paths = ["default", "test1", "test1.a", "test1.b", "test1.c", "test2"]
        .map(|it| format!("root.{it}"));
    let guarantees = |capacities: &[String; 6], gigabytes| {
        let lines = paths.iter().zip(capacities).map(|(path, it)| format!("{path}.capacity={it} "));
        let tree = "legacy-queue-mode.enabled=false root.queues=default,test1,test2 root.test1.queues=a,b,c";
        let mut lab = Lab::with(capacity_xml(&format!("{} {tree}", lines.collect::<String>())));
        lab.add_node(Resource::new(gigabytes * 1024, gigabytes));
        let guarantees = paths.each_ref().map(|path| lab.queue(path).guaranteed.memory_mb / 1024);
        let apps = ["u0", "u1", "u2", "u3", "u4"].map(|it| lab.submit(managed(it, "test2", gb(1))));
        let admitted = std::iter::repeat_with(|| lab.admit(app("u", "root.test1.a")));
        let admitted = admitted.take_while(Result::is_ok).count();
        (guarantees, admitted, lab.held(apps))
    };
    for capacities in [&weights, &absolute, &mixed] {
        assert_eq!(guarantees(capacities, 32), ([4, 16, 2, 2, 12, 12], 625, [1, 1, 1, 1, 0]));
    }
    assert_eq!(guarantees(&absolute, 16).0, [2, 8, 1, 1, 6, 6]);
}

#[test]
fn a_fifo_leaf_serves_priority_then_arrival_and_a_fair_one_takes_turns() {
    let order = |settings| {
        let mut lab = Lab::new(settings).nodes(1, 5);
        let ranked = |priority| AppSpec { priority: Some(priority), ..app("u", "default") };
        let apps = [0, 0, 7].map(|priority| lab.enter(ranked(priority), 2, gb(1)));
        lab.settle();
        lab.order()
            .iter()
            .map(|id| apps.iter().position(|app| app == id).unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(order(""), [2, 2, 0, 0, 1]);
    assert_eq!(order("scheduler = 'fifo'"), [2, 2, 0, 0, 1]);
    assert_eq!(order("root.default.order = 'fair'"), [0, 1, 2, 0, 1]);
}

#[test]
fn headroom_is_the_least_of_the_user_limit_the_queue_and_the_cluster() {
    let mut lab = two_queues();
    let first = lab.run(app("u1", "default"), 10, gb(1));
    assert_eq!(lab.scheduler.headroom(first).memory_mb, 30 * 1024);
    lab.run(app("u2", "default"), 50, gb(1));
    assert_eq!(lab.scheduler.headroom(first).memory_mb, 10 * 1024);
    lab.run(app("u3", "managed"), 37, gb(1));
    assert_eq!(lab.scheduler.headroom(first).memory_mb, 3 * 1024);
}
