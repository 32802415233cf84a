//! Hadoop's own clusters as members, and its own nodes under a Creel manager.

mod hadoop;
mod kerberos;
mod stand_in;

use std::process::Command;

use creel_api::views::{App, Subcluster, SubclusterState};
use creel_model::{AppId, AppState, Submission, YarnError};
use creel_protocol::calls::SubmitApplication;

use crate::harness::{Clients, Federation, Spark, eventually};
use crate::spark::job;

#[track_caller]
fn subcluster_when(
    federation: &Federation,
    name: &str,
    holds: impl Fn(&Subcluster) -> bool,
) -> Subcluster {
    eventually(&format!("subcluster {name} to change"), || {
        let all: Vec<Subcluster> = federation.json(&["subclusters"]);
        all.into_iter().find(|one| one.name == name && holds(one))
    })
}

#[track_caller]
fn wait_for_a_node(federation: &Federation, name: &str) -> Subcluster {
    subcluster_when(federation, name, |it| it.state == SubclusterState::Running && it.nodes == 1)
}

#[track_caller]
fn app_in(federation: &Federation, id: AppId, subcluster: &str) -> App {
    eventually(&format!("{id} to be in {subcluster}"), || {
        let is_there = |app: &App| app.id == id && app.subcluster == subcluster;
        federation.apps().into_iter().find(|app| is_there(app) && app.state >= AppState::Accepted)
    })
}

/// As `ada`. Its master never registers.
fn submit_sleeper(
    federation: &Federation,
    adjust: impl FnOnce(&mut Submission),
) -> Result<AppId, YarnError> {
    let mut submission = federation.new_submission();
    submission.master_launch.commands = vec!["sleep 900".into()];
    adjust(&mut submission);
    let id = submission.id;
    federation.call::<SubmitApplication>(submission).map(|()| id)
}

/// It prints `USER summed 499500`.
fn spark_job(clients: &Clients, tags: &str) -> Command {
    let mut submit = clients.spark_submit(Spark::V4, "client");
    submit.arg(format!("--conf=spark.yarn.tags={tags}")).arg(job("whose.py"));
    submit
}
