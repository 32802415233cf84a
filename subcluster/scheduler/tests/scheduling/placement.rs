//! Which node a container gets: locality, reservations, labels and named resources.

use creel_model::{AppId, Ask, Resource};
use creel_scheduler::Locality;

use crate::lab::{Lab, app, at, gb, labelled, managed};

/// One 4 GiB node in each of `racks`.
fn in_racks(mut lab: Lab, racks: &[&str]) -> Lab {
    racks.iter().for_each(|rack| lab.try_node(Resource::new(4096, 4), rack, None).unwrap());
    lab
}

fn fill(lab: &mut Lab, hosts: &[&str]) -> AppId {
    let filler = lab.submit(app("filler", "default"));
    let strict = Ask { relax_locality: false, ..Ask::anywhere(gb(1), 4 * hosts.len() as u32) };
    let rows: Vec<_> = hosts.iter().map(|host| at(host, 4)).chain([strict]).collect();
    lab.ask(filler, &rows);
    filler
}

fn localities(lab: &Lab, app: AppId) -> Vec<Locality> {
    lab.grants(app).map(|grant| grant.locality).collect()
}

fn two_hosts_on_two_racks() -> [Ask; 5] {
    [at("host0", 1), at("/r0", 1), at("host1", 1), at("/r1", 1), Ask::anywhere(gb(1), 3)]
}

#[test]
fn another_rack_is_taken_after_a_wait_that_only_a_local_grant_restarts() {
    let mut lab = in_racks(Lab::capacity(""), &["/r0", "/r1", "/r2"]);
    let filler = fill(&mut lab, &["host0", "host1"]);
    let id = lab.submit(app("u", "default"));
    lab.ask(id, &two_hosts_on_two_racks());
    // Three missed offers from three nodes take one heartbeat.
    lab.wait_ms(999);
    assert_eq!(lab.held([id]), [0]);
    lab.wait_ms(1);
    assert_eq!(localities(&lab, id), [Locality::OffSwitch; 3]);

    lab.try_asks(id, &[Ask::anywhere(gb(1), 2)]).unwrap();
    lab.complete(filler, 1);
    assert_eq!(localities(&lab, id)[3..], [Locality::Host]);
    lab.wait(1);
    assert_eq!(localities(&lab, id)[3..], [Locality::Host, Locality::OffSwitch]);
}

#[test]
fn the_rack_comes_before_the_rest_and_restarts_the_wait() {
    let lab = Lab::capacity("node-locality-delay = 2\nrack-locality-additional-delay = 1");
    let mut lab = in_racks(lab, &["/r0", "/r1", "/r0", "/r2", "/r2"]);
    fill(&mut lab, &["host0", "host1"]);
    let id = lab.submit(app("u", "default"));
    lab.ask(id, &two_hosts_on_two_racks());
    // Five nodes make an offer every 200 ms.
    for (milliseconds, held) in [(399, 0), (1, 1), (599, 1), (1, 3)] {
        lab.wait_ms(milliseconds);
        assert_eq!(lab.held([id]), [held], "at {:?}", lab.now);
    }
    assert_eq!(localities(&lab, id), [Locality::Rack, Locality::OffSwitch, Locality::OffSwitch]);
}

#[test]
fn fair_locality_thresholds_become_waits() {
    let lab = Lab::fair(
        "root.default = {}\nnode-locality-threshold = 0.5\nrack-locality-threshold = 0.25",
    );
    let mut lab = in_racks(lab, &["/r0", "/r1"]);
    fill(&mut lab, &["host0"]);
    let id = lab.submit(app("u", "default"));
    lab.ask(id, &[at("host0", 1), at("/r0", 1), Ask::anywhere(gb(1), 1)]);
    lab.wait_ms(749);
    assert_eq!(lab.held([id]), [0]);
    lab.wait_ms(1);
    assert_eq!(lab.hosts(id), ["host1"]);
}

#[test]
fn a_request_that_does_not_relax_waits_for_its_host() {
    let mut lab = in_racks(Lab::capacity(""), &["/r0", "/r0"]);
    let filler = fill(&mut lab, &["host1"]);
    let id = lab.submit(app("u", "default"));
    let strict = |ask| Ask { relax_locality: false, ..ask };
    lab.ask(id, &[at("host1", 1), strict(at("/r0", 1)), strict(Ask::anywhere(gb(1), 1))]);
    lab.wait(60);
    assert_eq!(lab.held([id]), [0]);
    lab.complete(filler, 1);
    lab.wait(1);
    assert_eq!(lab.hosts(id), ["host1"]);
}

#[test]
fn a_locality_wait_ends_while_room_is_held_for_a_later_request() {
    let mut lab = Lab::capacity("").nodes(1, 4);
    lab.run(app("u", "default"), 2, gb(1));
    let id = lab.submit(app("u", "default"));
    let large = Ask { priority: 1, ..Ask::anywhere(gb(4), 1) };
    lab.ask(id, &[at("faraway", 1), Ask::anywhere(gb(1), 1), large]);
    lab.wait(1);
    assert_eq!(localities(&lab, id), [Locality::OffSwitch]);
}

#[test]
fn blacklisted_hosts_and_racks_are_avoided() {
    let mut lab = in_racks(Lab::capacity(""), &["/r0", "/r1", "/r2"]);
    let id = lab.submit(app("u", "default"));
    lab.blacklist(id, &["host0", "/r1"], &[]);
    lab.ask(id, &[Ask::anywhere(gb(1), 9)]);
    assert_eq!(lab.hosts(id), ["host2"; 4]);
}

#[test]
fn requests_are_served_by_priority_and_answered_under_their_ids() {
    let mut lab = Lab::capacity("").nodes(1, 8);
    let id = lab.enter(managed("u", "default", gb(1)), 0, gb(1));
    let row =
        |priority, request_id, size| Ask { priority, request_id, ..Ask::anywhere(gb(size), 1) };
    lab.ask(id, &[row(5, 1, 1), row(-1, 8, 2), row(-1, 7, 3)]);
    let answers = lab
        .running
        .iter()
        .map(|it| (it.id.sequence(), it.is_master, it.request_id, it.size.clone()));
    let expected =
        [(1, true, -1, gb(1)), (2, false, 7, gb(3)), (3, false, 8, gb(2)), (4, false, 1, gb(1))];
    assert_eq!(answers.collect::<Vec<_>>(), expected);
}

/// Two users whom only `host0`, of two 4 GiB nodes, will do for.
fn reserve_one_node() -> (Lab, AppId, AppId) {
    let mut lab = Lab::capacity("").nodes(2, 4);
    let [small, large] = ["u0", "u1"].map(|user| lab.submit(app(user, "default")));
    lab.blacklist(small, &["host1"], &[]);
    lab.blacklist(large, &["host1"], &[]);
    lab.ask(small, &[Ask::anywhere(gb(1), 2)]);
    lab.ask(large, &[Ask::anywhere(gb(4), 1)]);
    (lab, small, large)
}

#[test]
fn a_reservation_is_charged_in_full_until_it_is_met() {
    let (mut lab, small, large) = reserve_one_node();
    for (held, reserved, charged) in [([2, 0], 4, 6), ([1, 0], 4, 5), ([0, 1], 0, 4)] {
        let queue = lab.queue("root.default");
        assert_eq!(lab.held([small, large]), held);
        assert_eq!(lab.scheduler.reserved(large).1.memory_mb, reserved * 1024);
        assert_eq!(queue.used.memory_mb + queue.reserved.memory_mb, charged * 1024);
        lab.complete(small, 1);
    }
}

#[test]
fn a_reservation_ends_with_its_ask_or_moves_to_a_node_with_room() {
    let (mut lab, _, large) = reserve_one_node();
    lab.ask(large, &[Ask::anywhere(gb(4), 0)]);
    assert_eq!(lab.scheduler.reserved(large).0, 0);

    let (mut lab, _, large) = reserve_one_node();
    lab.add_node(Resource::new(4096, 4));
    lab.settle();
    assert_eq!((lab.hosts(large), lab.scheduler.reserved(large).0), (vec!["host2"], 0));
}

#[test]
fn a_stream_of_small_containers_does_not_starve_a_large_one() {
    for settings in [
        "root.default.order = 'fair'",
        "scheduler = 'fair'\nroot.default = {}",
        "scheduler = 'fifo'",
    ] {
        let mut lab = Lab::new(settings).nodes(3, 4);
        let large = lab.submit(app("u0", "default"));
        let small = lab.run(app("u1", "default"), 9999, gb(1));
        lab.ask(large, &[Ask::anywhere(gb(4), 1)]);
        for _ in 0..50 {
            lab.complete(small, 1);
            lab.wait(1);
        }
        assert_eq!(lab.held([large, small]), [1, 8], "{settings}");
    }
}

#[test]
fn an_app_keeps_no_space_for_what_its_own_containers_rule_out() {
    let mut lab = Lab::new("").nodes(1, 8);
    let greedy = lab.run(managed("u0", "default", gb(1)), 2, gb(4));
    let modest = lab.run(managed("u1", "default", gb(1)), 2, gb(1));
    assert_eq!(lab.held([greedy, modest]), [2, 3]);
}

#[test]
fn more_sizes_than_the_index_tracks_are_all_served() {
    let mut lab = Lab::new("scheduler = 'fair'\nroot.default = {}").nodes(1, 100);
    let filler = lab.run(app("u", "default"), 1, Resource::new(102_400 - 128, 1));
    let sizes = (2..100).map(|steps| Resource::new(steps * 128, 1));
    let apps: Vec<_> = sizes.map(|size| lab.run(app("u", "default"), 1, size)).collect();
    lab.finish(filler);
    while let Some(grant) = lab.running.first() {
        lab.finish(grant.id.app());
        lab.wait(1);
    }
    assert!(apps.iter().all(|app| lab.scheduler.pending_containers(*app) == 0));
}

#[test]
fn named_resources_are_fitted_and_their_nodes_used_last() {
    let mut lab = Lab::new("").nodes(1, 4);
    lab.add_node(Resource::new(16 * 1024, 16).with("yarn.io/gpu", 2));
    let plain = lab.run(app("u", "default"), 5, gb(1));
    assert_eq!(lab.hosts(plain), ["host0", "host0", "host0", "host0", "host1"]);
    let gpu = lab.run(app("u", "default"), 3, gb(1).with("yarn.io/gpu", 1));
    assert_eq!(lab.hosts(gpu), ["host1"; 2]);
}

fn with_gpu_label(more: &str) -> Lab {
    let mut lab = Lab::capacity(&format!(
        "{more}
         root.engineering = {{ capacity = '33%', labels = ['gpu'], label-capacity.gpu = '50%' }}
         root.marketing = {{ capacity = '34%', labels = ['gpu'], label-capacity.gpu = '50%' }}
         root.sales = {{ capacity = '33%', labels = [] }}"
    ))
    .nodes(4, 24);
    lab.try_node(Resource::new(24 * 1024, 100), "/r", Some("gpu")).unwrap();
    lab
}

#[test]
fn each_label_is_divided_on_its_own() {
    let mut lab = with_gpu_label("");
    let apps = ["engineering", "marketing", "sales"].map(|it| lab.enter(app("u", it), 99, gb(1)));
    lab.settle();
    assert_eq!(lab.held(apps), [32, 32, 32]);
    let on_gpu = Ask { priority: 1, ..labelled("gpu", 99) };
    let accepted = apps.map(|app| lab.try_asks(app, std::slice::from_ref(&on_gpu)).is_ok());
    lab.settle();
    assert_eq!((accepted, lab.held(apps)), ([true, true, false], [44, 44, 32]));
}

#[test]
fn room_that_was_held_is_given_out_once_its_app_has_borrowed() {
    let mut lab = Lab::capacity("shared-labels = ['x']").nodes(1, 4);
    lab.try_node(gb(4), "/r", Some("x")).unwrap();
    lab.run(app("u", "default"), 2, gb(1));
    let large = lab.enter(app("u", "default"), 1, gb(4));
    let small = lab.run(app("u", "default"), 1, gb(1));
    assert_eq!((lab.hosts(large), lab.hosts(small)), (vec!["host1"], vec!["host0"]));
}

#[test]
fn a_shared_label_lends_idle_nodes_and_preemption_takes_them_back() {
    let mut lab = with_gpu_label("shared-labels = ['gpu']\npreemption = true");
    let borrower = lab.run(app("u", "sales"), 999, gb(1));
    assert_eq!(lab.held([borrower]), [120]);
    let owner = lab.submit(app("u", "engineering"));
    lab.ask(owner, &[labelled("gpu", 10)]);
    lab.wait(600);
    assert_eq!(lab.held([borrower, owner]), [110, 10]);
}
