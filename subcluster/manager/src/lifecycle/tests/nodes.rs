use super::*;
use crate::record::MOST_LOG_NODES;

#[test]
fn a_silent_node_gets_nothing_until_it_speaks() {
    let mut rig = Rig::new("");
    rig.now = rig.now + MINUTE;
    rig.submit(delivery(1, |_| ())).unwrap();
    assert!(rig.launches.is_empty());
    rig.heartbeat();
    assert_eq!(rig.launches.len(), 1);
}

#[test]
fn a_lost_node_loses_its_containers_for_good() {
    let mut rig = Rig::new("manager.node-expiry = '1m'");
    let (_, master) = rig.running_app(|_| ());
    rig.now = rig.now + MINUTE;
    rig.settle();
    assert_eq!((rig.node_report().state, rig.manager.containers.len()), (NodeState::Lost, 0));

    assert_eq!(rig.heartbeat().action, NodeAction::Resync);
    rig.register_node(Resource::new(8192, 8));
    assert_eq!(rig.heartbeat().containers_to_stop, [master]);
    assert_eq!(rig.start_master().0.number, 2);
}

#[test]
fn an_unhealthy_node_leaves_the_cluster_until_it_recovers() {
    let mut rig = Rig::new("");
    rig.beat_with(rig.beat, false);
    assert_eq!((rig.node_report().state, rig.seen.status.nodes), (NodeState::Unhealthy, 0));
    rig.heartbeat();
    assert_eq!((rig.node_report().state, rig.seen.status.nodes), (NodeState::Running, 1));
}

#[test]
fn a_repeated_heartbeat_gets_the_same_orders_and_an_older_one_a_resync() {
    let mut rig = Rig::new("");
    let stranger = app(9).attempt(1).container(0, 1);
    rig.held.insert(stranger, ContainerStatus::running(stranger));
    let first = rig.heartbeat();
    assert_eq!((&first.containers_to_stop, &first.ended_apps), (&vec![stranger], &vec![app(9)]));
    assert_eq!(rig.beat_with(0, true), first);
    assert_eq!(rig.beat_with(40, true).action, NodeAction::Resync);
}

#[test]
fn a_node_that_returns_with_another_size_keeps_its_containers() {
    let mut rig = Rig::new("");
    let (_, master) = rig.running_app(|_| ());
    rig.register_node(Resource::new(4096, 4));
    assert_eq!(rig.seen.status.capacity, Resource::new(4096, 4));
    assert!(rig.manager.containers.contains(master));
    assert_eq!(rig.register_node(Resource::new(1, 1)).action, NodeAction::Shutdown);
}

#[test]
fn an_unreachable_node_is_not_the_apps_fault() {
    let mut rig = Rig::new("");
    rig.submit(delivery(1, |app| app.max_attempts = Some(1))).unwrap();
    let attempt = rig.launches.pop().unwrap().attempt;
    rig.manager.launch_ended(
        attempt,
        &node(),
        Err(ErrorKind::Unavailable.because("refused")),
        rig.now,
    );
    rig.settle();
    assert_eq!((rig.report().state, rig.launches.len()), (AppState::Accepted, 0));
}

#[test]
fn past_the_limit_on_nodes_with_logs_the_masters_node_is_still_among_them() {
    let mut rig = Rig::new("");
    rig.running_app(|_| ());
    for number in 0..MOST_LOG_NODES + 10 {
        let node = NodeId { host: format!("a{number}").into(), port: 1 };
        let (containers, apps) = (Vec::new(), vec![app(1)]);
        let registration = NodeRegistration { node, containers, apps, ..rig.registration() };
        rig.manager.register_node(registration, rig.now);
    }
    rig.manager.footprints.unlink(app(1), &node());
    let nodes = rig.manager.log_nodes(app(1));
    assert_eq!((nodes.len(), nodes.contains("n1:2")), (MOST_LOG_NODES, true));
}
