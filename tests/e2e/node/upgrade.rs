//! A node in the middle of an upgrade. The test plays the last release's supervisor.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::os::unix::net::{UnixListener, UnixStream};
use std::{fs, thread};

use creel_model::{
    ContainerId, ContainerState, ContainerStatus, ExitStatus, NodeAction, RecoveredContainer,
};
use nix::sys::signal::Signal::{SIGKILL, SIGTERM};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{APP, Node, command, run_daemon_by};
use crate::harness::{
    Run, Sandbox, assert_mentions, is_alive, is_named, parent_of, signal, wait_until,
};
use crate::released::Release;
use crate::upgrading::{FAR_OFF, TOO_NEW};

impl Node {
    fn stop_altogether(&mut self) {
        self.daemon.end(SIGTERM);
        wait_until("the supervisor to exit", || self.sandbox.processes().is_empty());
    }

    fn take_supervisors_place(&self) -> UnixListener {
        let socket = self.data.join("supervisor/socket");
        fs::remove_file(&socket).ok();
        UnixListener::bind(socket).unwrap()
    }
}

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
    node.stop_altogether();
    let id = node.grant(APP).container;
    let record = json!({"version": 1, "container": {
        "id": id, "user": "ada", "size": {"memory_mb": 256, "vcores": 1}, "priority": 0,
        "request_id": 0, "created": 1, "expires": 2, "resources": [], "fenced": false,
        "forgotten": false,
    }});
    node.sandbox.write(&format!("data/ledger/{id}"), record.to_string());
    let listener = node.take_supervisors_place();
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

#[test]
fn a_released_nodes_container_is_adopted_with_its_service_and_its_logs_owner() {
    for release in Release::all() {
        let (sample, archive) = (release.unpack(), Sandbox::new());
        let diary = "while read -r line; do echo $line >>heard; echo ok; done";
        let mut node = Node::with(
            "data",
            &format!(
                "services.diary.command = ['sh', '-c', 'echo ok; {diary}']\n\
             [log-aggregation]\nfolder = 'file://{}'",
                archive.path("logs").display()
            ),
        );
        node.stop_altogether();
        let mut copy = sample.command("cp");
        copy.args(["-rT", "federation/east-node-1"]).arg(&node.data).run().success();
        let greeting = release.json::<Value>("supervisor.json")["greeting"][0].take();
        let id: ContainerId = greeting["containers"][0]["id"].as_str().unwrap().parse().unwrap();
        let record = fs::read(node.data.join(format!("ledger/{id}"))).unwrap();
        let record = serde_json::from_slice::<Value>(&record).unwrap()["container"].take();

        let listener = node.take_supervisors_place();
        let old = thread::spawn(move || {
            let (mut daemon, _) = listener.accept().unwrap();
            writeln!(daemon, "{greeting}").unwrap();
            daemon
        });
        node.restart_daemon();
        let held = node.manager.state().registrations.pop().unwrap().containers;
        let RecoveredContainer { status, size, priority, request_id, created, version } =
            held.into_iter().find(|it| it.status.id == id).unwrap();
        assert_eq!(status.state, ContainerState::Running);
        let stored = ["size", "priority", "request_id", "created", "version"].map(|it| &record[it]);
        assert_eq!(json!([size, priority, request_id, created, version]), json!(stored));

        // The user `analyst` and the data `page`, in Base64.
        let enrolment = format!("start {} YW5hbHlzdA== cGFnZQ==", id.app());
        wait_until("the service to hear of the app", || {
            let heard = fs::read_to_string(node.data.join("services/diary/state/heard"));
            heard.is_ok_and(|heard| heard.contains(&enrolment))
        });
        let end = ContainerStatus::complete(id, ExitStatus(7), "");
        let mut supervisor = old.join().unwrap();
        writeln!(supervisor, "{}", json!(end)).unwrap();
        assert_eq!(node.end_of(id).exit, end.exit);
        node.forget(id);
        node.manager.state().orders.ended_apps.push(id.app());
        let uploaded = format!("logs/analyst/bucket-logs-tfile/0001/{}", id.app());
        let uploaded = archive.path(uploaded).join(format!("127.0.0.1_{}", node.id.port));
        wait_until("its logs to be uploaded as its user's", || {
            fs::read(&uploaded).is_ok_and(|file| String::from_utf8_lossy(&file).contains("auditor"))
        });
    }
}

#[test]
fn a_node_whose_program_has_been_replaced_starts_a_supervisor_of_its_own_release() {
    let mut node = Node::start();
    node.stop_altogether();
    let installed = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = installed.path().join("creel");
    fs::hard_link(env!("CARGO_BIN_EXE_creel"), &program).unwrap();
    node.daemon = run_daemon_by(node.sandbox.command(&program), &node.manager);
    fs::remove_file(&program).unwrap();
    symlink("/bin/echo", &program).unwrap();

    let launch = || node.launch_for_pids("echo $$; sleep 600");
    let supervisor_of = |command| parent_of(parent_of(command));
    let (first, [pid]) = launch();
    signal(supervisor_of(pid), SIGKILL);
    node.end_of(first);
    let (_, [pid]) = launch();
    assert!(is_named(supervisor_of(pid), "creel"));
    // The master of a `creel run` is whatever is installed by then.
    assert_eq!(node.output_of(command("$CREEL_BIN upgraded")), "upgraded\n");
}

#[test]
fn a_node_leaves_a_manager_that_is_no_neighbour_and_its_containers_run_on() {
    let mut node = Node::start();
    let (_, [pid]) = node.launch_for_pids("echo $$; sleep 600");
    node.manager.state().version = FAR_OFF.into();
    node.manager.state().orders.action = NodeAction::Resync;
    assert_mentions!(node.daemon.wait().failure(), format!("the manager {TOO_NEW}"));
    assert!(is_alive(pid));
}
