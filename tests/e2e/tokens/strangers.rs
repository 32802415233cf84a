use creel_api::federation::{ConfirmApps, Holdings};
use creel_api::member::Evict;
use creel_config::Config;
use creel_model::ErrorKind::{AccessDenied, InvalidToken};
use creel_model::{NodeId, NodeRegistration, Resource};
use creel_protocol::calls::{RegisterNodeManager, SubmitApplication, UnRegisterNodeManager};
use creel_protocol::{Caller, Client, Identity, Secret};

use crate::harness::{Federation, Run, assert_mentions, block_on, wait_until};

#[test]
fn a_stranger_is_no_node_a_node_is_no_router_and_a_user_gets_nothing_past_the_gate() {
    let federation = Federation::with_config("subclusters.east.nodes = 1");
    let (router, east) = (&federation.roles.routers[0], &federation.roles.subclusters["east"]);
    let tracker = Config::load(&east.managers[0].config).unwrap().manager.tracker.to_string();
    let node: NodeId = east.nodes[0].rpc.parse().unwrap();
    let (user, guess) =
        (Identity::User("yarn".into()), Identity::Token(Secret::new("guess").daemon_token()));
    let app = federation.new_submission();

    for (identity, refusal) in [(user.clone(), AccessDenied), (guess.clone(), InvalidToken)] {
        let registration = NodeRegistration {
            node: NodeId { port: 1, ..node.clone() },
            http_port: 2,
            capacity: Resource::new(1024, 1),
            version: String::new(),
            stock: false,
            label: None,
            rack: None,
            containers: Vec::new(),
            apps: Vec::new(),
        };
        let client = || Client::new(&tracker, identity.clone());
        assert_eq!(
            block_on(client().call::<RegisterNodeManager>(registration)).unwrap_err().kind,
            refusal
        );
        assert_eq!(
            block_on(client().call::<UnRegisterNodeManager>(node.clone())).unwrap_err().kind,
            refusal
        );
    }

    let as_node = federation.node_identity();
    for (identity, refusal) in
        [(user.clone(), AccessDenied), (guess, InvalidToken), (as_node, InvalidToken)]
    {
        let manager = || Client::new(&east.managers[0].rpc, identity.clone());
        let holdings = Holdings { subcluster: "east".into(), apps: [].into(), finished: [].into() };
        let refusals = [
            block_on(Client::new(&router.rpc, identity.clone()).call::<ConfirmApps>(holdings))
                .err(),
            block_on(manager().call::<Evict>((app.id, 0))).err(),
            block_on(
                manager().relay::<SubmitApplication>(&Caller::User("ada".into()), app.clone()),
            )
            .err(),
        ];
        assert_eq!(refusals.map(|error| error.map(|error| error.kind)), [Some(refusal); 3]);
    }
    let direct = block_on(Client::new(&east.managers[0].rpc, user).call::<SubmitApplication>(app));
    assert_mentions!(direct.unwrap_err(), "router");

    let settings =
        format!("[node]\nrpc = '127.0.0.1:0'\nhttp = '127.0.0.1:0'\nmanagers = ['{tracker}']");
    federation.sandbox.write("stranger/creel.toml", settings);
    let mut stranger =
        federation.sandbox.creel(&["node", "--config", "stranger/creel.toml"]).start();
    wait_until("it to be told why", || {
        stranger.output().stderr.contains("the same `node-secret-file`")
    });
}
