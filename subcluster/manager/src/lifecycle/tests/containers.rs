use super::*;

#[test]
fn a_repeated_allocate_gets_the_same_reply_and_grants_nothing_more() {
    let mut rig = Rig::new("");
    let (attempt, _) = rig.running_app(|_| ());
    let first = rig.allocate(attempt, 0, 2).unwrap();
    assert_eq!((first.response_id, first.granted.len(), first.node_tokens.len()), (1, 2, 1));
    assert_eq!(rig.allocate(attempt, 0, 2).unwrap(), first);

    let next = rig.allocate(attempt, 1, 1).unwrap();
    assert_eq!(
        (next.granted.len(), next.node_tokens.len(), rig.manager.containers.len()),
        (1, 0, 4)
    );
    assert_eq!(rig.allocate(attempt, 7, 0).unwrap_err().kind, ErrorKind::InvalidMasterRequest);
}

#[test]
fn a_registration_that_was_delayed_undoes_no_later_call() {
    let mut rig = Rig::new("");
    let (attempt, _) = rig.running_app(|_| ());
    let first = rig.allocate(attempt, 0, 2).unwrap();
    rig.register_master(attempt);
    assert_eq!(rig.allocate(attempt, 0, 2).unwrap(), first);
    rig.register_master(attempt);
    assert_eq!(rig.allocate(attempt, 1, 0).unwrap().granted, []);
}

#[test]
fn a_master_is_told_of_a_restart_though_its_delayed_registration_came_first() {
    let mut rig = Rig::new("");
    let (attempt, _) = rig.running_app(|_| ());
    rig.running_task(attempt);
    rig.restart();
    rig.register_node(NODE_SIZE);
    rig.register_master(attempt);
    assert_eq!(rig.allocate(attempt, 1, 0).unwrap_err().kind, ErrorKind::MasterNotRegistered);
}

#[test]
fn an_unmanaged_master_that_keeps_its_containers_may_start_over() {
    let mut rig = Rig::new("");
    let attempt = app(1).attempt(1);
    rig.submit(delivery(1, |app| (app.unmanaged, app.keep_containers) = (true, true))).unwrap();
    let replies = [1, 2].map(|count| {
        rig.register_master(attempt);
        let reply = rig.allocate(attempt, 0, count).unwrap();
        (reply.granted.len(), reply.node_tokens.len())
    });
    assert_eq!(replies, [(1, 1), (2, 1)]);
}

#[test]
fn a_node_keeps_an_exit_until_the_master_has_acknowledged_it() {
    let mut rig = Rig::new("");
    let (attempt, _) = rig.running_app(|_| ());
    let task = rig.running_task(attempt);
    assert_eq!(rig.exit(task, ExitStatus(7)).containers_to_forget, []);
    assert_eq!(rig.allocate(attempt, 1, 0).unwrap().completed[0].exit, ExitStatus(7));
    assert_eq!(rig.heartbeat().containers_to_forget, []);
    assert_eq!(rig.allocate(attempt, 2, 0).unwrap().completed, []);
    assert_eq!(rig.heartbeat().containers_to_forget, [task]);
}

#[test]
fn a_grant_that_is_never_started_expires() {
    let mut rig = Rig::new("manager.grant-expiry = '1m'");
    let (attempt, _) = rig.running_app(|_| ());
    let granted = rig.allocate(attempt, 0, 2).unwrap().granted;
    rig.run(granted[0].id);
    rig.wait(MINUTE);
    let completed = rig.allocate(attempt, 1, 0).unwrap().completed;
    assert_eq!(
        completed.iter().map(|end| (end.id, end.exit)).collect::<Vec<_>>(),
        [(granted[1].id, ExitStatus::ABORTED)]
    );
}

#[test]
fn a_master_releases_its_own_containers_and_no_others() {
    let mut rig = Rig::new("");
    let (attempt, _) = rig.running_app(|_| ());
    let task = rig.running_task(attempt);
    let release = |id| Allocate { response_id: 1, releases: vec![id], ..Default::default() };
    assert!(
        rig.manager.allocate(attempt, release(app(2).attempt(1).container(0, 2)), rig.now).is_err()
    );
    assert_eq!(
        rig.manager.allocate(attempt, release(task), rig.now).unwrap().completed[0].id,
        task
    );
    assert_eq!(rig.heartbeat().containers_to_stop, [task]);
}

#[test]
fn a_giant_job_fails_at_its_first_ask_while_a_long_one_runs_on() {
    let mut rig = Rig::new("[limits.queues.'root.default']\ncontainers-per-app = 3");
    let (attempt, _) = rig.running_app(|_| ());
    for round in 0..10 {
        let task = rig.allocate(attempt, round, 1).unwrap().granted[0].id;
        rig.exit(task, ExitStatus::SUCCESS);
    }
    let refusal = rig.allocate(attempt, 10, 3).unwrap_err();
    assert!(
        refusal.message.contains("`limits.queues.\"root.default\".containers-per-app` is 3"),
        "{refusal}"
    );
    assert_eq!(rig.report().state, AppState::Failed);
}

#[test]
fn a_restart_relearns_containers_and_exits_from_the_nodes() {
    let mut rig = Rig::new("");
    let (attempt, master) = rig.running_app(|_| ());
    let granted = rig.allocate(attempt, 0, 2).unwrap().granted;
    granted.iter().for_each(|task| rig.run(task.id));
    rig.exit(granted[1].id, ExitStatus(7));

    rig.restart();
    assert_eq!(rig.allocate(attempt, 1, 0).unwrap_err().kind, ErrorKind::Unavailable);
    assert_eq!(rig.heartbeat().action, NodeAction::Resync);
    rig.register_node(Resource::new(8192, 8));
    assert!(rig.manager.containers.ids_of(master.app()).eq([master, granted[0].id]));
    assert_eq!(rig.allocate(attempt, 1, 0).unwrap_err().kind, ErrorKind::MasterNotRegistered);

    rig.register_master(attempt);
    let reply = rig.allocate(attempt, 0, 1).unwrap();
    assert_eq!((reply.completed[0].exit, reply.granted[0].id.epoch()), (ExitStatus(7), 1));
    assert!(rig.launches.is_empty());
}

#[test]
fn a_master_that_vanished_during_a_restart_is_replaced_without_blame() {
    let mut rig = Rig::new("");
    rig.running_app(|app| app.max_attempts = Some(1));
    rig.held.clear();
    rig.restart();
    rig.register_node(Resource::new(8192, 8));
    assert_eq!(rig.start_master().0.number, 2);
}

#[test]
fn in_a_flood_totals_show_as_soon_as_ever_and_each_apps_usage_a_second_later_for_each_5000() {
    for seconds in [1, 2] {
        let mut rig = Rig::new("");
        let (attempt, _) = rig.running_app(|_| ());
        (2..5000 * seconds).for_each(|sequence| rig.manager.publisher.app_changed(app(sequence)));
        rig.allocate(attempt, 0, 2).unwrap();
        assert_eq!(rig.seen.status.used.vcores, 3);
        (1..seconds).for_each(|_| rig.wait(Duration::from_millis(900)));
        assert_eq!(rig.report().usage.containers, 1);
        (0..=seconds).for_each(|_| rig.wait(Duration::from_millis(900)));
        assert_eq!(rig.report().usage.containers, 3);
    }
}

#[test]
fn containers_are_listed_in_pages_and_their_nodes_outlast_the_app_and_a_restart() {
    let mut rig = Rig::new("");
    let (attempt, master) = rig.running_app(|_| ());
    let granted = rig.allocate(attempt, 0, 2).unwrap().granted;
    let page = |after| rig.manager.container_reports(attempt.app, after, 2).into_iter();
    assert!(page(None).map(|it| it.id).eq([master, granted[0].id]));
    assert!(page(Some(granted[0].id)).map(|it| it.id).eq([granted[1].id]));

    assert!(rig.manager.log_nodes(attempt.app).iter().eq(["n1:2"]));
    rig.restart();
    assert!(rig.manager.log_nodes(attempt.app).iter().eq(["n1:2"]));
    rig.manager.kill_app(attempt.app, String::new(), rig.now);
    assert!(rig.manager.log_nodes(attempt.app).iter().eq(["n1:2"]));
}

#[test]
fn an_app_that_returns_keeps_no_container_from_its_earlier_stay() {
    let mut rig = Rig::new("");
    let mut returning = delivery(1, |app| (app.keep_containers, app.unmanaged) = (true, true));
    (returning.past.generation, returning.past.attempts) = (2, 2);
    rig.submit(returning).unwrap();
    let [old, new] = [1, 3].map(|attempt| app(1).attempt(attempt).container(0, 2));
    rig.held.extend([old, new].map(|id| (id, ContainerStatus::running(id))));
    rig.restart();
    rig.register_node(NODE_SIZE);
    assert_eq!(Vec::from_iter(rig.manager.containers.ids_of(app(1))), [new]);
    assert_eq!(rig.heartbeat().containers_to_stop, [old]);
}
