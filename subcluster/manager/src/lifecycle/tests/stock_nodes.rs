use super::*;

const MEMBER: &str = "manager = { subcluster = 'east', stock-nodes = true }";

/// Its one node comes back as Hadoop's.
fn with_stock_node(settings: &str) -> (Rig, NodeWelcome) {
    let mut rig = Rig::new(settings);
    let registration = NodeRegistration { stock: true, ..rig.registration() };
    let welcome = rig.manager.register_node(registration, rig.now);
    rig.settle();
    (rig, welcome)
}

#[test]
fn a_stock_node_is_turned_away_without_the_setting() {
    let (_, welcome) = with_stock_node("");
    assert_eq!(welcome.action, NodeAction::Shutdown);
    assert!(welcome.diagnostics.contains("manager.stock-nodes = true"));
}

#[test]
fn a_stock_node_gets_nothing_until_the_federation_knows_that_there_is_no_fence() {
    let (mut rig, _) = with_stock_node(MEMBER);
    assert!(rig.manager.renewal(rig.now).stock_nodes);
    rig.submit(delivery(1, |_| ())).unwrap();
    rig.heartbeat();
    assert_eq!(rig.node_report().containers, 0);

    rig.grant_lease(&[]);
    rig.heartbeat();
    assert_eq!(rig.node_report().containers, 1);
}

#[test]
fn a_moved_app_gets_sigkill_before_it_is_stopped_and_leaves_once_it_is_gone() {
    let (mut rig, _) = with_stock_node(MEMBER);
    rig.grant_lease(&[]);
    rig.heartbeat();
    rig.submit(delivery(1, |_| ())).unwrap();
    rig.answer(Verdict::Recorded { fenced: false });
    let (_, master) = rig.start_master();

    assert!(!rig.manager.evict(app(1), 0, rig.now));
    let orders = rig.heartbeat();
    assert_eq!(orders.containers_to_signal, [(master, SignalCommand::Forceful)]);
    assert_eq!(orders.containers_to_stop, []);
    assert_eq!(rig.heartbeat().containers_to_stop, [master]);
    assert!(!rig.manager.evict(app(1), 0, rig.now));
    rig.exit(master, ExitStatus(137));
    assert!(rig.manager.evict(app(1), 0, rig.now));
}
