use creel_division::divide;
use creel_model::{Bounds, Parts, Resource};

use crate::{gib, queues, site};

const HALVES: &str = "[queues.root]\na.capacity = '50%'\nb.capacity = '50%'";
const CAPPED: &str = "[queues.root]\na.maximum = { memory = '4GiB' }\nb = {}";

/// In whole gibibytes, by site.
fn amounts(parts: &[Parts], queue: &str, bound: fn(&Bounds) -> &Resource) -> Vec<u64> {
    parts.iter().map(|parts| (bound(&parts[queue].here).memory_mb + 512) / 1024).collect()
}

fn guarantees(parts: &[Parts], queue: &str) -> Vec<u64> {
    amounts(parts, queue, |it| &it.guaranteed)
}

fn maxima(parts: &[Parts], queue: &str) -> Vec<u64> {
    amounts(parts, queue, |it| &it.maximum)
}

#[test]
fn an_idle_federation_is_divided_by_size() {
    let config = queues(HALVES);
    let parts = divide(&config, &[site(&config, 30, &[]), site(&config, 10, &[])]);
    assert_eq!(guarantees(&parts, "root.a"), [15, 5]);
    assert_eq!(parts[1]["root.a"].global.guaranteed, gib(20));
}

#[test]
fn a_queue_that_can_run_anywhere_gives_way_to_one_that_cannot() {
    let config = queues("[queues.root]\na.capacity = '40%'\nb.capacity = '60%'");
    let east = site(&config, 100, &[("root.a", 0, 500), ("root.b", 100, 500)]);
    let parts = divide(&config, &[east, site(&config, 100, &[("root.b", 100, 500)])]);
    assert_eq!(guarantees(&parts, "root.a"), [80, 0]);
    assert_eq!(guarantees(&parts, "root.b"), [20, 100]);
}

#[test]
fn fair_weights_follow_demand() {
    let config = queues("[queues]\nscheduler = 'fair'\n[queues.root]\na.weight = 2\nb.weight = 3");
    let east = site(&config, 100, &[("root.a", 0, 500), ("root.b", 100, 500)]);
    let parts = divide(&config, &[east, site(&config, 100, &[("root.b", 100, 500)])]);
    let [a, b] =
        [("root.a", 2.0), ("root.b", 3.0)].map(|(it, own)| own * parts[0][it].weight_factor);
    assert_eq!((100.0 * a / (a + b)).round(), 80.0);
}

#[test]
fn a_guarantee_that_is_kept_out_of_one_site_is_whole_in_the_other() {
    let config = queues(HALVES);
    let mut sites = [site(&config, 10, &[]), site(&config, 10, &[])];
    sites[0].barred.insert("root.b".into());
    let parts = divide(&config, &sites);
    assert_eq!([guarantees(&parts, "root.a"), guarantees(&parts, "root.b")], [[10, 0], [0, 10]]);
    assert_eq!(maxima(&parts, "root.b"), [0, 10]);
}

#[test]
fn a_small_maximum_is_not_cut_into_pieces_that_hold_no_container() {
    let config = queues(CAPPED);
    let mut wanting = site(&config, 100, &[("root.a", 0, 3)]);
    wanting.load.queues.get_mut("root.a").unwrap().next_container = gib(3);
    let parts = divide(&config, &[wanting.clone(), wanting]);
    assert_eq!(maxima(&parts, "root.a"), [3, 1]);
}

#[test]
fn a_maximum_passes_to_another_site_only_as_it_is_let_go() {
    let config = queues(CAPPED);
    let with_use = |used| {
        let sites = [used, 0].map(|used| site(&config, 100, &[("root.a", used, 50)]));
        maxima(&divide(&config, &sites), "root.a")
    };
    assert_eq!([with_use(4), with_use(3), with_use(2)], [[2, 0], [2, 1], [2, 2]]);
}

#[test]
fn queues_that_are_created_on_demand_are_global_too() {
    let config = queues("[queues.root.users]\nauto-create = 'flexible'");
    let with_queue_of = |user: &str| {
        let mut site = site(&config, 10, &[("root.users", 0, 50)]);
        let mut load = site.load.queues["root.users"].clone();
        load.leaf = true;
        site.load.queues.insert(format!("root.users.{user}"), load);
        site
    };
    let parts = divide(&config, &["ann", "ann", "bob"].map(with_queue_of));
    assert_eq!(parts[2]["root.users.bob"].global.guaranteed, gib(15));
    assert_eq!(guarantees(&parts[2..], "root.users.bob"), [10]);
    assert!(!parts[2].contains_key("root.users.ann"));
}
