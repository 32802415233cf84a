use std::time::Duration;

use creel_model::{ExitStatus, NodeAction};

use super::{APP, Node, command};
use crate::harness::{assert_mentions, is_alive, wait_until};

const SLEEPER: &str = "echo $$; exec sleep 600";

#[test]
fn an_exit_is_reported_without_waiting_for_the_next_heartbeat() {
    let mut node = Node::start();
    node.manager.state().interval = Duration::from_hours(1);
    node.restart_daemon();
    assert_eq!(node.end_of(node.launch(command("exit 5"))).exit.0, 5);
}

#[test]
fn a_node_rides_out_its_managers_restart() {
    let node = Node::start();
    let (id, [pid]) = node.launch_for_pids(SLEEPER);
    let unused = node.sign(&node.grant(APP));
    node.manager.state().is_away = true;
    wait_until("retries", || node.manager.state().refusals >= 3);
    {
        let mut manager = node.manager.state();
        (manager.is_away, manager.orders.action) = (false, NodeAction::Resync);
        manager.identifier += 1;
    }
    wait_until("a second registration", || node.manager.state().registrations.len() == 2);
    wait_until("a heartbeat", || node.manager.status(id).is_some());
    assert_eq!(node.manager.state().registrations[1].containers[0].status.id, id);
    assert!(is_alive(pid));
    assert_mentions!(node.try_start(APP, unused, command("true")).unwrap_err(), "another run");
    assert_eq!(node.output_of(command("echo new")), "new\n");
}

#[test]
fn tokens_work_under_both_a_rolled_key_and_the_one_before() {
    let node = Node::start();
    let earlier = node.sign(&node.grant(APP));
    let retired = node.sign(&node.grant(APP));
    let roll_to = |id| {
        node.manager.state().key_id = id;
        wait_until("the node to learn the keys", || {
            let heartbeat = node.manager.state().heartbeat.clone().unwrap();
            (heartbeat.container_key_id, heartbeat.node_key_id) == (Some(id), Some(id))
        });
    };
    (1..=2).for_each(roll_to);
    assert_eq!(node.try_start(APP, earlier, command("true")), Ok(()));
    roll_to(3);
    assert_mentions!(node.try_start(APP, retired, command("true")).unwrap_err(), "retired");
    assert_eq!(node.output_of(command("echo new")), "new\n");
}

#[test]
fn the_manager_can_take_a_container_back_even_before_its_start() {
    let node = Node::start();
    let ((id, [pid]), unstarted) = (node.launch_for_pids(SLEEPER), node.grant(APP));
    node.manager.state().orders.containers_to_stop = vec![unstarted.container, id];
    assert_eq!((node.end_of(id).exit, is_alive(pid)), (ExitStatus::KILLED_BY_MANAGER, false));
    let refusal = node.try_start(APP, node.sign(&unstarted), command("true")).unwrap_err();
    assert_mentions!(refusal, "taken back");
}

#[test]
fn a_shutdown_order_ends_the_node_and_its_containers() {
    let mut node = Node::start();
    let (_, [pid]) = node.launch_for_pids(SLEEPER);
    {
        let orders = &mut node.manager.state().orders;
        (orders.action, orders.diagnostics) = (NodeAction::Shutdown, "excluded".into());
    }
    assert_mentions!(node.daemon.wait().failure(), "shut down: excluded");
    assert!(!is_alive(pid));
    wait_until("the supervisor to exit", || node.sandbox.processes().is_empty());
}
