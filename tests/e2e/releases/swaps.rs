use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use creel_api::Api;
use creel_model::FinalStatus;
use creel_plugin_host::Component;
use creel_releases::api::{Deployment, Outcome};

use super::federation;
use super::master::User;
use crate::harness::{eventually, heavy_turn, private_mib};

const SWAPS: usize = 1000;
/// By then the history, the lists of ended apps and the allocator have filled.
const WARM_UP: usize = 300;
/// One reading swings by several MiB with what the allocator has yet to give back.
const READINGS: usize = 100;
/// Room for the journal behind `explain`, which goes on filling up to its limit.
const MOST_GROWTH_MIB: u64 = 8;

/// Each differs from the last of its kind.
const ROUND: [(&str, &str); 8] = [
    ("fifo", ""),
    ("fair", ""),
    ("user-hash", ""),
    ("binpack", ""),
    ("required-tags", "settings.keys = ['team']"),
    ("deadline", ""),
    ("least-loaded", ""),
    ("os-groups", "capabilities.system-groups = true"),
];

/// Runs apps one after another, and fails on any refused call. Gives how many it ran.
fn load(user: &User, is_over: &AtomicBool) -> usize {
    let run = |_: &usize| {
        let app = user.submit_tagged(&["team=load"]).unwrap();
        let mut master = user.master_of(app);
        master.want(3);
        master.await_containers(3);
        master.finish();
        let report =
            eventually("its end", || Some(user.report(app)).filter(|it| it.state.is_final()));
        assert_eq!(
            (report.final_status, report.attempt.unwrap().number),
            (FinalStatus::Succeeded, 1)
        );
    };
    (0..).take_while(|_| !is_over.load(Relaxed)).inspect(run).count()
}

/// For each process.
fn medians(readings: &[Vec<u64>]) -> Vec<u64> {
    let median = |process: usize| {
        let mut own: Vec<_> = readings.iter().map(|reading| reading[process]).collect();
        *own.select_nth_unstable(readings.len() / 2).1
    };
    (0..readings[0].len()).map(median).collect()
}

#[test]
fn a_thousand_swaps_under_load_lose_no_call_and_no_app_and_memory_stays_flat() {
    let _turn = heavy_turn();
    let federation = federation("limits.ended-apps = 50");
    let managers = federation.roles.subclusters.values().flat_map(|it| &it.managers);
    let pids: Vec<_> = federation.roles.routers.iter().chain(managers).map(|it| it.pid).collect();
    let api = Api::in_dir(&federation.sandbox.path("federation")).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let swap = |number: usize| {
        let (name, config) = ROUND[number % ROUND.len()];
        let deployment = Deployment {
            name: name.into(),
            component: Component::bundled(name).unwrap().bytes().to_vec().into(),
            config: toml::from_str(config).unwrap(),
            scope: Default::default(),
            stage: Default::default(),
        };
        let outcome: Outcome =
            runtime.block_on(api.ask(&["plugins", "deploy"], &deployment)).unwrap();
        assert_eq!((outcome.event.release, outcome.waiting_for), (number as u64 + 1, vec![]));
        pids.iter().map(|pid| private_mib(*pid)).collect::<Vec<_>>()
    };

    let (is_over, users) = (AtomicBool::new(false), ["ada", "bob"].map(|it| federation.user(it)));
    let (readings, apps) = thread::scope(|scope| {
        let loads = users.each_ref().map(|user| scope.spawn(|| load(user, &is_over)));
        let swapping = scope.spawn(|| (0..SWAPS).map(swap).collect::<Vec<_>>());
        let swapped = swapping.join();
        is_over.store(true, Relaxed);
        (swapped.unwrap(), loads.map(|load| load.join().unwrap()))
    });

    let [before, after] = [WARM_UP, SWAPS].map(|end| medians(&readings[end - READINGS..end]));
    println!("apps run: {apps:?}; resident MiB: {before:?}, then {after:?}");
    assert!(apps.iter().all(|count| *count >= 10), "too little load: {apps:?}");
    let is_flat =
        before.iter().zip(&after).all(|(before, after)| *after <= before + MOST_GROWTH_MIB);
    assert!(is_flat, "resident MiB went from {before:?} to {after:?}");
}
