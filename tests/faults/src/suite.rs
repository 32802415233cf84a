//! The real routers, managers, scheduler and node fence on a virtual clock, under crashes,
//! partitions, pauses, clock drift and store errors. One seed decides everything.
//!
//! `CREEL_SEEDS=0..10000 cargo test --release -p creel-faults` runs more seeds, and
//! `CREEL_SEEDS=17..18 CREEL_LOG=info` replays one with its logs.

mod client;
mod daemons;
mod faults;
mod guard_rails;
mod master;
mod network;
mod node;
mod process;
mod promise;
mod races;
mod rebalancing;
mod script;
mod spanning;
mod store;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;

use promise::RARE_FEAT;
use world::{Fencing, World};

const QUICK_SEEDS: Range<u64> = 0..40;
/// Enough for what one seed in thirty brings about. `spanning` stages it in every run.
const MANY_SEEDS: usize = 200;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("CREEL_SEEDS") else { return QUICK_SEEDS };
    let bounds =
        text.split_once("..").and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    bounds.expect("CREEL_SEEDS is a range, such as 0..100")
}

#[test]
fn no_app_is_lost_or_runs_twice_and_all_finish_once_faults_stop() {
    if std::env::var_os("CREEL_LOG").is_some() {
        creel_daemon::init_logging();
    }
    let (mut feats, mut failed) = (BTreeMap::<_, u32>::new(), Vec::new());
    for seed in seeds() {
        let story = World::run(seed, Fencing::On);
        if !story.breaches.is_empty() {
            eprintln!("replay with CREEL_SEEDS={seed}..{}\n{story}", seed + 1);
            failed.push(seed);
        }
        story.feats().into_iter().for_each(|(feat, n)| *feats.entry(feat).or_default() += n);
    }
    eprintln!("seeds {:?}: {feats:#?}", seeds());
    assert!(failed.is_empty(), "these seeds broke the promise: {failed:?}");
    let is_due =
        |feat| seeds().count() >= if feat == RARE_FEAT { MANY_SEEDS } else { QUICK_SEEDS.count() };
    feats.retain(|feat, count| *count == 0 && is_due(*feat));
    assert!(feats.is_empty(), "no seed exercised these: {feats:?}");
}

#[test]
fn a_deposed_manager_cannot_disown_its_successors_app() {
    let story = World::run(80, Fencing::On);
    assert!(story.breaches.is_empty(), "{story}");
}

#[test]
fn a_removed_fence_is_caught() {
    let caught = |seed| {
        World::run(seed, Fencing::Removed).breaches.iter().any(|breach| breach.contains("at once"))
    };
    let seed = (0..MANY_SEEDS as u64).find(|seed| caught(*seed)).expect("no seed caught it");
    eprintln!("seed {seed} caught it");
}

#[test]
fn a_seed_replays_exactly() {
    assert_eq!(World::run(3, Fencing::On).to_string(), World::run(3, Fencing::On).to_string());
}
