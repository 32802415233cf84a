//! Other people's programs as the APIs' clients.

use std::path::Path;

use creel_model::AppState;
use nix::sys::signal::Signal;

use super::SETTINGS;
use crate::harness::{Federation, Run, assert_mentions, eventually};

/// Runs one of the scripts beside this file against the router.
#[track_caller]
fn run_python(federation: &Federation, script: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut python = federation.sandbox.command(root.join(".tools/rest-clients/bin/python"));
    python.arg(root.join("tests/e2e/rest").join(script)).arg(&federation.roles.routers[0].http);
    python.arg(federation.sandbox.path("federation/admin.token")).run().success();
}

#[test]
fn yarn_api_client_reads_submits_and_changes() {
    run_python(&Federation::with_config(SETTINGS), "yarn_client.py");
}

#[test]
fn the_openapi_description_is_valid_and_every_route_answers_as_it_says() {
    let federation = Federation::start();
    federation.creel(&["plugin", "deploy", "fifo"]).run().success();
    let app = federation.detach(&["--subcluster=east", "--", "sh", "-c", "echo hello; sleep 600"]);
    federation.app_when(app, AppState::Running);
    run_python(&federation, "openapi.py");
}

#[test]
fn yarn_top_shows_the_whole_federation() {
    let federation = Federation::start();
    federation.creel(&["run", "--", "true"]).run().success();
    let apps = ["east", "west"].map(|home| {
        let app = federation.detach(&["--subcluster", home, "--", "sleep", "600"]);
        federation.app_when(app, AppState::Running).id
    });
    let clients = federation.clients();
    let mut top = clients
        .yarn(&["top", "-rows", "30", "-cols", "200", "-delay", "1"])
        .env("TERM", "xterm")
        .start();
    let settled = "2 running, 3 submitted, 0 pending, 1 completed, 0 killed, 0 failed";
    let screen = eventually("`yarn top` to show both apps", || {
        assert!(!top.has_ended(), "`yarn top` has exited");
        let screen = top.output().stdout;
        (screen.contains(settled) && apps.iter().all(|app| screen.contains(&app.to_string())))
            .then_some(screen)
    });
    // It has the uptime from the REST API, and counts from 1970 if that fails.
    assert_mentions!(screen, "up 0d, 0:", "4 total, 4 active");
    top.end(Signal::SIGKILL);
}
