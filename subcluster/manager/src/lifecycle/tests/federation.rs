use creel_api::member::Past;

use super::*;

const FENCED: Verdict = Verdict::Recorded { fenced: true };

fn member() -> Rig {
    Rig::new("manager.subcluster = 'east'")
}

fn member_with_app() -> (Rig, AttemptId, ContainerId) {
    let mut rig = member();
    rig.grant_lease(&[]);
    rig.submit(delivery(1, |_| ())).unwrap();
    rig.answer(FENCED);
    let (attempt, master) = rig.start_master();
    (rig, attempt, master)
}

#[test]
fn a_launch_waits_for_the_federation_and_for_a_lease() {
    let mut rig = member();
    let past = Past { generation: 1, attempts: 2, failures: Vec::new() };
    rig.submit(Delivery { past, ..delivery(1, |_| ()) }).unwrap();
    assert!(rig.launches.is_empty());
    assert_eq!(rig.answer(FENCED).report.attempt, Some(app(1).attempt(3)));
    assert!(rig.launches.is_empty() && rig.report().diagnostics.contains("no lease"));

    rig.grant_lease(&[]);
    let key = rig.manager.incarnation.keys.container_key.clone();
    assert!(
        creel_protocol::ContainerTokenId::verify(&rig.launches[0].start.token, &[key])
            .unwrap()
            .fenced
    );
}

#[test]
fn an_outcome_is_shown_only_once_the_federation_has_it_even_across_a_restart() {
    let (mut rig, attempt, _) = member_with_app();
    rig.finish(attempt).unwrap();
    rig.announcements.clear();
    rig.restart();
    assert_eq!(rig.report().state, AppState::Running);
    assert_eq!(rig.answer(FENCED).report.state, AppState::Finished);
    assert_eq!(rig.report().state, AppState::Finished);
}

#[test]
fn nodes_get_what_is_left_of_the_lease_less_drift_and_nothing_on_a_repeat() {
    let mut rig = member();
    assert_eq!(rig.heartbeat().lease, None);
    rig.grant_lease(&[]);
    assert_eq!(rig.heartbeat().lease, Some(Duration::from_millis(59_300)));
    assert_eq!(rig.beat_with(rig.beat - 1, true).lease, None);
}

#[test]
fn without_a_lease_masters_do_not_expire() {
    let (mut rig, attempt, _) = member_with_app();
    rig.wait(30 * MINUTE);
    rig.grant_lease(&[]);
    rig.wait(MINUTE / 2);
    assert_eq!((rig.report().state, rig.report().attempt), (AppState::Running, Some(attempt)));
}

#[test]
fn a_moved_app_is_killed_with_the_lease_that_would_thaw_it() {
    let (mut rig, attempt, master) = member_with_app();
    rig.wait(2 * MINUTE);
    rig.grant_lease(&[(app(1), 0)]);
    let orders = rig.heartbeat();
    assert_eq!(
        (orders.moved, orders.containers_to_stop, orders.lease.is_some()),
        (vec![attempt], vec![], true)
    );
    assert_eq!(rig.allocate(attempt, 0, 0).unwrap_err().kind, ErrorKind::Unavailable);
    assert!(rig.seen.apps.is_empty() && rig.announcements.is_empty());

    rig.restart();
    rig.register_node(Resource::new(8192, 8));
    assert_eq!(rig.heartbeat().moved, [attempt]);
    assert!(!rig.manager.evict(app(1), 0, rig.now));
    rig.exit(master, ExitStatus(137));
    assert!(rig.manager.evict(app(1), 0, rig.now) && rig.stored.is_empty());
}

#[test]
fn a_late_order_to_evict_spares_an_app_that_has_come_back() {
    let mut rig = member();
    rig.submit(Delivery {
        past: Past { generation: 2, ..Default::default() },
        ..delivery(1, |_| ())
    })
    .unwrap();
    assert!(rig.manager.evict(app(1), 0, rig.now));
    rig.settle();
    assert_eq!(rig.report().state, AppState::Accepted);
}

#[test]
fn a_master_from_an_earlier_home_is_told_to_wait_and_not_that_it_has_ended() {
    let mut rig = member();
    let past = Past { generation: 1, attempts: 1, ..Default::default() };
    rig.submit(Delivery { past, ..delivery(1, |_| ()) }).unwrap();
    assert_eq!(rig.allocate(app(1).attempt(1), 0, 0).unwrap_err().kind, ErrorKind::Unavailable);
}
