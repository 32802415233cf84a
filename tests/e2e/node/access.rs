use creel_model::ErrorKind::{AccessDenied, ContainerNotFound, InvalidToken};
use creel_model::{ContainerState, MasterKey, NodeId, Resource, SignalCommand, Time, Token};
use creel_protocol::calls::{GetContainerStatuses, SignalOnNode, StopContainers};
use creel_protocol::{ContainerTokenId, Identity};

use super::{APP, Node, OTHER_APP, command};
use crate::harness::{assert_mentions, wait_until};

#[test]
fn a_start_needs_a_valid_grant_of_the_callers_own() {
    let node = Node::start();
    let valid = || node.grant(APP);
    let elsewhere = NodeId { port: 1, ..node.id.clone() };
    let mut altered = node.sign(&valid());
    altered.password = node.sign(&valid()).password;
    let signed = |grant| node.sign(&grant);
    let (grant, key) = (valid(), node.manager.state().key("container"));
    let enlarged = Token {
        password: node.sign(&grant).password,
        ..signed(ContainerTokenId { size: Resource::new(8192, 8), ..grant })
    };
    for (token, kind, cause) in [
        (altered, InvalidToken, "signature"),
        (enlarged, InvalidToken, "signature"),
        (
            valid().sign(&MasterKey { bytes: "guess".into(), ..key.clone() }),
            InvalidToken,
            "signature",
        ),
        (valid().sign(&MasterKey { id: 9, ..key }), InvalidToken, "unknown or retired"),
        (signed(ContainerTokenId { node: elsewhere, ..valid() }), InvalidToken, "for the node"),
        (signed(ContainerTokenId { expires: Time(1), ..valid() }), InvalidToken, "expired"),
        (
            signed(ContainerTokenId { manager_identifier: 9, ..valid() }),
            InvalidToken,
            "another run",
        ),
        (signed(ContainerTokenId { user: "bob".into(), ..valid() }), AccessDenied, "bob"),
        (signed(node.grant(OTHER_APP)), AccessDenied, "does not belong"),
    ] {
        let refusal = node.try_start(APP, token, command("true")).unwrap_err();
        assert_eq!(refusal.kind, kind, "{refusal}");
        assert_mentions!(refusal, cause);
    }
    let only = node.end_of(node.launch(command("true")));
    assert_eq!(node.manager.state().heartbeat.clone().unwrap().containers, [only]);
}

#[test]
fn only_its_own_app_may_stop_or_see_a_container() {
    let mut node = Node::start();
    let id = node.launch(command("sleep 600"));
    let stop = node.call::<StopContainers>(OTHER_APP, vec![id]).unwrap();
    let look = node.call::<GetContainerStatuses>(OTHER_APP, vec![id]).unwrap();
    assert_eq!([stop.failed[0].1.kind, look.failed[0].1.kind], [AccessDenied; 2]);
    let denial = format!(
        r#"outcome=denied by="master:{}" from=127.0.0.1 action="stopContainers""#,
        OTHER_APP.attempt(1)
    );
    wait_until("the audit line", || node.daemon.output().stderr.contains(&denial));
    let signal = node.call::<SignalOnNode>(OTHER_APP, (id, SignalCommand::Forceful));
    assert_eq!(signal.unwrap_err().kind, AccessDenied);
    let tokenless = node.call_as::<StopContainers>(Identity::User("ada".into()), vec![id]);
    assert_eq!(tokenless.unwrap_err().kind, AccessDenied);

    let unknown = node.grant(APP).container;
    let own = node.call::<GetContainerStatuses>(APP, vec![id, unknown]).unwrap();
    assert_eq!((own.found[0].0.id, own.found[0].0.state), (id, ContainerState::Running));
    assert_eq!((own.failed[0].0, own.failed[0].1.kind), (unknown, ContainerNotFound));
}

#[test]
fn a_repeated_start_succeeds_and_never_runs_the_command_again() {
    let mut node = Node::start();
    let (grant, runs) = (node.grant(APP), node.sandbox.path("runs"));
    let token = node.sign(&grant);
    let launch = command(&format!("echo ran >> {}", runs.display()));
    let start = |node: &Node| node.try_start(APP, token.clone(), launch.clone()).unwrap();
    start(&node);
    start(&node);
    node.end_of(grant.container);
    start(&node);
    node.forget(grant.container);
    start(&node);
    node.restart_daemon();
    start(&node);

    node.end_of(node.launch(command("true")));
    assert_eq!(node.manager.status(grant.container), None);
    assert_eq!(std::fs::read_to_string(runs).unwrap(), "ran\n");
}
