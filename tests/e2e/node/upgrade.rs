//! A node whose last release left a container running. The test plays that release's supervisor.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::{fs, thread};

use creel_model::{ContainerState, ExitStatus};
use nix::sys::signal::Signal::SIGTERM;
use serde_json::{Value, json};

use super::{APP, Node, command};
use crate::harness::wait_until;

/// Obeys as version 1 does, until the daemon hangs up. Returns whether it was told to exit.
fn serve(mut daemon: UnixStream, running: &Value) -> bool {
    writeln!(daemon, "{}", json!({"version": 1, "containers": [running]})).unwrap();
    BufReader::new(daemon.try_clone().unwrap()).lines().map_while(Result::ok).any(|line| {
        let order: Value = serde_json::from_str(&line).unwrap();
        if let Some(stop) = order.get("stop") {
            writeln!(daemon, "{}", stop["verdict"]).unwrap();
        }
        let is_known = ["stop", "lease", "forget"].iter().any(|name| order.get(name).is_some());
        assert!(is_known || order == "exit", "{order}");
        order == "exit"
    })
}

#[test]
fn the_last_releases_supervisor_keeps_its_containers_and_a_new_one_takes_the_rest() {
    let mut node = Node::start();
    node.daemon.end(SIGTERM);
    wait_until("the supervisor to exit", || node.sandbox.processes().is_empty());
    let id = node.grant(APP).container;
    let record = json!({"version": 1, "container": {
        "id": id, "user": "ada", "size": {"memory_mb": 256, "vcores": 1}, "priority": 0,
        "request_id": 0, "created": 1, "expires": 2, "resources": [], "fenced": false,
        "forgotten": false,
    }});
    node.sandbox.write(&format!("data/ledger/{id}"), record.to_string());
    let socket = node.data.join("supervisor/socket");
    fs::remove_file(&socket).ok();
    let listener = UnixListener::bind(socket).unwrap();
    let running = json!({"id": id, "state": "RUNNING", "exit": -1000, "diagnostics": ""});
    let old =
        thread::spawn(move || listener.incoming().any(|daemon| serve(daemon.unwrap(), &running)));

    for _ in 0..2 {
        node.restart_daemon();
        assert_eq!(node.output_of(command("echo new")), "new\n");
        assert_eq!(node.manager.status(id).unwrap().state, ContainerState::Running);
    }
    node.stop(id);
    assert_eq!(node.end_of(id).exit, ExitStatus::KILLED_BY_MASTER);
    node.forget(id);
    assert!(old.join().unwrap());
    assert_eq!(node.output_of(command("echo alone")), "alone\n");
}
