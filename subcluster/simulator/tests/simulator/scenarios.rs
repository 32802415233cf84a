//! What each key of a scenario does, and what the report then says.

use serde_json::json;

use crate::{Trial, of_apps};

const ONE_NODE: &str = r#"nodes = [{ memory = "4GiB", vcores = 4 }]"#;

fn on_one_node(rest: &str) -> Trial {
    Trial::scenario(&format!("{ONE_NODE}\n{rest}"))
}

#[test]
fn waits_utilization_and_fairness_are_as_worked_out_by_hand() {
    let report = on_one_node(
        r#"apps = [
            { name = "a", containers = 4, duration = "30s" },
            { name = "b", containers = 2, duration = "10s", at = "20s", deadline = "15s" },
        ]"#,
    )
    .at_end();
    assert_eq!(report["time_s"], 40.0);
    assert_eq!(of_apps(&report, "wait_s", ["a", "b"]), [0.0, 10.0]);
    assert!(report["apps"]["b"]["first_wait_reason"].is_string());
    let summary = &report["summary"];
    assert_eq!(summary["wait_s"], json!({"mean": 5.0, "p50": 0.0, "p95": 10.0, "max": 10.0}));
    assert_eq!(summary["turnaround_s"]["mean"], 25.0);
    assert_eq!(
        summary["utilization"],
        json!({"memory": 0.875, "vcores": 0.875, "busy_nodes": 1.0})
    );
    // Jain's index of 1 and 1/2.
    assert_eq!(summary["fairness"], json!({"between_apps": 0.9, "guarantees_met": 1.0}));
    assert_eq!(summary["deadlines"], json!({"met": 0, "missed": 1}));
}

#[test]
fn all_that_happens_at_one_instant_applies_before_anything_is_scheduled() {
    let trial = on_one_node(
        r#"queues = { maximum-priority = 9 }
        apps = [
            { name = "first", containers = 4, duration = "10s" },
            { name = "waiting", containers = 4, duration = "10s", at = "1s" },
            { name = "urgent", containers = 4, duration = "10s", at = "10s", priority = 5 },
        ]"#,
    );
    let report = trial.at("10s");
    assert_eq!(of_apps(&report, "containers", ["first", "waiting", "urgent"]), [0.0, 0.0, 4.0]);
    assert_eq!(report["apps"]["first"]["state"], "FINISHED");
    assert!(trial.at("9s")["apps"]["urgent"].is_null());
}

#[test]
fn a_managed_master_counts_and_stages_follow_one_another() {
    let trial = on_one_node(
        r#"[[apps]]
        name = "job"
        am-memory = "1GiB"
        duration = "10s"
        stages = [{ containers = 6 }, { containers = 1, memory = "2GiB", duration = "5s" }]"#,
    );
    for (time, containers, memory_mb) in [("0s", 4, 4096), ("20s", 2, 3072), ("25s", 0, 0)] {
        let report = trial.at(time);
        for counts in [&report["apps"]["job"], &report["queues"]["root.default"]] {
            assert_eq!(counts["containers"], containers, "at {time}");
            assert_eq!(counts["memory_mb"], memory_mb, "at {time}");
        }
    }
}

#[test]
fn apps_that_are_refused_stuck_or_too_old_say_why_and_the_run_ends() {
    let report = on_one_node(
        r#"queues = { root.default.capacity = "100%" }
        apps = [
            { name = "lost", queue = "nowhere", containers = 1, duration = "1s" },
            { name = "huge", memory = "1TiB", containers = 1, duration = "1s" },
            { name = "old", lifetime = "1m", containers = 1, duration = "1h" },
            { name = "stuck", am-memory = "2GiB", memory = "3GiB", containers = 1, duration = "1s" },
        ]"#,
    )
    .at_end();
    let apps = &report["apps"];
    let states = ["lost", "huge", "old", "stuck"].map(|app| apps[app]["state"].as_str().unwrap());
    assert_eq!(states, ["FAILED", "FAILED", "KILLED", "RUNNING"]);
    assert!(apps["lost"]["diagnostics"].as_str().unwrap().contains("nowhere"));
    assert!(apps["stuck"]["why"]["message"].is_string());
    assert_eq!(report["time_s"], 60.0);
}

#[test]
fn a_gang_starts_whole_or_not_at_all() {
    let trial = on_one_node(
        r#"apps = [
            { name = "small", containers = 2, duration = "10s" },
            { name = "gang", containers = 3, duration = "10s", at = "1s", gang = true },
        ]"#,
    );
    assert_eq!(of_apps(&trial.at("9s"), "containers", ["gang"]), [0.0]);
    assert_eq!(of_apps(&trial.at("10s"), "containers", ["gang"]), [3.0]);
}

#[test]
fn labels_and_named_resources_confine_containers() {
    let report = Trial::scenario(
        r#"nodes = [
            { memory = "8GiB", vcores = 8, resources = { "yarn.io/gpu" = 2 } },
            { memory = "3GiB", vcores = 8, label = "ssd", name = "fast" },
        ]
        apps = [
            { name = "gpu", containers = 9, duration = "1h", resources = { "yarn.io/gpu" = 1 } },
            { name = "ssd", containers = 9, duration = "1h", label = "ssd" },
            { name = "plain", containers = 9, duration = "1h" },
        ]"#,
    )
    .at("1m");
    assert_eq!(of_apps(&report, "containers", ["gpu", "ssd", "plain"]), [2.0, 3.0, 6.0]);
}

#[test]
fn containers_spread_from_the_preferred_node_to_its_rack_unless_they_are_strict() {
    let locality = |keys: &str| {
        let trial = Trial::scenario(&format!(
            r#"nodes = [{{ count = 4, memory = "2GiB", vcores = 2, racks = ["a", "b"] }}]
            apps = [{{ containers = 5, duration = "1h", {keys} }}]"#
        ));
        let counts = trial.at("10m")["summary"]["locality"].take();
        ["node_local", "rack_local", "off_rack"].map(|level| counts[level].as_u64().unwrap())
    };
    assert_eq!(locality(r#"prefer = ["node1"]"#), [2, 2, 1]);
    assert_eq!(locality(r#"prefer = ["node1"], relax-locality = false"#), [2, 0, 0]);
    assert_eq!(locality(r#"prefer = ["/b"], relax-locality = false"#), [0, 4, 0]);
}

#[test]
fn preempted_tasks_and_masters_run_again() {
    for borrower in ["containers = 4", r#"containers = 1, am-memory = "3GiB""#] {
        let trial = on_one_node(&format!(
            r#"apps = [
                {{ name = "borrower", queue = "a", duration = "1h", {borrower} }},
                {{ name = "owner", queue = "b", duration = "10m", containers = 3, at = "1m" }},
            ]
            [queues]
            preemption = true
            root.a.capacity = "0%"
            root.b.capacity = "100%""#
        ));
        assert_eq!(of_apps(&trial.at("8m"), "containers", ["owner"]), [3.0], "{borrower}");
        let report = trial.at_end();
        assert_eq!(report["summary"]["apps"], json!({"FINISHED": 2}));
        assert!(report["summary"]["preempted_containers"].as_u64() > Some(0));
        assert!(report["time_s"].as_f64() > Some(3600.0 + 600.0));
        assert!(report["summary"]["fairness"]["guarantees_met"].as_f64() < Some(1.0));
    }
}

#[test]
fn an_app_can_be_repeated_and_the_cluster_resized() {
    let mut trial = on_one_node(
        r#"apps = [{ name = "hourly", count = 3, every = "1h", containers = 8, duration = "1m" }]"#,
    );
    let ends = |trial: &Trial| of_apps(&trial.at_end(), "ended_s", ["hourly-1", "hourly-3"]);
    assert_eq!(ends(&trial), [120.0, 7320.0]);
    trial.shape.nodes = Some(2);
    assert_eq!(ends(&trial), [60.0, 7260.0]);
}
