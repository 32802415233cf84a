//! Scheduling on a live federation, and the simulator's agreement with it.

mod master;
mod queues;
mod replay;
mod scenarios;
mod waits;

use creel_api::views::{Queue, Why};
use creel_model::{AppId, AppState, QueueReport};
use master::Master;

use crate::harness::{Federation, Run, eventually, wait_until};

/// Each test keeps to one subcluster, which has two nodes of 8 GiB unless it says otherwise.
const HOME: &str = "east";

fn queue(federation: &Federation, path: &str) -> Option<QueueReport> {
    let queues: Vec<Queue> = federation.json(&["queues"]);
    let found = queues.into_iter().find(|it| it.subcluster == HOME && it.report.path == path);
    found.map(|it| it.report)
}

#[track_caller]
fn wait_for_containers(federation: &Federation, path: &str, count: u32) {
    wait_until(&format!("{path} to hold {count} containers"), || {
        queue(federation, path).is_some_and(|queue| queue.containers == count)
    });
}

/// A `creel run` job that goes on until it is killed.
#[track_caller]
fn sleeper(federation: &Federation, options: &[&str]) -> AppId {
    federation.detach(&[&["--subcluster", HOME], options, &["--", "sleep", "600"]].concat())
}

#[track_caller]
fn kill(federation: &Federation, app: AppId) {
    federation.creel(&["kill", &app.to_string()]).run().success();
    federation.app_when(app, AppState::Killed);
}

#[track_caller]
fn why_it_waits(federation: &Federation, app: AppId) -> Why {
    eventually(&format!("{app} to wait"), || {
        Some(federation.json::<Why>(&["why", &app.to_string()])).filter(|why| why.waiting)
    })
}
