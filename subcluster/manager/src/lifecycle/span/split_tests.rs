use std::collections::BTreeMap;
use std::time::Duration;

use creel_api::span::{Lent, Offer};
use creel_model::{AppId, Ask, Location, NodeId, Resource, Time, Token};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::split::{Key, Owner, PATIENCE_FOR_DATA, Plan, Split};

const GIB: Resource = Resource::new(1024, 1);
const NOW: Time = Time(1000);
const LENDERS: [&str; 2] = ["west", "north"];

fn offer(lender: &str, gibibytes: u64) -> Offer {
    Offer {
        lender: lender.into(),
        room: Resource::new(gibibytes * 1024, 0),
        largest_container: Resource::new(4096, 4),
        ..Offer::default()
    }
}

fn on_host(host: &str, count: u32) -> Ask {
    Ask { location: Location::Host(host.into()), ..Ask::anywhere(GIB, count) }
}

/// A host is named for its subcluster, as `west-1`.
fn owner_of(place: &Location) -> Option<Owner> {
    let lender = LENDERS.into_iter().find(|lender| place.name().starts_with(lender));
    let other = if place.name().starts_with("home") { Owner::Home } else { Owner::Nobody };
    Some(lender.map_or(other, |lender| Owner::Lender(lender.into())))
}

fn split(asks: &[Ask]) -> Split {
    let mut split = Split::new(None);
    split.note_asks(asks);
    split.locate(owner_of);
    split
}

fn lent((priority, request_id): Key, host: &str) -> Lent {
    Lent {
        id: AppId { cluster_timestamp: 1, sequence: 1 }.attempt(1).container(1000, 1),
        node: NodeId { host: host.into(), port: 1 },
        node_http: String::new(),
        rack: "/rack".into(),
        size: GIB,
        priority,
        request_id,
        token: Some(Token::default()),
        node_token: Token::default(),
    }
}

fn anywhere(rows: &[Ask]) -> impl Iterator<Item = (Key, u32)> {
    let rows = rows.iter().filter(|row| row.location == Location::Any);
    rows.map(|row| ((row.priority, row.request_id), row.count))
}

/// How many containers each of [`LENDERS`] is asked for.
fn abroad(plan: &Plan) -> [u32; 2] {
    let total = |rows: &Vec<Ask>| anywhere(rows).map(|(_, count)| count).sum();
    LENDERS.map(|lender| plan.abroad.get(lender).map_or(0, total))
}

fn both(west: u64, north: u64) -> Vec<Offer> {
    vec![offer("west", west), offer("north", north)]
}

#[test]
fn the_home_comes_first_and_then_lenders_fill_in_turn() {
    let mut split = split(&[Ask::anywhere(GIB, 5)]);
    assert_eq!(split.plan(both(3, 9), false, NOW), Plan::default());
    let plan = split.plan(both(3, 9), true, NOW);
    assert_eq!((abroad(&plan), plan.home), ([3, 2], vec![]));
}

#[test]
fn requests_follow_their_data_by_their_share_of_replicas() {
    let replicas = ["home-1", "home-2", "home-3", "west-1", "west-2", "west-3"];
    let mut asks = replicas.map(|host| on_host(host, 2)).to_vec();
    asks.push(Ask::anywhere(GIB, 4));
    let plan = split(&asks).plan(both(9, 9), false, NOW);
    assert_eq!(plan.home, [Ask::anywhere(GIB, 2)]);
    assert_eq!(plan.abroad["west"], [&asks[3..6], &[Ask::anywhere(GIB, 2)]].concat());
    assert_eq!(abroad(&plan), [2, 0]);
}

#[test]
fn the_home_takes_a_request_whose_datas_subcluster_is_full_or_slow() {
    let asks = [on_host("west-1", 1), Ask::anywhere(GIB, 1)];
    assert_eq!(split(&asks).plan(both(0, 9), false, NOW), Plan::default());

    let mut split = split(&asks);
    assert_eq!(split.plan(both(9, 9), false, NOW).home, [Ask::anywhere(GIB, 0)]);
    let plan = split.plan(both(9, 9), false, NOW + PATIENCE_FOR_DATA);
    assert_eq!((abroad(&plan), plan.home), ([0, 0], vec![Ask::anywhere(GIB, 1)]));
}

#[test]
fn a_request_waits_until_its_hosts_are_located() {
    let mut split = Split::new(None);
    split.note_asks(&[on_host("gone-1", 1), Ask::anywhere(GIB, 1)]);
    assert_eq!(split.plan(Vec::new(), false, NOW).home, [Ask::anywhere(GIB, 0)]);
    split.locate(owner_of);
    assert_eq!(split.plan(Vec::new(), false, NOW).home, [Ask::anywhere(GIB, 1)]);
}

#[test]
fn a_host_that_nobody_had_is_sought_again_only_if_nowhere_else_will_do() {
    let relaxed = split(&[on_host("late-1", 1), Ask::anywhere(GIB, 1)]);
    assert_eq!(relaxed.missed().count(), 0);
    let mut strict =
        split(&[on_host("late-1", 1), Ask { relax_locality: false, ..Ask::anywhere(GIB, 1) }]);
    assert_eq!(strict.missed().count(), 1);
    strict.locate(|_| Some(Owner::Lender("north".into())));
    assert_eq!(abroad(&strict.plan(both(9, 9), true, NOW)), [0, 1]);
}

#[test]
fn a_lender_is_asked_only_for_what_it_could_grant() {
    let asked_of_lenders = |ask: Ask| {
        let mut offers = both(9, 9);
        offers[1].node_labels.insert("gpu".into());
        offers[1].largest_container = Resource::new(8192, 8);
        abroad(&split(&[on_host("north-1", 1), ask]).plan(offers, true, NOW))
    };
    assert_eq!(asked_of_lenders(Ask::anywhere(GIB, 2)), [1, 1]);
    assert_eq!(asked_of_lenders(Ask { relax_locality: false, ..Ask::anywhere(GIB, 2) }), [0, 2]);
    assert_eq!(
        asked_of_lenders(Ask { label: Some("gpu".into()), ..Ask::anywhere(GIB, 2) }),
        [0, 2]
    );
    assert_eq!(asked_of_lenders(Ask::anywhere(Resource::new(4608, 1), 2)), [0, 2]);
}

#[test]
fn a_grant_is_refused_if_its_node_is_blacklisted_or_its_request_has_grown() {
    let mut split = split(&[Ask::anywhere(GIB, 9)]);
    for name in ["west-1", "/rack", "west-1:1"] {
        split.blacklist = [name.into()].into();
        assert_eq!(split.accept(&lent((0, 0), "west-1")), None);
    }
    split.blacklist.clear();
    split.note_asks(&[Ask::anywhere(Resource::new(2048, 1), 9)]);
    assert_eq!((split.accept(&lent((0, 0), "west-1")), split.wanted()), (None, 9));
}

#[derive(Clone, Debug)]
enum Event {
    Ask(Key, Option<&'static str>, u32),
    Locate,
    GrantAtHome(Key),
    /// Whether or not it was asked for, as a late one may not be.
    Lend(Key, &'static str),
    Plan([u64; 2], bool),
    Wait(u64),
}

fn event() -> impl Strategy<Value = Event> {
    let key = || (0..2, 0..2i64);
    let host = || prop::sample::select(vec!["home-1", "west-1", "west-2", "north-1"]);
    prop_oneof![
        (key(), prop::option::of(host()), 0..6u32)
            .prop_map(|(key, host, n)| Event::Ask(key, host, n)),
        Just(Event::Locate),
        key().prop_map(Event::GrantAtHome),
        (key(), host()).prop_map(|(key, host)| Event::Lend(key, host)),
        ([0..6u64, 0..6u64], any::<bool>()).prop_map(|(room, full)| Event::Plan(room, full)),
        (0..2000u64).prop_map(Event::Wait),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn nothing_is_granted_twice_or_forgotten(events in prop::collection::vec(event(), 0..80)) {
        let (mut split, mut now) = (Split::new(None), NOW);
        // What the master still wants, and what the home's scheduler believes.
        let [mut wanted, mut at_home] = [(); 2].map(|()| BTreeMap::<Key, u32>::new());
        for event in events {
            match event {
                Event::Ask((priority, request_id), host, count) => {
                    let ask = host.map_or(Ask::anywhere(GIB, count), |host| on_host(host, count));
                    let asks = [Ask { priority, request_id, ..ask }];
                    split.note_asks(&asks);
                    wanted.extend(anywhere(&asks));
                    at_home.extend(anywhere(&asks));
                }
                Event::Locate => split.locate(owner_of),
                Event::GrantAtHome(key) => {
                    let Some(count) = at_home.get_mut(&key).filter(|it| **it > 0) else { continue };
                    *count -= 1;
                    *wanted.entry(key).or_default() -= 1;
                    split.granted_at_home(key, "home-1", "/rack");
                }
                Event::Lend(key, host) => {
                    let (rows, count) = (split.accept(&lent(key, host)), wanted.entry(key).or_default());
                    prop_assert_eq!(rows.is_some(), *count > 0);
                    *count = count.saturating_sub(1);
                    at_home.extend(anywhere(&rows.unwrap_or_default()));
                }
                Event::Plan([west, north], home_is_full) => {
                    let has_located_all = split.unlocated().next().is_none();
                    let plan = split.plan(both(west, north), home_is_full, now);
                    at_home.extend(anywhere(&plan.home));
                    let [of_west, of_north] = abroad(&plan).map(u64::from);
                    prop_assert!(of_west <= west && of_north <= north);
                    if home_is_full && has_located_all {
                        prop_assert_eq!(of_west + of_north, split.wanted().min(west + north));
                    }
                    for (key, wanted) in &wanted {
                        let rows = plan.abroad.values().flat_map(|rows| anywhere(rows));
                        let asked: u32 = rows.filter(|row| row.0 == *key).map(|row| row.1).sum();
                        prop_assert!(asked <= *wanted);
                        let here = at_home.get(key).copied().unwrap_or(0);
                        prop_assert!(here + asked >= *wanted || !has_located_all);
                    }
                }
                Event::Wait(millis) => now = now + Duration::from_millis(millis),
            }
            prop_assert!(at_home.iter().all(|(key, count)| *count <= wanted[key]));
            prop_assert_eq!(split.wanted(), wanted.values().copied().map(u64::from).sum::<u64>());
        }
        // With no lender, the home has everything once its patience has run out.
        for later in [now, now + PATIENCE_FOR_DATA] {
            at_home.extend(anywhere(&split.plan(Vec::new(), true, later).home));
        }
        wanted.retain(|_, count| *count > 0);
        at_home.retain(|_, count| *count > 0);
        prop_assert_eq!(at_home, wanted);
    }
}
