//! Unmodified Spark, through the router.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use creel_model::{AppId, AppState, ContainerId, FinalStatus};
use creel_protocol::calls::GetApplicationAttemptReport;
use nix::sys::signal::Signal;

use crate::harness::{
    Federation, Job, Run, Spark, assert_mentions, eventually, signal, wait_until,
};

fn pi(spark: Spark) -> PathBuf {
    spark.home().join("examples/src/main/python/pi.py")
}

fn job(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/jobs").join(name)
}

#[track_caller]
fn assert_pi(output: &str) {
    let (_, after) = output.split_once("Pi is roughly ").expect(output);
    let estimate: f64 = after.lines().next().unwrap().parse().unwrap();
    assert!((estimate - std::f64::consts::PI).abs() < 0.05, "{estimate}");
}

fn newest_app(federation: &Federation) -> AppId {
    federation.apps().iter().map(|app| app.id).max().unwrap()
}

fn logs(federation: &Federation, app: AppId) -> String {
    let output = federation.creel(&["logs", &app.to_string()]).run();
    output.stderr.clone() + &output.success()
}

#[test]
fn pi_is_computed_in_both_deploy_modes_and_both_subclusters_get_work() {
    let federation = Federation::start();
    let clients = federation.clients();

    assert_pi(&clients.spark_submit(Spark::V4, "client").arg(pi(Spark::V4)).run().success());
    assert_mentions!(logs(&federation, newest_app(&federation)), "Finished task");

    // This one ships all of Spark's jars as an archive, as Spark does by default.
    clients.plain_spark_submit(Spark::V4, "cluster").arg(pi(Spark::V4)).run().success();
    assert_pi(&logs(&federation, newest_app(&federation)));

    let apps = federation.apps();
    assert!(apps.iter().all(|app| app.final_status == FinalStatus::Succeeded), "{apps:#?}");
    let homes: BTreeSet<_> = apps.iter().map(|app| app.subcluster.as_str()).collect();
    assert_eq!(homes, ["east", "west"].into());
}

#[test]
fn spark_3_computes_pi_in_cluster_mode() {
    let federation = Federation::start();
    federation.clients().spark_submit(Spark::V3, "cluster").arg(pi(Spark::V3)).run().success();
    assert_pi(&logs(&federation, newest_app(&federation)));
}

#[test]
fn a_shuffle_under_dynamic_allocation_gives_the_right_answer() {
    let federation = Federation::start();
    let clients = federation.clients();
    let mut submit = clients.spark_submit(Spark::V4, "client");
    let dynamic = ["enabled=true", "shuffleTracking.enabled=true", "maxExecutors=2"];
    submit.args(dynamic.map(|setting| format!("--conf=spark.dynamicAllocation.{setting}")));
    let printed = submit.arg("--num-executors=0").arg(job("remainders.py")).run().success();
    let sums = [0, 1, 2, 3, 4, 5, 6].map(|first| (first..1_000_000).step_by(7).sum::<u64>());
    assert_mentions!(printed, format!("sums: {sums:?}"));
}

/// Waits until the held job's task has started `count` times, and gives its latest executor.
fn arrival(federation: &Federation, submit: &mut Job, count: usize) -> ContainerId {
    eventually("the task to start", || {
        assert!(!submit.has_ended(), "spark-submit has exited");
        let arrivals = fs::read_to_string(federation.sandbox.path("arrivals")).ok()?;
        arrivals.lines().nth(count - 1)?.parse().ok()
    })
}

/// Kills the command, and leaves its other processes to the node.
fn kill_jvm(federation: &Federation, container: ContainerId) {
    let is_java = |pid: &u32| fs::read(format!("/proc/{pid}/comm")).is_ok_and(|n| n == b"java\n");
    let jvm = federation.sandbox.processes_of(container).into_iter().find(is_java);
    signal(jvm.expect("a JVM in the container"), Signal::SIGKILL);
}

#[test]
fn a_killed_executor_is_replaced_and_a_killed_master_is_retried() {
    let federation = Federation::start();
    let clients = federation.clients();
    let mut submit = clients.spark_submit(Spark::V4, "cluster");
    let mut submit = submit.arg(job("held.py")).arg(federation.sandbox.path("")).start();

    let first = arrival(&federation, &mut submit, 1);
    kill_jvm(&federation, first);
    let replacement = arrival(&federation, &mut submit, 2);
    assert!(replacement != first && replacement.attempt == first.attempt, "{replacement}");

    let attempt = federation.call::<GetApplicationAttemptReport>(first.attempt).unwrap();
    kill_jvm(&federation, attempt.master_container.unwrap());
    let retried = arrival(&federation, &mut submit, 3);
    assert_eq!(retried.attempt.number, 2);

    federation.sandbox.write("release", "");
    submit.wait().success();
    assert_mentions!(logs(&federation, first.app()), format!("released in {retried}"));
    wait_until("its processes to go", || federation.sandbox.processes_of(first.app()).is_empty());
}

#[test]
fn a_killed_job_leaves_no_process_behind() {
    let federation = Federation::start();
    let clients = federation.clients();
    let mut submit = clients.spark_submit(Spark::V4, "cluster");
    let mut submit = submit.arg(job("held.py")).arg(federation.sandbox.path("")).start();
    let app = arrival(&federation, &mut submit, 1).app();
    let processes = federation.sandbox.processes_of(app);
    assert!(processes.len() >= 4, "two JVMs, each with its Python: {processes:?}");

    clients.yarn(&["application", "-kill", &app.to_string()]).run().success();
    federation.app_when(app, AppState::Killed);
    assert_mentions!(submit.wait().failure(), "is killed");
    wait_until("its processes to go", || federation.sandbox.processes_of(app).is_empty());
}
