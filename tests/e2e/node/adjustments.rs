//! A master resizes and signals its containers on the node itself.

use creel_model::{ErrorKind, Resource, SignalCommand, Time};
use creel_protocol::ContainerTokenId;
use creel_protocol::calls::{GetContainerStatuses, SignalOnNode, UpdateContainer};

use super::{APP, Node, OTHER_APP, command};

#[test]
fn only_a_fresh_token_of_the_apps_own_resizes_and_the_size_outlasts_the_daemon() {
    let mut node = Node::start();
    let grant = node.grant(APP);
    let (id, size) = (grant.container, Resource::new(512, 3));
    node.try_start(APP, node.sign(&grant), command("sleep 600")).unwrap();
    let larger = ContainerTokenId { size: size.clone(), version: 1, ..grant };
    let refusal = |app, grant: &ContainerTokenId| {
        let outcomes = node.call::<UpdateContainer>(app, vec![node.sign(grant)]).unwrap();
        outcomes.failed.first().map(|(_, error)| error.kind)
    };
    assert_eq!(refusal(OTHER_APP, &larger), Some(ErrorKind::AccessDenied));
    let expired = ContainerTokenId { expires: Time(1), ..larger.clone() };
    assert_eq!(refusal(APP, &expired), Some(ErrorKind::InvalidToken));
    let unstarted = ContainerTokenId { version: 1, ..node.grant(APP) };
    assert_eq!(refusal(APP, &unstarted), Some(ErrorKind::ContainerNotFound));
    assert_eq!([refusal(APP, &larger), refusal(APP, &larger)], [None, None]);

    node.restart_daemon();
    assert_eq!(node.call::<GetContainerStatuses>(APP, vec![id]).unwrap().found[0].1, size);
    assert_eq!(node.manager.state().registrations.last().unwrap().containers[0].version, 1);
}

#[test]
fn only_its_own_app_signals_a_container() {
    let node = Node::start();
    let (id, [_]) = node.launch_for_pids("echo $$; exec sleep 600");
    let signal = |app| node.call::<SignalOnNode>(app, (id, SignalCommand::Forceful));
    assert_eq!(signal(OTHER_APP).unwrap_err().kind, ErrorKind::AccessDenied);
    signal(APP).unwrap();
    assert_eq!(node.end_of(id).exit.0, 137);
}
