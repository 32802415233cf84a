//! The load generator, and the script that runs it against both systems.

use serde_json::Value;

use crate::harness::{Federation, Run, Sandbox, assert_mentions, heavy_turn, in_checkout};

#[test]
fn one_driver_measures_both_systems() {
    let (sandbox, _turn) = (Sandbox::new(), heavy_turn());
    let mut compare = sandbox.command(in_checkout("benches/compare"));
    compare.envs(std::env::vars_os()).env("CREEL", env!("CARGO_BIN_EXE_creel"));
    let printed = compare.args(["--trial", "--json"]).run();
    assert_mentions!(printed.stderr, "Creel is better by", "  hadoop #");
    let figures: Value = serde_json::from_str(&printed.success()).unwrap();
    for system in ["creel", "hadoop"] {
        for name in
            ["containers_per_second", "containers_per_cpu_second", "grant_p99_ms", "resident_mb"]
        {
            assert!(figures[system][name].as_f64().unwrap() > 0.0, "{system} {name}: {figures}");
        }
    }
}

#[test]
fn on_real_nodes_it_times_launches_and_brings_no_nodes_of_its_own() {
    let federation = Federation::start();
    let address = format!("--address={}", federation.roles.routers[0].rpc);
    let report: Value = federation.json(&["bench", "launch", "-n3", "--warm-up=1", &address]);
    assert_eq!(report["launch"]["samples"], 3);

    let tracker = format!("--tracker={}", federation.roles.subclusters["east"].managers[0].rpc);
    let refusal = federation.creel(&["bench", "grants", &address, &tracker]).run().failure();
    assert_mentions!(refusal, "already has 4 nodes");
}
