//! A federation's use of file systems: aggregated logs, staging folders, and waiting for files.

mod hdfs;
mod logs;
mod staging;

use creel_model::{AppId, LocalResource, Submission};
use creel_protocol::calls::SubmitApplication;

use crate::harness::{Federation, Run, metric, wait_until};

/// Submits, as `ada`, a master that prints its one file or folder, and then runs on.
fn submit(federation: &Federation, home: &str, file: impl FnOnce(AppId) -> LocalResource) -> AppId {
    let mut submission = federation.new_submission();
    let id = submission.id;
    submission.tags.insert(format!("{}={home}", Submission::SUBCLUSTER_TAG));
    submission.master_launch.resources.insert("x".into(), file(id));
    submission.master_launch.commands = vec!["find -L x -type f | xargs cat; sleep 600".into()];
    federation.call::<SubmitApplication>(submission).unwrap();
    id
}

#[track_caller]
fn wait_for_output(federation: &Federation, app: AppId, text: &str) {
    let printed = || federation.creel(&["logs", &app.to_string()]).run().stdout;
    wait_until(&format!("{app} to print {text:?}"), || printed().contains(text));
}

#[track_caller]
fn kill(federation: &Federation, app: AppId) {
    federation.creel(&["kill", &app.to_string()]).run().success();
}

/// Waits until every node has been told that `app` is over, and has uploaded its logs.
#[track_caller]
pub fn wait_for_uploads(federation: &Federation, app: AppId) {
    let owed = federation.nodes().map(|node| node.config.with_file_name(format!("owners/{app}")));
    let owed: Vec<_> = owed.collect();
    wait_until("logs to be uploaded", || owed.iter().all(|record| !record.exists()));
}

fn staging_folders(daemon: &str, outcome: &str) -> f64 {
    metric(daemon, &format!("creel_staging_folders_total{{outcome=\"{outcome}\"}}"))
}
