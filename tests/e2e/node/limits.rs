//! Memory and measurement by polling. `privileged` runs the same checks on cgroups.

use std::time::Instant;

use creel_model::{Consumption, Container, ContainerId, ExitStatus, Resource, SignalCommand};
use nix::sys::signal::Signal::SIGTERM;

use super::Node;
use crate::harness::{assert_mentions, eventually, get, is_alive, wait_until};

/// A script that takes this much memory, and keeps it.
fn hold(mebibytes: u64) -> String {
    format!("dd if=/dev/zero bs={mebibytes}M count=1 iflag=fullblock | sleep 600")
}

pub(super) fn launch_within(node: &Node, memory_mb: u64, script: &str) -> ContainerId {
    node.launch_with(|grant| grant.size.memory_mb = memory_mb, node.script(script))
}

pub(super) fn consumed(node: &Node, id: ContainerId) -> Consumption {
    let usage = node.manager.state().heartbeat.clone().unwrap().usage;
    usage.consumed.into_iter().find(|(own, _)| *own == id).map(|(_, it)| it).unwrap_or_default()
}

fn wait_for_memory(node: &Node, id: ContainerId, mebibytes: u64) {
    wait_until("memory to be measured", || consumed(node, id).peak.memory_mb >= mebibytes);
}

pub(super) fn resize(node: &Node, id: ContainerId, size: Resource, version: u32) {
    let (node_id, node_http) = (node.id.clone(), String::new());
    let resized = Container {
        id,
        node: node_id,
        node_http,
        size,
        priority: 0,
        request_id: 0,
        version,
        token: None,
    };
    node.manager.state().orders.containers_to_update.push(resized);
}

#[test]
fn a_memory_hog_is_killed_while_its_neighbour_lives() {
    check_hog("off");
}

/// The hog's container would carry on if only the process that grew were killed.
pub(super) fn check_hog(cgroups: &str) {
    let node = Node::with_cgroups(cgroups, "");
    let neighbour = launch_within(&node, 48, &format!("echo $$; {}", hold(20)));
    wait_for_memory(&node, neighbour, 20);
    let status = node.end_of(launch_within(&node, 48, &hold(90)));
    assert_eq!(status.exit, ExitStatus(-104));
    let (before, _) = status.diagnostics.split_once(" MB of 48 MB physical memory used").unwrap();
    let used: u64 = before.rsplit(' ').next().unwrap().parse().unwrap();
    assert!((47..120).contains(&used), "{}", status.diagnostics);

    assert_eq!(node.sandbox.processes_of(status.id), [0; 0]);
    assert!(is_alive(node.pids_of::<1>(neighbour)[0]));
    let metrics = get(&format!("{}/metrics", node.http)).body;
    assert_mentions!(metrics, r#"creel_node_limit_kills_total{limit="memory"} 1"#);
}

#[test]
fn a_node_without_cgroups_says_so_and_can_leave_memory_alone() {
    let mut node = Node::with_cgroups("off", "enforce-memory = false");
    let id = launch_within(&node, 8, &hold(20));
    wait_for_memory(&node, id, 20);
    let first_seen = consumed(&node, id).memory_mb_millis;
    wait_until("more samples", || consumed(&node, id).memory_mb_millis > first_seen + 20 * 300);
    assert_eq!(node.manager.status(id).unwrap().exit, ExitStatus::UNKNOWN);
    assert_mentions!(node.daemon.end(SIGTERM).stderr, "no cgroups", "polling");
}

#[test]
fn real_use_is_reported() {
    check_measurements("off");
}

pub(super) fn check_measurements(cgroups: &str) {
    // It runs until it has used 20 ticks of 10 ms.
    let burn =
        r#"until read -ra stat < /proc/$BASHPID/stat; ((stat[13] + stat[14] >= 20)); do :; done"#;
    let mut node = Node::with_cgroups(cgroups, "");
    let start = Instant::now();
    let brief = node.end_of(node.launch(node.script(burn))).id;
    let lasting = node.launch(node.script(&format!("({burn}); {}", hold(30))));
    wait_for_memory(&node, lasting, 30);

    node.restart_daemon();
    wait_for_memory(&node, lasting, 30);
    for id in [brief, lasting] {
        let Consumption { cpu_millis, memory_mb_millis, peak } = consumed(&node, id);
        assert!(
            (190..2 * start.elapsed().as_millis() as u64).contains(&cpu_millis),
            "{cpu_millis}"
        );
        assert!(memory_mb_millis > 0 && peak.millicores > 0 && peak.memory_mb < 60, "{peak:?}");
    }
    let usage = eventually("the node's totals", || {
        let usage = node.manager.state().heartbeat.clone()?.usage;
        (usage.containers.memory_mb >= 30).then_some(usage)
    });
    assert!(usage.containers.memory_mb < 60 && usage.machine.memory_mb > 30, "{usage:?}");
}

#[test]
fn the_memory_limit_follows_a_resize() {
    check_resize("off");
}

pub(super) fn check_resize(cgroups: &str) {
    let mut node = Node::with_cgroups(cgroups, "");
    let id =
        launch_within(&node, 24, &format!("trap '{}' QUIT; echo $$; sleep 600 & wait", hold(50)));
    let [_] = node.pids_of(id);
    resize(&node, id, Resource::new(128, 1), 1);
    node.manager.state().orders.containers_to_signal.push((id, SignalCommand::ThreadDump));
    wait_for_memory(&node, id, 50);

    wait_until("the ledger to have the new size", || {
        node.restart_daemon();
        node.manager.state().registrations.pop().unwrap().containers[0].size.memory_mb == 128
    });
    assert_eq!(node.manager.status(id).unwrap().exit, ExitStatus::UNKNOWN);
    resize(&node, id, Resource::new(32, 1), 2);
    assert_mentions!(node.end_of(id).diagnostics, "of 32 MB");
}
