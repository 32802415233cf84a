use super::*;
use crate::lifecycle::Actor;

impl Rig {
    fn update(
        &mut self,
        attempt: AttemptId,
        response_id: i32,
        updates: &[UpdateRequest],
    ) -> Allocation {
        let call = Allocate { response_id, updates: updates.into(), ..Default::default() };
        let reply = self.manager.allocate(attempt, call, self.now).unwrap();
        self.settle();
        reply
    }
}

fn request(container: ContainerId, version: u32, kind: UpdateKind, gib: u64) -> UpdateRequest {
    UpdateRequest { container, version, kind, size: Some(Resource::new(gib * 1024, 1)) }
}

#[test]
fn an_increase_waits_for_room_and_its_node_is_told_until_it_has_heard() {
    let mut rig = Rig::new("");
    let (attempt, _) = rig.running_app(|_| ());
    let task = rig.running_task(attempt);
    let neighbour = rig.allocate(attempt, 1, 1).unwrap().granted[0].id;
    rig.run(neighbour);

    let reply = rig.update(attempt, 2, &[request(task, 0, UpdateKind::Increase, 7)]);
    assert_eq!((reply.updated, reply.update_errors), (vec![], vec![]));
    rig.exit(neighbour, ExitStatus::SUCCESS);
    let grown = rig.update(attempt, 3, &[]).updated.remove(0).container;
    assert_eq!((grown.version, grown.size.memory_mb), (1, 7168));
    assert_eq!(rig.manager.apps[&app(1)].used.memory_mb, 8192);
    assert_eq!(rig.manager.nodes[&node()].used.memory_mb, 8192);

    assert_eq!(rig.heartbeat().containers_to_update[0].size, grown.size);
    assert_eq!(rig.heartbeat().containers_to_update, []);
    // It registers again, with the container still at version 0.
    rig.register_node(Resource::new(8192, 8));
    assert_eq!(rig.heartbeat().containers_to_update[0].version, 1);

    rig.exit(task, ExitStatus::SUCCESS);
    assert_eq!(rig.manager.nodes[&node()].used, GIB);
}

#[test]
fn an_update_that_cannot_be_is_answered_with_the_reason() {
    let mut rig = Rig::new("");
    let (attempt, _) = rig.running_app(|_| ());
    let task = rig.running_task(attempt);
    rig.submit(delivery(2, |_| ())).unwrap();
    let (_, foreign) = rig.start_master();
    let with_gpu = UpdateRequest {
        size: Some(GIB.with("yarn.io/gpu", 1)),
        ..request(task, 0, UpdateKind::Increase, 1)
    };
    let cases = [
        (with_gpu, "only memory and vcores", Some(0)),
        (request(foreign, 0, UpdateKind::Increase, 2), "INVALID_CONTAINER_ID", None),
        (request(task, 1, UpdateKind::Increase, 2), "INCORRECT_CONTAINER_VERSION_ERROR", Some(0)),
        (request(task, 0, UpdateKind::Decrease, 2), "RESOURCE_OUTSIDE_ALLOWED_RANGE", Some(0)),
        (request(task, 0, UpdateKind::Increase, 999), "RESOURCE_OUTSIDE_ALLOWED_RANGE", Some(0)),
        (request(task, 0, UpdateKind::Demote, 1), "no opportunistic containers", Some(0)),
    ];
    for (response_id, (request, reason, version)) in (1..).zip(cases) {
        let error = rig
            .update(attempt, response_id, std::slice::from_ref(&request))
            .update_errors
            .remove(0);
        assert!(error.reason.contains(reason), "{error:?}");
        assert_eq!((error.request, error.current_version), (request, version));
    }
}

#[test]
fn a_signal_waits_for_its_container_to_start_and_is_passed_on_once() {
    let mut rig = Rig::new("");
    let (attempt, _) = rig.running_app(|_| ());
    let task = rig.allocate(attempt, 0, 1).unwrap().granted[0].id;
    rig.manager.signal(task, SignalCommand::ThreadDump, &Actor::Administrator).unwrap();
    assert_eq!(rig.heartbeat().containers_to_signal, []);

    rig.held.insert(task, ContainerStatus::running(task));
    assert_eq!(rig.heartbeat().containers_to_signal, [(task, SignalCommand::ThreadDump)]);
    assert_eq!(rig.heartbeat().containers_to_signal, []);
}
