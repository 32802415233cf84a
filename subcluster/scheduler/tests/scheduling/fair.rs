//! How the fair scheduler divides a cluster.

use creel_model::{Ask, Resource};

use crate::lab::{Lab, app, assert_mentions, gb, managed};

/// An app that holds nothing has its queue's fair share as headroom.
fn shares<const N: usize>(mut lab: Lab, busy: [&str; N]) -> [u64; N] {
    busy.map(|queue| lab.submit(app("u", queue))).map(|app| lab.scheduler.headroom(app).memory_mb)
}

#[test]
fn shares_are_divided_level_by_level_among_busy_queues() {
    let mut lab = Lab::fair(
        "minimum-allocation.memory = '1MiB'\nroot.default = {}\nroot.p = { a = {}, b = {} }",
    );
    lab.add_node(Resource::new(240, 10));
    assert_eq!(shares(lab, ["root.default", "p.a", "p.b"]), [120, 60, 60]);

    let lab = Lab::fair(
        "root.default = {}\nroot.a = { weight = 8, w = {}, x = {}, y = {}, z = {} }\nroot.b = { x = {}, y = {} }",
    );
    assert_eq!(
        shares(lab.nodes(1, 10), ["root.default", "a.w", "a.x", "b.x"]),
        [1024, 4096, 4096, 1024]
    );
}

#[test]
fn minimum_shares_are_met_first() {
    let settings = "root.a.minimum.memory = '1GiB'\nroot.b.minimum.memory = '2GiB'";
    assert_eq!(shares(Lab::fair(settings).nodes(1, 3), ["a", "b"]), [1024, 2048]);
    let mut lab = Lab::fair(settings).nodes(1, 3);
    let apps = ["a", "b"].map(|queue| lab.enter(app("u", queue), 2, gb(1)));
    lab.settle();
    assert_eq!(lab.held(apps), [1, 2]);
}

#[test]
fn weights_divide_what_maxima_leave() {
    let mut lab = Lab::fair("root.a.weight = 3\nroot.b = {}\nroot.c.maximum = '4%'").nodes(10, 10);
    let apps = ["a", "b", "c"].map(|queue| lab.enter(app("u", queue), 999, gb(1)));
    lab.settle();
    assert_eq!(lab.held(apps), [72, 24, 4]);
}

#[test]
fn a_small_ask_passes_one_that_the_maximum_has_no_room_for() {
    let mut lab = Lab::fair("root.a.maximum.memory = '5GiB'").nodes(1, 20);
    let large = lab.run(app("u", "a"), 2, gb(3));
    let small = lab.run(app("u", "a"), 9, gb(1));
    assert_eq!(lab.held([large, small]), [1, 2]);
}

fn drf(node: Resource) -> Lab {
    let mut lab = Lab::fair("order = 'drf'\nroot.q1 = {}\nroot.q2 = {}");
    lab.add_node(node);
    lab
}

#[test]
fn drf_serves_the_smallest_dominant_share() {
    let mut lab = drf(Resource::new(8192, 5));
    let a = lab.enter(app("u", "q1"), 2, Resource::new(2048, 1));
    let b = lab.run(app("u", "q1"), 2, Resource::new(1024, 2));
    assert_eq!(lab.order(), [a, b, a]);

    let mut lab = drf(Resource::new(8192, 7));
    let a = lab.enter(app("u", "q1"), 2, Resource::new(3072, 1));
    let b = lab.enter(app("u", "q1"), 2, Resource::new(2048, 2));
    let c = lab.run(app("u", "q2"), 2, Resource::new(1024, 2));
    assert_eq!(lab.order(), [a, c, c, b]);
}

#[test]
fn drf_evens_out_dominant_shares() {
    let mut lab = drf(Resource::new(18 * 1024, 9));
    let memory_bound = lab.enter(app("u", "q1"), 9, Resource::new(4096, 1));
    let core_bound = lab.run(app("u", "q1"), 9, Resource::new(1024, 3));
    assert_eq!(lab.held([memory_bound, core_bound]), [3, 2]);
}

#[test]
fn a_fifo_leaf_finishes_one_app_before_the_next() {
    let mut lab = Lab::fair("root.q.order = 'fifo'").nodes(1, 3);
    let [a, b] = [(); 2].map(|()| lab.enter(app("u", "q"), 2, gb(1)));
    lab.settle();
    assert_eq!(lab.order(), [a, a, b]);
}

#[test]
fn masters_take_their_fraction_of_the_fair_share() {
    let mut lab = Lab::fair("root.default = {}\nroot.q.am-share = 0.2");
    lab.add_node(Resource::new(20480, 20));
    lab.submit(app("u", "root.default"));
    let apps = [(); 3].map(|()| lab.submit(managed("u", "q", gb(1))));
    assert_eq!(lab.held(apps), [1, 1, 0]);
    assert_mentions(&lab.why(apps[2]).message, &["root.q is <2GiB"]);
    lab.ask(apps[0], &[Ask::anywhere(gb(1), 2)]);
    assert_eq!(lab.held(apps), [3, 1, 0]);
    lab.finish(apps[0]);
    assert_eq!(lab.held(apps), [0, 1, 1]);
}

#[test]
fn a_waiting_master_counts_as_demand_for_a_minimum_share() {
    let mut lab = Lab::fair("root.a.minimum.memory = '2GiB'\nroot.b = {}").nodes(1, 4);
    let busy = lab.run(app("u", "b"), 99, gb(1));
    let waiting = lab.submit(managed("u", "a", gb(1)));
    assert_eq!(lab.queue("root.a").pending, gb(1));
    lab.complete(busy, 1);
    assert_eq!(lab.held([busy, waiting]), [3, 1]);
}

#[test]
fn a_parents_limit_on_running_apps_spans_its_children() {
    let mut lab = Lab::fair("root.p = { max-running-apps = 2, a = {}, b = {} }").nodes(1, 9);
    let apps = ["p.a", "p.b", "p.b", "p.a"].map(|queue| lab.run(app("u", queue), 1, gb(1)));
    assert_eq!(lab.held(apps), [1, 1, 0, 0]);
    lab.finish(apps[0]);
    assert_eq!(lab.held(apps), [0, 1, 1, 0]);
}

#[test]
fn a_waiting_app_reserves_once_its_share_has_risen_above_what_it_holds() {
    let mut lab = Lab::fair("root.default = {}").nodes(2, 8);
    let idle = lab.submit(app("u0", "default"));
    let large = lab.run(app("u1", "default"), 3, gb(5));
    lab.wait(5);
    assert_eq!((lab.held([large]), lab.scheduler.reserved(large).0), ([2], 0));
    lab.finish(idle);
    lab.wait(1);
    assert_eq!(lab.scheduler.reserved(large).0, 1);
}

#[test]
fn an_app_that_waited_for_its_queues_maximum_reserves_before_smaller_ones_take_the_room() {
    let mut lab = Lab::fair("root.default = {}\nroot.q.maximum.memory = '4GiB'").nodes(5, 4);
    lab.run(app("other", "default"), 5, gb(3));
    let large = lab.submit(app("u", "q"));
    let small = lab.run(app("u", "q"), 99, gb(1));
    lab.ask(large, &[Ask::anywhere(gb(4), 1)]);
    lab.complete(small, 1);
    assert_eq!((lab.held([small, large]), lab.scheduler.reserved(large).0), ([4, 0], 0));
    lab.complete(small, 4);
    assert_eq!((lab.held([small, large]), lab.scheduler.reserved(large).0), ([0, 0], 1));
}
