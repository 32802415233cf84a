//! Unmodified Spark, through the router.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use creel_model::{AppId, AppState, AttemptId, ContainerId, FinalStatus};
use creel_protocol::calls::GetApplicationAttemptReport;
use nix::sys::signal::Signal;

use crate::harness::{
    Clients, Federation, Job, Run, Spark, assert_mentions, eventually, in_checkout, is_named,
    signal, wait_until,
};

fn pi(spark: Spark) -> PathBuf {
    spark.home().join("examples/src/main/python/pi.py")
}

pub fn job(name: &str) -> PathBuf {
    in_checkout("tests/e2e/jobs").join(name)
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

pub fn logs(federation: &Federation, app: AppId) -> String {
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

/// `held.py`, under way.
pub struct HeldJob<'a> {
    federation: &'a Federation,
    submit: Job,
    arrivals: usize,
    clients: Clients<'a>,
}

impl<'a> HeldJob<'a> {
    pub fn submit(federation: &'a Federation, deploy_mode: &str) -> Self {
        let clients = federation.clients();
        let mut submit = clients.spark_submit(Spark::V4, deploy_mode);
        let submit = submit.arg(job("held.py")).arg(federation.sandbox.path("")).start();
        Self { federation, submit, arrivals: 0, clients }
    }

    /// Waits until the task starts once more, and gives its executor.
    pub fn next_executor(&mut self) -> ContainerId {
        self.arrivals += 1;
        eventually("the task to start", || {
            assert!(!self.submit.has_ended(), "spark-submit has exited");
            let arrivals = fs::read_to_string(self.federation.sandbox.path("arrivals")).ok()?;
            arrivals.lines().nth(self.arrivals - 1)?.parse().ok()
        })
    }

    /// Kills the command, and leaves the container's other processes to the node.
    fn kill_jvm(&self, container: ContainerId) {
        let processes = self.federation.sandbox.processes_of(container);
        let jvm = processes.into_iter().find(|pid| is_named(*pid, "java"));
        signal(jvm.expect("a JVM in the container"), Signal::SIGKILL);
    }

    fn kill_master(&self, attempt: AttemptId) {
        let attempt = self.federation.call::<GetApplicationAttemptReport>(attempt).unwrap();
        self.kill_jvm(attempt.master_container.unwrap());
    }

    pub fn home(&self) -> String {
        self.federation.apps().remove(0).subcluster
    }

    /// Releases the task, and checks that the job succeeds with its work done in `executor`.
    pub fn finishes_in(&mut self, executor: ContainerId) {
        self.federation.sandbox.write("release", "");
        let printed = self.submit.wait().success() + &logs(self.federation, executor.app());
        assert_mentions!(printed, format!("released in {executor}"));
        self.leaves_no_process(executor.app());
    }

    fn leaves_no_process(&self, app: AppId) {
        wait_until("its processes to go", || self.federation.sandbox.processes_of(app).is_empty());
    }
}

#[test]
fn a_killed_executor_is_replaced_and_then_outlives_crashes_of_every_role() {
    let federation = Federation::start();
    let mut job = HeldJob::submit(&federation, "cluster");
    let first = job.next_executor();
    job.kill_jvm(first);
    let replacement = job.next_executor();
    assert!(replacement != first && replacement.attempt == first.attempt, "{replacement}");

    federation.crash_each_role(&job.home());
    job.finishes_in(replacement);
}

#[test]
fn a_killed_job_leaves_no_process_behind() {
    let federation = Federation::start();
    let mut job = HeldJob::submit(&federation, "cluster");
    let app = job.next_executor().app();
    let processes = federation.sandbox.processes_of(app);
    assert!(processes.len() >= 4, "two JVMs, each with its Python: {processes:?}");

    job.clients.yarn(&["application", "-kill", &app.to_string()]).run().success();
    federation.app_when(app, AppState::Killed);
    assert_mentions!(job.submit.wait().failure(), "is killed");
    job.leaves_no_process(app);
}

const RESTART_MODE: &str = "[failover]\nmode = 'restart'\nlease = '8s'";

/// Kills the job's subcluster, and sees it finish on the other as attempt `number`.
fn survives_its_subcluster(mut job: HeldJob, number: u32) {
    let lost = job.home();
    job.federation.kill_subcluster(&lost);
    let executor = job.next_executor();
    assert_eq!(executor.attempt.number, number);
    assert_ne!(job.home(), lost);
    job.finishes_in(executor);
}

#[test]
fn a_killed_master_is_retried_and_its_second_attempt_survives_its_subcluster() {
    let federation = Federation::with_config(RESTART_MODE);
    let mut job = HeldJob::submit(&federation, "cluster");
    let first = job.next_executor().attempt;
    job.kill_master(first);
    assert_eq!(job.next_executor().attempt.number, 2);
    survives_its_subcluster(job, 3);
}

#[test]
fn a_job_in_client_mode_survives_its_subcluster() {
    let federation = Federation::with_config(RESTART_MODE);
    let mut job = HeldJob::submit(&federation, "client");
    job.next_executor();
    survives_its_subcluster(job, 2);
}
