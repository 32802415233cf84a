use std::time::Duration;

use creel_model::{ContainerId, ExitStatus};
use creel_protocol::ContainerTokenId;
use nix::sys::signal::Signal::{SIGCONT, SIGKILL, SIGSTOP};

use super::{APP, Node, command};
use crate::harness::{assert_mentions, is_alive, is_frozen, parent_of, signal, wait_until};

const BRIEF: Option<Duration> = Some(Duration::from_millis(800));
const AMPLE: Option<Duration> = Some(Duration::from_hours(1));
/// Prints its id and that of a process in another session, and says so if it is woken or warned.
const WITNESS: &str = r#"
    trap 'echo woken' CONT; trap 'echo warned' TERM
    (setsid bash -c 'echo $$; exec sleep 600' &); echo $$
    sleep 600 & while :; do wait; done
"#;

fn launch_fenced(node: &Node, attempt: u32, script: &str) -> ContainerId {
    let fence = |grant: &mut ContainerTokenId| {
        (grant.fenced, grant.container.attempt.number) = (true, attempt);
    };
    node.launch_with(fence, node.script(script))
}

/// A node with one fenced container, running under leases that soon lapse unless renewed.
fn leased(cgroups: &str) -> (Node, ContainerId, [u32; 2]) {
    let node = Node::with_cgroups(cgroups, "");
    node.manager.state().lease = BRIEF;
    let id = launch_fenced(&node, 1, WITNESS);
    let pids = node.pids_of(id);
    (node, id, pids)
}

fn wait_for_frost(pids: &[u32]) {
    wait_until("the container to freeze", || pids.iter().copied().all(is_frozen));
}

fn wait_for_thaw(pids: &[u32]) {
    wait_until("the container to thaw", || {
        pids.iter().all(|pid| is_alive(*pid) && !is_frozen(*pid))
    });
}

/// Waits until every earlier reply has been acted on.
fn let_heartbeats_pass(node: &Node) {
    let earlier = node.manager.state().heartbeats;
    wait_until("heartbeats", || node.manager.state().heartbeats >= earlier + 3);
}

#[test]
fn only_fenced_containers_freeze_while_the_manager_is_away() {
    check_who_freezes("off");
}

#[test]
fn a_borrowed_container_freezes_without_its_homes_lease_while_the_nodes_own_run_on() {
    let node = Node::start();
    node.manager.state().lease = AMPLE;
    let own = node.pids_of::<2>(launch_fenced(&node, 1, WITNESS));
    let borrow = |grant: &mut ContainerTokenId| (grant.fenced, grant.borrowed) = (true, true);
    let id = node.launch_with(borrow, node.script(WITNESS));
    let lend = |loan: Option<Duration>| {
        node.manager.state().loans = loan.into_iter().map(|loan| (id, loan)).collect();
    };
    lend(BRIEF);
    let borrowed = node.pids_of::<2>(id);

    lend(None);
    wait_for_frost(&borrowed);
    assert_eq!(own.map(is_frozen), [false; 2]);
    lend(AMPLE);
    wait_for_thaw(&borrowed);
}

pub(super) fn check_who_freezes(cgroups: &str) {
    let (node, _, fenced) = leased(cgroups);
    let (_, free) = node.launch_for_pids::<2>(WITNESS);
    node.manager.state().is_away = true;
    wait_for_frost(&fenced);
    assert_eq!(free.map(is_frozen), [false; 2]);

    signal(fenced[1], SIGCONT);
    wait_for_frost(&fenced);

    node.manager.state().is_away = false;
    wait_for_thaw(&fenced);
}

#[test]
fn the_supervisor_freezes_without_its_daemon() {
    for with in [SIGSTOP, SIGKILL] {
        let (mut node, _, pids) = leased("auto");
        signal(node.daemon.pid(), with);
        wait_for_frost(&pids);
        node.restart_daemon();
        wait_for_thaw(&pids);
    }
}

#[test]
fn a_container_that_forks_without_rest_is_frozen_whole() {
    check_restless_forks("off");
}

pub(super) fn check_restless_forks(cgroups: &str) {
    let (node, ..) = leased(cgroups);
    let script = "echo $$; for _ in 1 2 3; do while :; do setsid sleep 0.01; done & done; wait";
    let id = launch_fenced(&node, 1, script);
    let [_] = node.pids_of(id);
    node.manager.state().lease = None;
    let frozen = || {
        let pids = node.sandbox.processes_of(id);
        (pids.len() >= 4 && pids.iter().copied().all(is_frozen)).then_some(pids)
    };
    wait_until("the container to freeze", || frozen().is_some());
    let_heartbeats_pass(&node);
    let settled = frozen().expect("a process escaped");
    let_heartbeats_pass(&node);
    assert_eq!(frozen(), Some(settled));
}

#[test]
fn a_fenced_container_waits_for_its_first_lease_and_can_be_stopped_meanwhile() {
    let node = Node::start();
    let [waits, stopped] = [(); 2].map(|()| launch_fenced(&node, 1, "echo ran"));
    node.output_of(command("true"));
    let_heartbeats_pass(&node);
    assert_eq!(node.manager.status(waits).unwrap().exit, ExitStatus::UNKNOWN);
    node.stop(stopped);
    assert_eq!(node.end_of(stopped).exit, ExitStatus::KILLED_BY_MASTER);

    node.manager.state().lease = AMPLE;
    assert_eq!((node.end_of(waits).exit.0, &*node.log(waits, "stdout")), (0, "ran\n"));
    assert_mentions!(node.log(stopped, "stdout"), "no log");
}

#[test]
fn a_start_without_a_lease_asks_for_one_at_once_and_it_is_renewed_in_time() {
    let mut node = Node::start();
    node.manager.state().interval = Duration::from_hours(1);
    node.restart_daemon();
    node.manager.state().lease = BRIEF;
    let [_, _] = node.pids_of(launch_fenced(&node, 1, WITNESS));
    let_heartbeats_pass(&node);
}

#[test]
fn a_shorter_lease_does_not_cut_a_longer_one() {
    let (node, _, pids) = leased("auto");
    for lease in [AMPLE, Some(Duration::from_millis(1))] {
        node.manager.state().lease = lease;
        let_heartbeats_pass(&node);
    }
    node.output_of(command("true"));
    assert_eq!(pids.map(is_frozen), [false; 2]);
}

#[test]
fn a_frozen_container_dies_without_waking_though_the_same_reply_brings_a_lease() {
    check_death_while_frozen("off");
}

pub(super) fn check_death_while_frozen(cgroups: &str) {
    for is_moved in [true, false] {
        let (node, id, pids) = leased(cgroups);
        node.manager.state().lease = None;
        let_heartbeats_pass(&node);
        wait_for_frost(&pids);
        let last_words = node.log(id, "stdout");
        {
            let mut manager = node.manager.state();
            manager.lease = AMPLE;
            match is_moved {
                true => manager.orders.moved.push(id.attempt),
                false => manager.orders.containers_to_stop.push(id),
            }
        }
        node.end_of(id);
        assert_eq!((node.log(id, "stdout"), pids.map(is_alive)), (last_words, [false; 2]));
    }
}

pub(super) fn check_supervisor_lost_while_frozen(cgroups: &str) {
    let (node, id, pids) = leased(cgroups);
    node.manager.state().lease = None;
    let_heartbeats_pass(&node);
    wait_for_frost(&pids);
    let last_words = node.log(id, "stdout");
    signal(parent_of(parent_of(pids[0])), SIGKILL);
    node.end_of(id);
    assert_eq!((node.log(id, "stdout"), pids.map(is_alive)), (last_words, [false; 2]));
}

#[test]
fn a_move_kills_that_attempt_and_earlier_ones_unwarned_and_bars_them() {
    let node = Node::start();
    node.manager.state().lease = AMPLE;
    let ids = [1, 2, 3].map(|attempt| launch_fenced(&node, attempt, WITNESS));
    let [_, _, latest] = ids.map(|id| node.pids_of::<2>(id));
    node.manager.state().orders.moved.push(APP.attempt(2));
    for id in &ids[..2] {
        assert_mentions!(node.end_of(*id).diagnostics, "moved");
        assert!(!node.log(*id, "stdout").contains("warned"));
    }
    assert_eq!(latest.map(is_alive), [true; 2]);
    let refusal = node.try_start(APP, node.sign(&node.grant(APP)), command("true")).unwrap_err();
    assert_mentions!(refusal, "taken back");
}
