//! Embedded stores whose disks fill up, or are lost.

use std::fs;

use creel_api::up_file::Role;
use creel_model::{AppState, ErrorKind, FinalStatus};
use creel_protocol::calls::{GetNewApplication, SubmitApplication};

use crate::harness::{Federation, Job, Run, assert_mentions, metric, wait_until};
use crate::restarts::held_app;

/// Restarts a role so that a write past its limit on file sizes fails, as on a full disk.
fn restart_with_small_disk(federation: &Federation, kind: &str, role: &Role) -> Job {
    federation.kill(role);
    let mut shell = federation.sandbox.command("sh");
    shell.args(["-c", r#"trap '' XFSZ; exec "$@""#, "sh", env!("CARGO_BIN_EXE_creel"), kind]);
    shell.arg("--config").arg(&role.config).start()
}

/// It stops the role's log too.
fn limit_file_size(federation: &Federation, role: &Job, limit: &str) {
    let options = [format!("--pid={}", role.pid()), format!("--fsize={limit}:")];
    federation.sandbox.command("prlimit").args(options).run().success();
}

#[test]
fn a_full_disk_stops_new_apps_and_no_running_one() {
    let federation = Federation::with_config("subclusters.east.nodes = 1");
    let manager = &federation.roles.subclusters["east"].managers[0];
    let mut roles = [("manager", manager), ("router", &federation.roles.routers[0])]
        .map(|(kind, role)| restart_with_small_disk(&federation, kind, role));
    wait_until("the router", || federation.call::<GetNewApplication>(()).is_ok());
    let (running, waiting) = (held_app(&federation), federation.new_submission());

    limit_file_size(&federation, &roles[1], "0");
    let refusal = federation.call::<SubmitApplication>(waiting.clone()).unwrap_err();
    assert_eq!(refusal.kind, ErrorKind::Unavailable);
    assert_mentions!(refusal, "the store failed");

    limit_file_size(&federation, &roles[0], "0");
    limit_file_size(&federation, &roles[1], "unlimited");
    wait_until("the router to store it", || {
        federation.call::<SubmitApplication>(waiting.clone()).is_ok()
    });
    wait_until("the manager to stand by", || metric(&manager.http, "creel_manager_active") == 0.0);
    assert!(!federation.sandbox.processes_of(running).is_empty());

    limit_file_size(&federation, &roles[0], "unlimited");
    federation.sandbox.write("release", "");
    let ended = federation.app_when(running, AppState::Finished);
    assert_eq!((ended.final_status, ended.attempt), (FinalStatus::Succeeded, Some(1)));
    // Its master is `true`, which never registers.
    assert_mentions!(federation.app_when(waiting.id, AppState::Failed).diagnostics, "status 0");
    assert!(roles.iter_mut().all(|role| !role.has_ended()));
}

#[test]
fn a_restore_by_each_daemons_settings_finishes_one_that_was_cut_short() {
    let mut federation = Federation::with_config("subclusters.east.nodes = 1");
    let app = federation.detach(&["--", "echo", "remember me"]);
    federation.app_when(app, AppState::Finished);
    federation.stop();
    let roles = [&federation.roles.routers[0], &federation.roles.subclusters["east"].managers[0]];
    let store = |action, roles: &[&Role]| {
        let configs = roles.iter().map(|role| format!("--config={}", role.config.display()));
        federation.sandbox.creel(&["store", action, "saved"]).args(configs).run()
    };
    let lose = |role: &Role| fs::remove_file(role.config.with_file_name("store.redb")).unwrap();
    store("backup", &roles).success();

    roles.into_iter().for_each(lose);
    assert_mentions!(store("restore", &roles[..1]).failure(), "subclusters/east", "--config");
    store("restore", &roles).success();
    lose(roles[1]);
    store("restore", &roles).success();
    assert_mentions!(store("restore", &roles).failure(), "already holds records");

    federation.resume();
    federation.app_when(app, AppState::Finished);
    assert_mentions!(federation.creel(&["logs", &app.to_string()]).run().success(), "remember me");
}
