use creel_model::{ContainerId, ContainerState, ExitStatus, Resource};
use nix::sys::signal::Signal::{SIGKILL, SIGTERM, SIGUSR1};

use super::{APP, Node, command};
use crate::harness::{Run, assert_mentions, is_alive, parent_of, signal, wait_until};

/// Prints the ids of a plain child, one in a new session, and a double fork that ignores SIGTERM.
const BROOD: &str = r#"
    sleep 600 & echo $!
    setsid bash -c 'echo $$; exec sleep 600' &
    (setsid env -i bash -c 'trap "" TERM; echo $$; exec sleep 600' &)
"#;
/// Prints its id, and exits with code 7 on SIGUSR1.
const PATIENT: &str = "trap 'exit 7' USR1; echo $$; sleep 600 & wait";

/// The command's own process comes last.
pub(super) fn launch_brood(node: &Node) -> (ContainerId, [u32; 4]) {
    let wait_for_three = "until (($(wc -l < $LOG_DIRS/stdout) == 3)); do sleep 0.01; done";
    node.launch_for_pids(&format!("{BROOD}\n{wait_for_three}\n{PATIENT}"))
}

#[test]
fn a_stop_ends_the_whole_tree_and_no_other() {
    let node = Node::start();
    let [(id, stopped), (_, neighbours)] = [launch_brood(&node), launch_brood(&node)];
    node.stop(id);
    assert_eq!(node.end_of(id).exit, ExitStatus::KILLED_BY_MASTER);
    assert_eq!((stopped.map(is_alive), neighbours.map(is_alive)), ([false; 4], [true; 4]));
}

#[test]
fn a_stop_begins_with_sigterm() {
    let node = Node::start();
    // On a busy machine the grace may run out before the trap does, so one success is enough.
    wait_until("a container to act on SIGTERM", || {
        let (id, [_]) = node.launch_for_pids("trap 'echo bye' TERM; echo $$; sleep 600 & wait");
        node.stop(id);
        node.log(node.end_of(id).id, "stdout").ends_with("bye\n")
    });
}

#[test]
fn the_tree_is_swept_when_the_command_exits() {
    let node = Node::start();
    let (id, pids) = launch_brood(&node);
    signal(pids[3], SIGUSR1);
    assert_eq!((node.end_of(id).exit.0, pids.map(is_alive)), (7, [false; 4]));
}

#[test]
fn containers_and_exit_codes_outlive_the_daemon() {
    for with in [SIGTERM, SIGKILL] {
        let mut node = Node::start();
        let [(ends, [first]), (lasts, [second])] = [(); 2].map(|()| node.launch_for_pids(PATIENT));
        node.daemon.end(with);
        let keeper = parent_of(first);
        signal(first, SIGUSR1);
        wait_until("the container to end", || !is_alive(keeper));
        node.restart_daemon();

        let registration = node.manager.state().registrations.pop().unwrap();
        let [ended, running] = &registration.containers[..] else { panic!("{registration:?}") };
        assert_eq!((ended.status.id, ended.status.exit.0), (ends, 7));
        assert_eq!((running.status.id, running.status.state), (lasts, ContainerState::Running));
        assert_eq!((&running.size, running.priority), (&Resource::new(256, 2), 3));
        assert_eq!(registration.apps, [APP]);
        assert!(is_alive(second) && !node.manager.state().has_unregistered);

        node.stop(lasts);
        assert_eq!(node.end_of(lasts).exit, ExitStatus::KILLED_BY_MASTER);
    }
}

#[test]
fn a_dead_supervisor_takes_its_containers_and_is_replaced() {
    let node = Node::start();
    let (id, pids) = launch_brood(&node);
    signal(parent_of(parent_of(pids[3])), SIGKILL);
    let status = node.end_of(id);
    assert_eq!(status.exit, ExitStatus::ABORTED);
    assert_mentions!(status.diagnostics, "supervisor died");
    wait_until("its processes to go", || pids.map(is_alive) == [false; 4]);
    assert_eq!(node.output_of(command("echo again")), "again\n");
}

#[test]
fn a_dead_keeper_takes_its_own_container_only() {
    let node = Node::start();
    let [(id, pids), (_, neighbours)] = [launch_brood(&node), launch_brood(&node)];
    signal(parent_of(pids[3]), SIGKILL);
    assert_eq!(node.end_of(id).exit, ExitStatus::ABORTED);
    wait_until("its processes to go", || pids.map(is_alive) == [false; 4]);
    assert_eq!(neighbours.map(is_alive), [true; 4]);
}

#[test]
fn an_idle_node_unregisters_and_its_supervisor_exits() {
    let mut node = Node::start();
    node.forget(node.launch(command("true")));
    node.daemon.end(SIGTERM).success();
    assert!(node.manager.state().has_unregistered);
    wait_until("the supervisor to exit", || node.sandbox.processes().is_empty());
}

#[test]
fn stop_containers_works_without_a_daemon() {
    let mut node = Node::start();
    let (id, pids) = launch_brood(&node);
    node.daemon.end(SIGKILL);
    for _ in 0..2 {
        node.runtime.block_on(creel_node::stop_containers(&node.data)).unwrap();
        assert_eq!(pids.map(is_alive), [false; 4]);
    }
    wait_until("the supervisor to exit", || node.sandbox.processes().is_empty());
    node.restart_daemon();
    assert_eq!(node.end_of(id).exit, ExitStatus::ABORTED);
}

#[test]
fn a_ledger_from_a_newer_release_is_refused_and_a_torn_one_is_dropped() {
    let mut node = Node::start();
    let record = format!("data/ledger/{}", node.grant(APP).container);
    let torn = node.sandbox.write(&record, r#"{"version":1,"cont"#);
    node.restart_daemon();
    assert!(!torn.exists());
    node.daemon.end(SIGTERM);
    node.sandbox.write(&record, r#"{"version":2,"container":{}}"#);
    let refusal = node.sandbox.creel(&["node", "--config", "creel.toml"]).run().failure();
    assert_mentions!(refusal, "format version 2", "newer release");
}
