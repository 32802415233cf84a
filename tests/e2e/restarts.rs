//! What outlives a stop or a crash.

use creel_model::{AppId, AppState, FinalStatus};

use crate::harness::{Federation, Run, assert_mentions, wait_until};

/// An app of two tasks, which are running and will end once the file `release` exists.
pub fn held_app(federation: &Federation) -> AppId {
    let script = "touch \"$0/up-$CREEL_TASK\"; until [ -e \"$0/release\" ]; do sleep 0.05; done";
    let folder = federation.sandbox.path("").display().to_string();
    let app = federation.detach(&["-n2", "--subcluster=east", "--", "sh", "-c", script, &folder]);
    let is_up = |task| federation.sandbox.path(task).exists();
    wait_until("the tasks to start", || is_up("up-0") && is_up("up-1"));
    app
}

#[test]
fn finished_apps_and_their_logs_outlive_a_stop() {
    let mut federation = Federation::start();
    let succeeded = federation.detach(&["--subcluster=east", "--", "echo", "remember me"]);
    let killed = federation.detach(&["--subcluster=west", "--", "sleep", "600"]);
    federation.creel(&["kill", &killed.to_string()]).run().success();
    let before = [(succeeded, AppState::Finished), (killed, AppState::Killed)]
        .map(|(id, state)| federation.app_when(id, state));
    let address = federation.roles.routers[0].rpc.clone();

    federation.stop();
    federation.resume();

    assert_eq!(federation.roles.routers[0].rpc, address);
    let apps = federation.apps();
    assert_eq!(apps.len(), 2);
    for was in before {
        let app = apps.iter().find(|app| app.id == was.id).unwrap();
        assert_eq!((app.state, app.final_status), (was.state, was.final_status));
        assert_eq!((&app.subcluster, app.finished), (&was.subcluster, was.finished));
    }
    let logs = federation.creel(&["logs", &succeeded.to_string()]).run().success();
    assert_mentions!(logs, "remember me");
    assert!(federation.detach(&["--", "true"]) > killed);
}

#[test]
fn a_stop_leaves_no_process_behind() {
    let mut federation = Federation::start();
    let app = held_app(&federation);
    federation.stop();
    assert_eq!(federation.sandbox.processes_of(app), [0; 0]);
    wait_until("every role to go", || federation.sandbox.processes().is_empty());
}

#[test]
fn a_job_runs_on_while_its_router_manager_and_nodes_are_killed() {
    let federation = Federation::start();
    let app = held_app(&federation);
    federation.crash_each_role("east");
    federation.sandbox.write("release", "");
    let ended = federation.app_when(app, AppState::Finished);
    assert_eq!((ended.final_status, ended.attempt), (FinalStatus::Succeeded, Some(1)));
}
