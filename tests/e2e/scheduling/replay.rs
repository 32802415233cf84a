//! `creel trace export`, and `creel simulate` on what it prints.

use creel_model::AppState;
use serde_json::{Value, json};

use super::{HOME, Master};
use crate::harness::{Federation, Run, assert_mentions};

#[test]
fn history_survives_a_restart_and_replays_on_any_cluster() {
    let mut federation = Federation::start();
    assert_mentions!(federation.creel(&["trace", "export"]).run().failure(), "nothing to export");
    // A node holds one such task, so the third waits for the first.
    let job = ["--subcluster", HOME, "-n", "3", "--memory", "5GiB", "--", "sleep", "1"];
    let job = federation.app_when(federation.detach(&job), AppState::Finished).id.to_string();
    federation.stop();
    federation.resume();
    let mut running = Master::start(&federation, "ada", "default", 2);
    running.wait_to_hold(2);

    let export = |options: &[&str]| {
        let trace = federation.creel(&["trace", "export"]).args(options).run().success();
        federation.sandbox.write("trace.json", trace);
    };
    let replay = |options: &[&str]| -> Value {
        federation.json(&[&["simulate", "trace.json"], options].concat())
    };
    let waited = |report: &Value| report["apps"][&job]["first_wait_reason"].is_string();

    export(&["--subcluster", HOME]);
    let same = replay(&["--html", "page.html"]);
    assert_eq!(same["cluster"], json!({"nodes": 2, "memory_mb": 16384, "vcores": 16}));
    assert_eq!(same["summary"]["apps"], json!({"FINISHED": 2}));
    assert_eq!(same["summary"]["tasks_started"], 3 + 2);
    assert_eq!(same["apps"][running.app.to_string()]["user"], "ada");
    assert!(waited(&same) && same["apps"][&job]["ended_s"].as_f64() >= Some(2.0), "{same:#}");
    assert!(!waited(&replay(&["--nodes", "3"])));
    let page = std::fs::read_to_string(federation.sandbox.path("page.html")).unwrap();
    assert_mentions!(page, "<svg", "root.default");

    export(&[]);
    let tables = ["simulate", "trace.json", "--policy", "fair", "--policy", "binpack"];
    let tables = federation.creel(&tables).run().success();
    assert_mentions!(tables, "fair", "binpack", "Nodes in use", "one pool of nodes: 2", job);

    let unknown = federation.creel(&["trace", "export", "--subcluster", "north"]).run().failure();
    assert_mentions!(unknown, "north", HOME);
}
