use creel_model::{AppState, FinalStatus};

use super::gate::TEAM_TAG;
use super::scheduling::{EVENLY, IN_ORDER};
use crate::harness::{Federation, Run, Spark, assert_mentions, in_checkout, wait_until};

#[test]
fn fifo_is_swapped_for_fair_under_a_running_job_and_spark_submit_prints_a_denial() {
    let federation =
        Federation::with_config("subclusters.east.nodes = 1\nplugins.scheduling.use = 'fifo'");
    let clients = federation.clients();
    let job = in_checkout("tests/e2e/jobs/held.py");
    let submit = || {
        let mut submit = clients.spark_submit(Spark::V4, "cluster");
        submit.arg(&job).arg(federation.sandbox.path("")).start()
    };
    let mut running = submit();
    wait_until("the task to start", || {
        assert!(!running.has_ended(), "spark-submit has exited");
        federation.sandbox.path("arrivals").exists()
    });
    let spark = federation.apps()[0].id;

    assert_eq!(federation.contest("east", "default"), IN_ORDER);
    federation.plugin("deploy fair").success();
    assert_eq!(federation.contest("east", "default"), EVENLY);

    federation.deploy("required-tags", TEAM_TAG, "").success();
    let mut denied = submit();
    federation.sandbox.write("release", "");
    assert_mentions!(denied.wait().failure(), "--conf spark.yarn.tags=team=VALUE");

    running.wait().success();
    let app = federation.app_when(spark, AppState::Finished);
    assert_eq!((app.final_status, app.attempt), (FinalStatus::Succeeded, Some(1)));
    let arrivals = std::fs::read_to_string(federation.sandbox.path("arrivals")).unwrap();
    assert_eq!(arrivals.lines().count(), 1, "the task ran once");
}
