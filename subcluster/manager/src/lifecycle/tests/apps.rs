use super::*;
use crate::lifecycle::Actor;

#[test]
fn an_app_is_neither_shown_nor_launched_before_it_is_saved() {
    let mut rig = Rig::new("");
    rig.manager.submit(delivery(1, |_| ()), rig.now).unwrap();
    let outbox = rig.manager.advance(rig.now);
    assert_eq!((outbox.writes.len(), outbox.launches.len()), (1, 0));
    assert!(rig.manager.publish(rig.now + MINUTE).unwrap().apps.is_empty());

    rig.manager.saved(&outbox.saving, rig.now);
    rig.settle();
    assert_eq!((rig.report().state, rig.launches.len()), (AppState::Accepted, 1));
}

#[test]
fn an_acknowledged_app_is_shown_while_its_outcome_is_still_unsaved() {
    let mut rig = Rig::new("");
    rig.manager.submit(delivery(1, |_| ()), rig.now).unwrap();
    let submission = rig.manager.advance(rig.now);
    rig.manager.kill(app(1), &Actor::Administrator, None, rig.now).unwrap();
    let outcome = rig.manager.advance(rig.now);

    for (commit, state) in [(submission, AppState::Accepted), (outcome, AppState::Killed)] {
        rig.manager.saved(&commit.saving, rig.now);
        assert_eq!(rig.manager.publish(rig.now).unwrap().app(app(1)).unwrap().report.state, state);
    }
}

#[test]
fn a_repeated_submission_takes_effect_once_and_only_for_its_owner() {
    let mut rig = Rig::new("");
    rig.submit(delivery(1, |_| ())).unwrap();
    rig.submit(delivery(1, |_| ())).unwrap();
    assert_eq!(rig.launches.len(), 1);
    assert!(rig.submit(Delivery { user: "bob".into(), ..delivery(1, |_| ()) }).is_err());
}

#[test]
fn a_verdict_stands_when_the_master_then_exits() {
    let mut rig = Rig::new("");
    let (attempt, master) = rig.running_app(|_| ());
    assert_eq!((rig.finish(attempt), rig.finish(attempt)), (Ok(()), Ok(())));
    assert_eq!(rig.exit(master, ExitStatus(1)).ended_apps, [app(1)]);
    assert_eq!(
        (rig.report().state, rig.report().final_status),
        (AppState::Finished, FinalStatus::Succeeded)
    );
    assert_eq!(rig.manager.containers.len(), 0);
}

#[test]
fn a_master_that_exits_without_a_verdict_is_retried_up_to_the_limit() {
    let mut rig = Rig::new("");
    let (first, master) = rig.running_app(|_| ());
    let task = rig.running_task(first);
    assert_eq!(rig.exit(master, ExitStatus::SUCCESS).containers_to_stop, [task]);
    assert_eq!(rig.allocate(first, 1, 0).unwrap_err().kind, ErrorKind::AttemptNotFound);

    let (second, master) = rig.start_master();
    rig.exit(master, ExitStatus(3));
    assert_eq!((second.number, rig.report().state), (2, AppState::Failed));
    assert!(rig.report().diagnostics.ends_with("exited with status 3. boom"), "{:?}", rig.report());
}

#[test]
fn failures_that_are_the_clusters_or_long_past_do_not_count() {
    let mut rig = Rig::new("");
    let (_, mut master) = rig.running_app(|app| app.failure_validity = Some(MINUTE));
    for exit in [ExitStatus::PREEMPTED, ExitStatus::PREEMPTED, ExitStatus(1)] {
        rig.exit(master, exit);
        master = rig.start_master().1;
    }
    rig.wait(2 * MINUTE);
    rig.exit(master, ExitStatus(1));
    assert_eq!(rig.start_master().0.number, 5);
}

#[test]
fn containers_pass_to_the_next_attempt_if_the_app_asks() {
    let mut rig = Rig::new("");
    let (first, master) = rig.running_app(|app| app.keep_containers = true);
    let task = rig.running_task(first);
    assert_eq!(rig.exit(master, ExitStatus(1)).containers_to_stop, []);
    let second = rig.start_master().0;
    let welcome = rig.manager.register_master(second, Default::default(), rig.now).unwrap();
    assert_eq!((welcome.inherited_containers[0].id, welcome.node_tokens.len()), (task, 1));
}

#[test]
fn a_silent_master_expires_and_an_unmanaged_one_is_not_retried() {
    let mut rig = Rig::new("");
    rig.submit(delivery(1, |app| app.unmanaged = true)).unwrap();
    rig.wait(9 * MINUTE);
    assert_eq!((rig.report().state, rig.launches.len()), (AppState::Accepted, 0));
    rig.wait(MINUTE);
    assert_eq!(rig.report().state, AppState::Failed);
    assert!(rig.report().diagnostics.contains("manager.master-expiry"));
}

#[test]
fn an_app_is_killed_on_request_or_at_the_end_of_its_lifetime() {
    let mut rig = Rig::new("");
    let (_, master) = rig.running_app(|_| ());
    rig.manager.kill(app(1), &Actor::Administrator, Some("Too big.".into()), rig.now).unwrap();
    assert_eq!(rig.heartbeat().containers_to_stop, [master]);
    assert_eq!(rig.report().diagnostics, "Killed by an administrator. Too big.");

    rig.submit(delivery(2, |app| app.lifetime = Some(MINUTE))).unwrap();
    rig.wait(MINUTE);
    assert_eq!(rig.seen.app(app(2)).unwrap().report.state, AppState::Killed);
}

#[test]
fn the_breaker_counts_live_apps_and_only_so_many_ended_ones_are_kept() {
    let mut rig = Rig::new("limits = { active-apps = 1, ended-apps = 2 }");
    for sequence in 1..=3 {
        assert!(matches!(rig.submit(delivery(sequence, |_| ())), Ok(Receipt::Taken(_))));
        let refusal = rig.submit(delivery(9, |_| ()));
        assert!(matches!(refusal, Ok(Receipt::Full(why)) if why.contains("limits.active-apps")));
        rig.manager.kill(app(sequence), &Actor::Administrator, None, rig.now).unwrap();
    }
    rig.settle();
    assert_eq!(rig.seen.apps.keys().collect::<Vec<_>>(), [&app(2), &app(3)]);
}

#[test]
fn nothing_that_an_app_says_can_outgrow_its_record() {
    let mut rig = Rig::new("manager.default-attempts = 50");
    let escapes = |length| "\u{1}".repeat(length);
    let (mut attempt, mut master) =
        rig.running_app(|app| app.master_launch.commands = vec!["x".repeat(255 * 1024)]);
    for _ in 0..20 {
        let registration =
            MasterRegistration { host: escapes(255), rpc_port: 0, tracking_url: escapes(1024) };
        rig.manager.register_master(attempt, registration, rig.now).unwrap();
        rig.held.insert(master, ContainerStatus::complete(master, ExitStatus(1), escapes(1 << 16)));
        rig.heartbeat();
        (attempt, master) = rig.start_master();
    }
    assert!(rig.stored[&app(1)].to_write().size() <= creel_store::LARGEST_RECORD);
}
