use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use creel_model::ExitStatus;

use super::{Node, command};
use crate::harness::{assert_mentions, eventually, is_alive, wait_until};

/// Waits for a heartbeat whose report has `words`, or is empty if they are. Says if it is healthy.
#[track_caller]
fn is_healthy_with(node: &Node, words: &str) -> bool {
    eventually(&format!("a health report with {words:?}"), || {
        let health = node.manager.state().heartbeat.clone()?.health;
        let is_awaited =
            health.report.contains(words) && health.report.is_empty() == words.is_empty();
        is_awaited.then_some(health.healthy)
    })
}

/// Puts a file where the disk's folder was. A check may be making the folder again meanwhile.
fn break_disk(node: &Node, name: &str) {
    let disk = node.sandbox.path(name);
    wait_until("the disk to break", || {
        fs::remove_dir_all(&disk).and_then(|()| fs::write(&disk, "")).is_ok()
    });
}

#[test]
fn a_bad_disk_gets_no_work_too_many_make_the_node_unhealthy_and_both_recover() {
    let checks = "disk-interval = '50ms'\nmin-good-disks = 0.5\nmax-disk-percent = 100";
    let node =
        Node::with("data", &format!("local-dirs = ['a', 'b', 'c']\n[node.health]\n{checks}"));
    let disks_given = || node.output_of(command("echo $LOCAL_DIRS")).split(',').count();
    break_disk(&node, "a");
    assert!(is_healthy_with(&node, "1/3 local-dirs are bad"));
    assert!(is_healthy_with(&node, "/a cannot be written to"));
    assert_eq!(disks_given(), 2);

    break_disk(&node, "b");
    assert!(!is_healthy_with(&node, "2/3 local-dirs are bad"));
    break_disk(&node, "c");
    let status = node.end_of(node.launch(command("true")));
    assert_eq!(status.exit, ExitStatus::DISKS_FAILED);
    assert_mentions!(status.diagnostics, "local-dirs");

    for disk in ["a", "b", "c"] {
        fs::remove_file(node.sandbox.path(disk)).unwrap();
    }
    assert!(is_healthy_with(&node, ""));
    assert_eq!(disks_given(), 3);
}

#[test]
fn a_full_disk_gets_no_work() {
    let node = Node::with("data", "health.min-free-space = '1000PiB'");
    assert!(!is_healthy_with(&node, "has under 1000PiB free"));
    assert_eq!(node.end_of(node.launch(command("true"))).exit, ExitStatus::DISKS_FAILED);
}

#[test]
fn the_health_script_is_read_as_yarn_reads_it() {
    let checks =
        "script = 'well'\nscript-args = ['fan']\nscript-interval = '50ms'\nscript-timeout = '1s'";
    let node = Node::with("data", &format!("[node.health]\n{checks}"));
    let install = |body: &str| {
        let draft = node.sandbox.write("draft", format!("#!/bin/bash\n{body}"));
        fs::set_permissions(&draft, Permissions::from_mode(0o755)).unwrap();
        fs::rename(draft, node.sandbox.path("well")).unwrap();
    };
    assert!(is_healthy_with(&node, "is ignored: No such file"));
    install("echo fine; echo ERROR the $1 has stopped");
    assert!(!is_healthy_with(&node, "ERROR the fan has stopped"));
    install("echo no ERROR here");
    assert!(is_healthy_with(&node, ""));
    install("echo ERROR; exit 2");
    assert!(is_healthy_with(&node, "exit status: 2"));

    install("sleep 600 & echo $! >> children; wait");
    assert!(!is_healthy_with(&node, "took over 1s"));
    let first =
        || fs::read_to_string(node.sandbox.path("children")).ok()?.lines().next()?.parse().ok();
    let child = eventually("the script to start a child", first);
    wait_until("the child to be killed", || !is_alive(child));
    install("true");
    assert!(is_healthy_with(&node, ""));
}
