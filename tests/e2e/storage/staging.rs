use std::path::PathBuf;

use creel_model::{AppId, AppState};
use walkdir::WalkDir;

use super::{kill, staging_folders, submit, wait_for_output};
use crate::harness::{Federation, Run, Spark, resource_of, wait_until};

/// A running MapReduce job, as far as its staging folder shows.
fn staged_job(federation: &Federation, settings: &str) -> (AppId, PathBuf) {
    let folder = |app: AppId| format!(".staging/{}", app.to_string().replace("application", "job"));
    let app = submit(federation, "east", |app| {
        let xml = format!("<configuration>{settings}</configuration>");
        resource_of(&federation.sandbox.write(&format!("{}/job.xml", folder(app)), xml))
    });
    wait_for_output(federation, app, "<configuration>");
    (app, federation.sandbox.path(folder(app)))
}

#[test]
fn a_killed_jobs_folder_goes_unless_it_asked_to_keep_it() {
    let federation = Federation::with_config("staging.grace = '0s'");
    let keep = "<property><name>mapreduce.task.files.preserve.failedtasks</name>\
                <value>true</value></property>";
    let [(_, running), (first, removed), (second, kept)] =
        ["", "", keep].map(|settings| staged_job(&federation, settings));
    let history = federation.sandbox.write("history/done_intermediate/job.jhist", "");
    std::os::unix::fs::symlink(history.parent().unwrap(), removed.join("link")).unwrap();
    kill(&federation, first);
    kill(&federation, second);
    let manager = &federation.roles.subclusters["east"].managers[0].http;
    let counts = || ["removed", "kept"].map(|outcome| staging_folders(manager, outcome));
    wait_until("both to be dealt with", || counts() == [1.0, 1.0]);
    assert_eq!([running, removed, kept, history].map(|it| it.exists()), [true, false, true, true]);
}

#[test]
fn the_router_removes_the_folder_of_a_job_that_was_killed_in_a_lost_subcluster() {
    let federation = Federation::with_config("staging.grace = '0s'\nfailover.lease = '3s'");
    let (app, folder) = staged_job(&federation, "");
    federation.kill_subcluster("east");
    kill(&federation, app);
    federation.app_when(app, AppState::Killed);
    wait_until("its folder to go", || !folder.exists());
}

#[test]
fn a_killed_spark_jobs_folder_goes_unless_it_asked_to_keep_it() {
    let federation = Federation::with_config("staging.grace = '0s'");
    let (clients, job) =
        (federation.clients(), federation.sandbox.write("job.py", "import time; time.sleep(600)"));
    let apps = [false, true].map(|preserve| {
        let mut submit = clients.spark_submit(Spark::V4, "cluster");
        submit.arg("--conf=spark.yarn.submit.waitAppCompletion=false");
        submit.arg(format!("--conf=spark.yarn.preserve.staging.files={preserve}"));
        submit.arg(&job).run().success();
        let app = federation.apps().iter().map(|app| app.id).max().unwrap();
        kill(&federation, app);
        app
    });
    let managers = federation.roles.subclusters.values().map(|it| &it.managers[0].http);
    let count = |outcome| managers.clone().map(|it| staging_folders(it, outcome)).sum::<f64>();
    wait_until("both to be dealt with", || count("removed") + count("gone") + count("kept") == 2.0);
    let staged = WalkDir::new(federation.sandbox.path("staging")).into_iter().flatten();
    let left: Vec<AppId> = staged.filter_map(|it| it.file_name().to_str()?.parse().ok()).collect();
    assert_eq!(left, apps[1..]);
}
