use std::collections::BTreeSet;
use std::time::Duration;

use creel_model::Resource;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const APP: AppId = AppId { cluster_timestamp: 1, sequence: 1 };
const EXPIRY: Time = Time(1000);

fn id(sequence: u64) -> ContainerId {
    APP.attempt(1).container(0, sequence)
}

fn record(id: ContainerId) -> Record {
    Record {
        id,
        user: "ada".into(),
        size: Resource::new(128, 1),
        version: 0,
        priority: 0,
        request_id: 0,
        created: Time(0),
        expires: EXPIRY,
        resources: Vec::new(),
        fenced: false,
        borrowed: false,
        forgotten: false,
        gpus: None,
    }
}

fn launch(id: ContainerId) -> Launch {
    Launch {
        id,
        script: "script".into(),
        stdout: "out".into(),
        stderr: "err".into(),
        account: Default::default(),
        size: Resource::default(),
        limits: Default::default(),
        fenced: false,
        borrowed: false,
    }
}

fn ended(id: ContainerId, code: i32) -> ContainerStatus {
    ContainerStatus::complete(id, ExitStatus(code), "")
}

fn start(node: &mut Node, id: ContainerId) -> Result<(), YarnError> {
    node.start(record(id), LaunchContext::default())
}

#[test]
fn an_ended_container_is_remembered_for_as_long_as_a_token_from_a_resize_could_start_it() {
    let (mut node, end) = (Node::default(), Time(50 * EXPIRY.0));
    start(&mut node, id(1)).unwrap();
    node.prepared(id(1), Ok(launch(id(1))));
    node.exited(ended(id(1), 0));
    node.forget(id(1), end);
    node.expire(Time(end.0 + EXPIRY.0));
    assert!(node.has_started(id(1)));
    node.expire(Time(end.0 + EXPIRY.0 + 1));
    assert!(!node.has_started(id(1)));
}

#[test]
fn a_container_stopped_while_preparing_is_never_launched() {
    let mut node = Node::default();
    start(&mut node, id(1)).unwrap();
    node.take_effects();
    node.stop(ended(id(1), -105));
    node.prepared(id(1), Ok(launch(id(1))));
    assert_eq!(node.take_effects(), [Effect::Cancel(id(1)), Effect::Release(ended(id(1), -105))]);
}

#[test]
fn a_start_that_comes_after_its_revocation_is_refused() {
    let mut node = Node::default();
    node.revoke(id(1), Time(0));
    assert_eq!(start(&mut node, id(1)).unwrap_err().kind, ErrorKind::Refused);
}

#[test]
fn an_ended_app_takes_containers_of_later_attempts_only() {
    let mut node = Node::restore(Vec::new(), vec![record(id(1))]);
    node.end_app(APP, Time(0));
    assert_eq!(start(&mut node, id(2)).unwrap_err().kind, ErrorKind::Refused);
    assert_eq!(start(&mut node, APP.attempt(2).container(0, 1)), Ok(()));
    node.exited(ended(id(1), -107));
    assert!(!node.take_effects().contains(&Effect::RemoveApp(APP)));
}

#[test]
fn a_restarted_daemon_takes_the_supervisors_word() {
    let mut node = Node::restore(vec![APP], [1, 2, 3].map(id).map(record).into());
    node.reconcile(vec![ContainerStatus::running(id(1)), ended(id(2), 7), ended(id(4), 0)]);
    let exits = [1, 2, 3].map(|n| node.status(id(n)).unwrap().exit);
    assert_eq!(exits, [ExitStatus::UNKNOWN, ExitStatus(7), ExitStatus::ABORTED]);
    assert!(node.take_effects().contains(&Effect::Tell(Order::Forget(id(4)))));
}

#[test]
fn a_kill_that_may_have_been_lost_is_repeated_ahead_of_the_lease() {
    let mut node = Node::restore(vec![APP], vec![record(id(1))]);
    node.stop(ended(id(1), -105));
    node.evict(APP.attempt(1), Time(0));
    node.extend_lease(Time(9));
    node.take_effects();
    node.reconcile(vec![ContainerStatus::running(id(1))]);
    let kill = Order::Stop(Stop { verdict: ended(id(1), -105), grace: false });
    assert_eq!(node.take_effects(), [kill, Order::Lease(Time(9))].map(Effect::Tell));
}

#[test]
fn a_forgotten_container_is_remembered_until_its_token_expires() {
    let mut node = Node::restore(Vec::new(), vec![Record { forgotten: true, ..record(id(1)) }]);
    node.expire(EXPIRY);
    assert_eq!((start(&mut node, id(1)), node.take_effects()), (Ok(()), Vec::new()));
    node.expire(EXPIRY + Duration::from_millis(1));
    assert_eq!(node.take_effects(), [Effect::Expunge(id(1))]);
}

#[test]
fn a_full_node_asks_for_a_retry() {
    let records = (1..=MAX_CONTAINERS as u64).map(id).map(record);
    let mut node = Node::restore(Vec::new(), records.collect());
    assert_eq!(start(&mut node, id(0)).unwrap_err().kind, ErrorKind::Unavailable);
}

#[test]
fn a_resize_reaches_the_supervisor_whenever_it_comes() {
    let (mut node, larger) = (Node::default(), Resource::new(512, 2));
    start(&mut node, id(1)).unwrap();
    node.resize(id(1), larger.clone(), 2).unwrap();
    node.resize(id(1), Resource::new(1, 1), 1).unwrap();
    node.prepared(id(1), Ok(launch(id(1))));
    let launched = Order::Launch(Launch { size: larger.clone(), ..launch(id(1)) }.into());
    assert_eq!(node.take_effects().pop(), Some(Effect::Tell(launched)));
    node.reconcile(vec![ContainerStatus::running(id(1))]);
    assert!(node.take_effects().contains(&Effect::Tell(Order::Resize(id(1), larger.clone()))));
    node.exited(ended(id(1), 0));
    assert_eq!(node.resize(id(1), larger, 3).unwrap_err().kind, ErrorKind::ContainerNotFound);
}

/// What the effects have done to the world around the node.
#[derive(Default)]
struct World {
    preparing: BTreeSet<ContainerId>,
    running: BTreeSet<ContainerId>,
    started: BTreeSet<ContainerId>,
    released: BTreeSet<ContainerId>,
}

impl World {
    fn apply(&mut self, node: &mut Node) {
        for effect in node.take_effects() {
            match effect {
                Effect::Prepare(Record { id, .. }, _) => {
                    assert!(self.started.insert(id), "{id} started twice");
                    self.preparing.insert(id);
                }
                Effect::Tell(Order::Launch(launch)) => {
                    assert!(!self.released.contains(&launch.id) && self.running.insert(launch.id));
                }
                Effect::Release(ContainerStatus { id, .. }) => {
                    assert!(!self.preparing.contains(&id) && !self.running.contains(&id));
                    assert!(self.released.insert(id), "{id} ended twice");
                }
                Effect::RemoveApp(_) => assert_eq!(self.started, self.released),
                _ => {}
            }
        }
    }

    fn step(&mut self, node: &mut Node, action: u8, id: ContainerId) {
        match action {
            0..3 => drop(start(node, id)),
            3..6 if self.preparing.remove(&id) => node.prepared(id, Ok(launch(id))),
            6 if self.preparing.remove(&id) => {
                node.prepared(id, Err((ExitStatus::UNKNOWN, "no file".into())))
            }
            7 | 8 if self.running.remove(&id) => node.exited(ended(id, 0)),
            9 => node.stop(ended(id, -105)),
            10 => node.revoke(id, Time(0)),
            11 => node.forget(id, Time(0)),
            12 => node.end_app(APP, Time(0)),
            14 => node.evict(id.attempt, Time(0)),
            13 => {
                self.running.remove(&id);
                node.reconcile(
                    self.running.iter().copied().map(ContainerStatus::running).collect(),
                );
            }
            _ => {}
        }
        self.apply(node);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn in_any_order_of_events_a_container_starts_once_and_ends_once(
        steps in prop::collection::vec((0..15u8, 1..5u64), 0..80),
    ) {
        let (mut node, mut world) = (Node::default(), World::default());
        let finish = (1..5).flat_map(|sequence| [(3, sequence), (7, sequence), (11, sequence)]);
        for (action, sequence) in steps.into_iter().chain([(12, 0)]).chain(finish) {
            world.step(&mut node, action, id(sequence));
        }
        prop_assert_eq!(world.started, world.released);
        prop_assert_eq!((node.containers().count(), node.apps().count()), (0, 0));
    }
}
