use super::*;

const HOUR: Duration = Duration::from_hours(1);

impl Rig {
    fn exclude(&mut self, timeout: Duration) {
        self.manager.refresh_nodes(&[(node(), timeout)].into(), self.now);
        self.settle();
    }

    fn include(&mut self) {
        self.manager.refresh_nodes(&BTreeMap::new(), self.now);
        self.settle();
    }

    fn register_unwanted(&mut self, timeout: Duration) -> NodeAction {
        let welcome = self.manager.register_unwanted_node(self.registration(), timeout, self.now);
        self.beat = 0;
        self.settle();
        welcome.action
    }

    /// An app whose master runs elsewhere, with one task on the node.
    fn app_with_task(&mut self) -> (AttemptId, ContainerId) {
        self.submit(delivery(1, |app| app.unmanaged = true)).unwrap();
        let attempt = app(1).attempt(1);
        self.register_master(attempt);
        (attempt, self.running_task(attempt))
    }
}

#[test]
fn a_leaving_node_gets_no_work_and_stays_until_the_apps_that_ran_there_have_ended() {
    let mut rig = Rig::new("");
    let (attempt, task) = rig.app_with_task();
    rig.exclude(HOUR);
    let reply = rig.allocate(attempt, 1, 1).unwrap();
    let [NodeReport { state, decommission_timeout, .. }] = reply.updated_nodes[..] else {
        panic!("{reply:?}");
    };
    assert_eq!((state, decommission_timeout), (NodeState::Decommissioning, Some(HOUR)));
    assert_eq!(reply.granted, []);

    rig.exit(task, ExitStatus::SUCCESS);
    rig.wait(MINUTE);
    assert_eq!(rig.manager.decommissioning(), [node()].into());
    assert!(rig.node_report().health_report.contains(&app(1).to_string()));

    rig.finish(attempt).unwrap();
    rig.now = rig.now + MINUTE;
    rig.settle();
    assert_eq!(rig.heartbeat().ended_apps, [app(1)], "it must hear, to clean up and send logs");
    rig.wait(MINUTE);
    assert_eq!(rig.node_report().state, NodeState::Decommissioned);
    assert_eq!(rig.heartbeat().action, NodeAction::Shutdown);
    assert!(rig.manager.decommissioning().is_empty());
}

#[test]
fn the_timeout_counts_from_the_first_notice_and_ends_what_still_runs() {
    let mut rig = Rig::new("");
    let (attempt, task) = rig.app_with_task();
    rig.exclude(Duration::MAX);
    rig.wait(2 * MINUTE);
    rig.exclude(3 * MINUTE);
    assert_eq!(rig.node_report().state, NodeState::Decommissioning);
    rig.wait(MINUTE);
    let reply = rig.allocate(attempt, 1, 0).unwrap();
    assert_eq!((reply.completed[0].id, reply.completed[0].exit), (task, ExitStatus::ABORTED));
    assert_eq!(reply.updated_nodes[0].state, NodeState::Decommissioned);
}

#[test]
fn a_leaving_node_is_recommissioned_with_its_containers() {
    let mut rig = Rig::new("");
    let (attempt, _) = rig.app_with_task();
    rig.exclude(HOUR);
    rig.include();
    let reply = rig.allocate(attempt, 1, 1).unwrap();
    assert_eq!((reply.granted.len(), reply.completed.len()), (1, 0));
    assert_eq!(reply.updated_nodes[0].state, NodeState::Running);
}

#[test]
fn a_node_that_has_left_stays_out_across_a_restart_until_a_refresh_lets_it_in() {
    let mut rig = Rig::new("");
    rig.running_app(|app| app.max_attempts = Some(1));
    rig.exclude(Duration::ZERO);
    assert_eq!(rig.report().state, AppState::Accepted, "the app is not to blame");
    rig.held.clear();

    rig.restart();
    assert_eq!(rig.node_report().state, NodeState::Decommissioned);
    assert!(rig.register_node(NODE_SIZE).diagnostics.contains("-refreshNodes"));
    rig.include();
    assert_eq!(rig.heartbeat().action, NodeAction::Resync);
    assert_eq!(rig.register_node(NODE_SIZE).action, NodeAction::Normal);
    assert_eq!(rig.start_master().0.number, 2);
}

#[test]
fn a_restart_keeps_a_leaving_nodes_deadline() {
    let mut rig = Rig::new("");
    let (attempt, task) = rig.app_with_task();
    rig.exclude(2 * MINUTE);
    rig.wait(MINUTE);
    rig.restart();
    assert_eq!(rig.manager.decommissioning(), [node()].into());
    assert_eq!(rig.register_unwanted(HOUR), NodeAction::Normal);
    assert_eq!(rig.node_report().state, NodeState::Decommissioning);

    rig.restart();
    rig.now = rig.now + MINUTE;
    assert_eq!(rig.register_unwanted(HOUR), NodeAction::Shutdown);
    rig.register_master(attempt);
    assert_eq!(rig.allocate(attempt, 0, 0).unwrap().completed[0].id, task);
}

#[test]
fn a_list_that_was_never_refreshed_kills_no_work_at_a_restart_and_admits_no_idle_node() {
    let mut rig = Rig::new("");
    let (_, task) = rig.app_with_task();
    rig.restart();
    assert_eq!(rig.register_unwanted(HOUR), NodeAction::Normal);
    assert_eq!(rig.node_report().state, NodeState::Decommissioning);
    assert!(rig.manager.containers.contains(task));

    let mut rig = Rig::new("");
    rig.restart();
    assert_eq!(rig.register_unwanted(HOUR), NodeAction::Shutdown);
    assert!(rig.seen.nodes.is_empty());
}

#[test]
fn a_leaving_node_that_never_returns_after_a_restart_is_given_up() {
    let mut rig = Rig::new("");
    rig.app_with_task();
    rig.exclude(Duration::MAX);
    rig.restart();
    rig.now = rig.now + HOUR;
    rig.settle();
    assert_eq!(rig.node_report().state, NodeState::Decommissioned);
}

#[test]
fn an_unhealthy_node_loses_its_work_and_gets_none_until_it_recovers() {
    let mut rig = Rig::new("");
    let (attempt, task) = rig.app_with_task();
    assert_eq!(rig.beat_with(rig.beat, false).containers_to_stop, [task]);
    rig.register_node(NODE_SIZE);
    let reply = rig.allocate(attempt, 1, 1).unwrap();
    assert_eq!((reply.updated_nodes[0].state, reply.granted), (NodeState::Unhealthy, vec![]));

    rig.heartbeat();
    let reply = rig.allocate(attempt, 2, 0).unwrap();
    assert_eq!((reply.updated_nodes[0].state, reply.granted.len()), (NodeState::Running, 1));
}
