//! Each mistake gets a message that names its cause and its fix.

use std::net::TcpListener;

use creel_model::{AppState, LocalResource, ResourceKind, ResourceUrl, Visibility};
use creel_protocol::calls::SubmitApplication;

use crate::harness::{Federation, Run, Sandbox, assert_mentions};

#[test]
fn a_wrong_config_key() {
    let sandbox = Sandbox::new();
    sandbox.write("creel.toml", "[limits]\nactive_apps = 5\n");
    for role in ["up", "router", "manager", "node"] {
        let message = sandbox.creel(&[role, "--config", "creel.toml"]).run().failure();
        assert_mentions!(message, "creel.toml", "line 2", "active_apps", "active-apps");
    }
}

#[test]
fn a_busy_port() {
    let (sandbox, holder) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (address, port) = (holder.local_addr().unwrap(), holder.local_addr().unwrap().port());
    let message = sandbox.creel(&["up", "--port", &port.to_string()]).run().failure();
    assert_mentions!(message, address, "in use", "--port");

    sandbox.write("creel.toml", format!("[node]\nrpc = '{address}'"));
    let message = sandbox.creel(&["node", "--config", "creel.toml"]).run().failure();
    assert_mentions!(message, address, "in use", "node.rpc");
    assert_eq!(sandbox.processes(), [0; 0]);
}

#[test]
fn another_roles_settings() {
    let sandbox = Sandbox::new();
    sandbox.write("creel.toml", "[node]\nvcores = 4");
    let printed = sandbox.creel(&["router", "--config", "creel.toml"]).run().failure();
    assert_mentions!(printed, "are a node's, so this router runs on defaults", "check `--config`");
}

#[test]
fn an_unknown_queue() {
    let federation = Federation::with_config("[queues.root.etl]\n[queues.root.adhoc]\n");
    let message = federation.creel(&["run", "--queue", "elt", "--", "true"]).run().failure();
    assert_mentions!(message, "unknown queue: elt", "did you mean etl");
}

#[test]
fn an_ask_above_the_maximum_allocation() {
    let federation = Federation::start();
    let message = federation.creel(&["run", "--memory", "64GiB", "--", "true"]).run().failure();
    assert_mentions!(message, "64GiB", "8GiB", "maximum");
}

#[test]
fn a_missing_file_to_localise() {
    let federation = Federation::start();
    let mut submission = federation.new_submission();
    let path = federation.sandbox.path("gone.jar").display().to_string();
    let jar = LocalResource {
        url: ResourceUrl { scheme: "file".into(), path: path.clone(), ..ResourceUrl::default() },
        size: None,
        timestamp: 1,
        kind: ResourceKind::File,
        visibility: Visibility::Private,
        pattern: None,
    };
    submission.master_launch.resources.insert("app.jar".into(), jar);
    federation.call::<SubmitApplication>(submission.clone()).unwrap();
    let app = federation.app_when(submission.id, AppState::Failed);
    assert_mentions!(app.diagnostics, path, "does not exist", "check the path");
}

#[test]
fn a_command_that_cannot_start() {
    let federation = Federation::start();
    let message = federation.creel(&["run", "--", "no-such-program"]).run().failure();
    assert_mentions!(message, "no-such-program", "not found", "Install it");
}
