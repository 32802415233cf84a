//! Spark's own UI, through the tracking link.

use creel_model::AppState;

use super::proxy::fetch;
use crate::harness::{Federation, Run, Spark, assert_mentions, eventually, in_checkout};

#[test]
fn the_tracking_link_opens_sparks_ui_in_both_deploy_modes_and_then_its_history() {
    let federation = Federation::start();
    let clients = federation.clients();
    let history = format!("{}/gone", federation.console().trim_start_matches("http://"));
    let submit = |mode: &str| {
        let mut submit = clients.spark_submit(Spark::V4, mode);
        let settings = [
            "ui.enabled=true",
            "ui.port=0",
            "dynamicAllocation.enabled=true",
            &format!("yarn.historyServer.address={history}"),
        ];
        submit.args(settings.map(|setting| format!("--conf=spark.{setting}")));
        submit.args(["--num-executors=0", "--name", mode]);
        submit
            .arg(in_checkout("tests/e2e/jobs/idle.py"))
            .arg(federation.sandbox.path("done"))
            .start()
    };
    let mut jobs = ["cluster", "client"].map(submit);
    let apps = eventually("both drivers to run", || {
        assert!(!jobs.iter_mut().any(|job| job.has_ended()), "spark-submit has exited");
        let apps = federation.apps();
        (apps.iter().filter(|app| app.state == AppState::Running).count() == 2).then_some(apps)
    });
    federation.browser_tests(&["test_spark_ui.py"]).run().success();

    federation.sandbox.write("done", "");
    let printed = jobs.map(|mut job| job.wait().stderr).concat();
    for app in apps {
        let link = format!("{}/proxy/{}/", federation.console(), app.id);
        assert_mentions!(printed, format!("tracking URL: {link}"));
        federation.app_when(app.id, AppState::Finished);
        assert_mentions!(
            fetch(&link, &[]).location(),
            format!("http://{history}/history/{}", app.id)
        );
    }
}
