use creel_model::{AppId, Ask, Resource};

use crate::lab::{Lab, app, gb, managed};

const AT_ONCE: &str =
    "preemption = true\npreemption-round-limit = 1\npreemption-termination-factor = 1";

/// 100 GiB in queues `q0`, `q1` and so on, each with one app that holds `used` and wants `pending`.
fn divided<const N: usize>(
    settings: &str,
    guarantees: [u32; N],
    used: [u32; N],
    pending: [u32; N],
) -> (Lab, [AppId; N]) {
    let queues =
        guarantees.iter().enumerate().map(|(n, it)| format!("root.q{n}.capacity = '{it}%'\n"));
    let mut lab = Lab::capacity(&format!("{}{settings}", queues.collect::<String>()))
        .nodes(1, used.iter().sum::<u32>().max(100).into());
    let apps: [_; N] = std::array::from_fn(|n| lab.run(app("u", &format!("q{n}")), used[n], gb(1)));
    for (app, count) in apps.iter().zip(pending) {
        lab.try_asks(*app, &[Ask::anywhere(gb(1), count)]).unwrap();
    }
    lab.wait(3);
    (lab, apps)
}

fn warned<const N: usize>(lab: &Lab, apps: [AppId; N]) -> [usize; N] {
    apps.map(|app| lab.warned.iter().filter(|container| container.app() == app).count())
}

#[test]
fn the_queue_furthest_over_its_guarantee_gives_after_a_warning() {
    let (mut lab, apps) = divided(AT_ONCE, [10, 40, 20, 30], [30, 60, 10, 0], [20, 5, 20, 0]);
    assert_eq!(warned(&lab, apps), [10, 0, 0, 0]);
    lab.wait(14);
    assert_eq!(lab.preempted, []);
    lab.wait(1);
    assert_eq!(lab.held(apps), [20, 60, 20, 0]);
    assert!(lab.preempted.iter().all(|container| container.sequence() > 20), "the newest go");
}

#[test]
fn a_queue_within_the_dead_zone_or_behind_a_maximum_takes_nothing() {
    let (lab, apps) = divided(AT_ONCE, [40, 40, 20], [36, 43, 21], [10, 0, 0]);
    assert_eq!(warned(&lab, apps), [0, 0, 0]);
    let (lab, apps) = divided(
        &format!("root.q1.maximum = '45%'\n{AT_ONCE}"),
        [40, 40, 20],
        [55, 45, 0],
        [10, 10, 0],
    );
    assert_eq!(warned(&lab, apps), [0, 0, 0]);
}

#[test]
fn a_round_takes_a_part_of_the_excess_and_rounds_end_at_the_guarantee() {
    let (mut lab, apps) = divided("preemption = true", [20, 80], [100, 0], [0, 50]);
    assert_eq!(warned(&lab, apps), [2, 0]);
    lab.wait(3600);
    assert_eq!((lab.held(apps), lab.preempted.len()), ([50, 50], 50));
    assert_eq!(lab.scheduler.next_wakeup(), None);
}

#[test]
fn a_warning_is_withdrawn_when_the_demand_goes() {
    let (mut lab, apps) = divided(AT_ONCE, [50, 50], [100, 0], [0, 5]);
    assert_eq!(warned(&lab, apps), [5, 0]);
    lab.finish(apps[1]);
    lab.wait(60);
    assert_eq!((lab.warned.len(), lab.preempted.len()), (0, 0));
}

#[test]
fn a_protected_queue_gives_nothing() {
    let (lab, apps) = divided(
        &format!("root.q0.preemptable = false\n{AT_ONCE}"),
        [20, 20, 60],
        [70, 30, 0],
        [0, 0, 60],
    );
    assert_eq!(warned(&lab, apps), [0, 10, 0]);
}

#[test]
fn satisfied_queues_are_evened_out_only_on_request() {
    for (balance, held) in [(false, [30, 70, 0]), (true, [50, 50, 0])] {
        let settings = format!("preemption = true\npreemption-balance = {balance}");
        let (mut lab, apps) = divided(&settings, [30, 30, 40], [30, 70, 0], [99, 99, 0]);
        lab.wait(7200);
        assert_eq!(lab.held(apps), held);
    }
}

#[test]
fn the_only_app_is_left_alone_though_its_vcore_guarantee_is_zero() {
    let mut lab = Lab::new(
        "preemption = true\nroot.a.capacity = '1%'\nroot.b.capacity = '19%'\nroot.c.capacity = '80%'",
    );
    lab.add_node(Resource::new(168 * 1024, 48));
    let id = lab.run(managed("u", "a", gb(2)), 99, gb(2));
    lab.wait(600);
    assert_eq!((lab.held([id]), lab.warned.len(), lab.preempted.len()), ([48], 0, 0));
}

#[test]
fn masters_go_last() {
    let mut lab =
        Lab::capacity(&format!("root.a.capacity = '20%'\nroot.b.capacity = '80%'\n{AT_ONCE}"))
            .nodes(1, 10);
    let apps = [2, 2, 3].map(|tasks| lab.run(managed("u", "a", gb(1)), tasks, gb(1)));
    let owner = lab.run(app("u", "b"), 7, gb(1));
    lab.wait(60);
    assert_eq!(lab.held(apps), [1, 1, 1]);
    lab.ask(owner, &[Ask::anywhere(gb(1), 1)]);
    lab.wait(60);
    assert_eq!(lab.held(apps), [1, 1, 0]);
}

#[test]
fn large_containers_get_their_guarantee_from_small_scattered_ones() {
    let mut lab =
        Lab::capacity("preemption = true\npreemption-dead-zone = 0\nroot.a = {}\nroot.b = {}")
            .nodes(8, 4);
    let small = lab.run(app("u", "a"), 99, gb(1));
    let large = lab.run(app("u", "b"), 99, gb(4));
    lab.wait(3600);
    assert_eq!(lab.held([large]), [4]);
    assert!(lab.held([small])[0] >= 16);
    assert_eq!(lab.scheduler.next_wakeup(), None);
}

fn starved(queues: &str, order: &str) -> (Lab, [AppId; 2]) {
    let mut lab = Lab::fair(&format!("preemption = true\norder = '{order}'\n{queues}"));
    (0..2).for_each(|_| lab.add_node(Resource::new(4096, 12)));
    let greedy = lab.run(app("u", "a"), 8, gb(1));
    let late = lab.run(app("u", "b"), 4, Resource::new(2048, 2));
    (lab, [greedy, late])
}

#[test]
fn a_starved_sibling_preempts_to_its_fair_or_minimum_share() {
    let fair_share =
        "fair-share-timeout = '0s'\nfair-share-threshold = 1\nroot.a = {}\nroot.b = {}";
    let minimum = "min-share-timeout = '0s'
        root.a.minimum = { memory = '4GiB', vcores = 4 }
        root.b.minimum = { memory = '4GiB', vcores = 4 }";
    for (queues, order) in
        [(fair_share, "fair"), (fair_share, "drf"), (minimum, "fair"), (minimum, "drf")]
    {
        let (mut lab, apps) =
            starved(&format!("preemption-wait-before-kill = '0s'\n{queues}"), order);
        lab.wait(60);
        assert_eq!((lab.held(apps), lab.preempted.len()), ([4, 2], 4), "{order}: {queues}");
    }
}

#[test]
fn fair_preemption_waits_for_the_timeout_and_claims_up_to_the_threshold() {
    let (mut lab, apps) = starved("fair-share-timeout = '30s'\nroot.a = {}\nroot.b = {}", "fair");
    lab.wait(29);
    assert_eq!(warned(&lab, apps), [0, 0]);
    lab.wait(2);
    assert_eq!((warned(&lab, apps), lab.held(apps)), ([2, 0], [8, 0]));
    lab.wait(600);
    assert_eq!(lab.held(apps), [6, 1]);
}

#[test]
fn fair_preemption_needs_a_timeout_and_a_queue_that_allows_it() {
    for queues in [
        "root.a = {}\nroot.b = {}",
        "fair-share-timeout = '0s'\nroot.a.preemptable = false\nroot.b = {}",
    ] {
        let (mut lab, apps) = starved(queues, "fair");
        lab.wait(600);
        assert_eq!(lab.held(apps), [8, 0]);
    }
}

#[test]
fn a_leaf_over_its_guarantee_starts_a_master_and_preempts_for_what_its_parent_is_owed() {
    let queues = "root.a.capacity = '85%'\nroot.c.capacity = '15%'\n\
        root.c.x = { capacity = '20%', am-share = 0.1 }\nroot.c.y.capacity = '80%'";
    let mut lab =
        Lab::capacity(&format!("{queues}\n{AT_ONCE}\npreemption-dead-zone = 0")).nodes(1, 100);
    let first = lab.run(managed("cy", "root.c.x", gb(1)), 6, gb(1));
    let borrower = lab.run(app("cy", "root.a"), 200, gb(1));
    let second = lab.run(managed("bob", "root.c.x", gb(1)), 1, gb(1));
    lab.wait(600);
    assert_eq!(lab.held([first, borrower, second]), [7, 91, 2]);
}

#[test]
fn scarce_victims_go_to_the_app_that_lacks_least() {
    let queues = "root.a.weight = 4\nroot.b.weight = 1\nroot.c.weight = 1\n\
        root.d = { weight = 2, preemptable = false }";
    let mut lab = Lab::fair(&format!(
        "preemption = true\nfair-share-timeout = '0s'\n\
        fair-share-threshold = 1\n{queues}"
    ))
    .nodes(1, 16);
    let lender = lab.run(app("u", "c"), 4, gb(1));
    lab.run(app("u", "d"), 12, gb(1));
    let [large, small] = ["a", "b"].map(|queue| lab.enter(app("u", queue), 99, gb(1)));
    lab.wait(60);
    assert_eq!(lab.held([large, small, lender]), [0, 2, 2]);
}

#[test]
fn a_container_that_its_queue_would_win_back_is_left_alone() {
    let queues = "root.a.capacity = '28.8%'\nroot.b.capacity = '71.2%'\npreemption-dead-zone = 0";
    let mut lab = Lab::capacity(&format!("preemption = true\n{queues}")).nodes(1, 100);
    let apps = ["a", "b"].map(|queue| lab.enter(app("u", queue), 200, gb(1)));
    lab.wait(600);
    assert_eq!((lab.held(apps), lab.preempted.len()), ([29, 71], 0));
}
