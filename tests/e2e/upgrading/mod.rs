//! Daemons of different releases. The test plays whichever is not of this one.

mod rolling;

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::routing::get;
use creel_api::federation::{Lease, RenewLease, Renewal};
use creel_api::member::{GetStatus, Status};
use creel_api::views::{Node, Subcluster, SubclusterState};
use creel_config::Config;
use creel_model::{ErrorKind, NodeRegistration, Resource, Time, VERSION};
use creel_protocol::calls::RegisterNodeManager;
use creel_protocol::{Client, Dispatcher, Identity, Secret, native_method, serve};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

pub use self::rolling::restart_every_role;
use crate::harness::{Federation, Run, Sandbox, assert_mentions, block_on, wait_until};

pub const FAR_OFF: &str = "99.5.0";
pub const TOO_NEW: &str = "runs Creel 99.5.0, which is too new for this Creel";

/// The calls of a later release.
mod later {
    use super::*;

    native_method!(pub Teleport: () => ());
    native_method!(pub Announce: Value => Value);
    native_method!(pub GetStatus: () => Value);
}

fn secret(sandbox: &Sandbox, file: &str) -> Secret {
    Secret::new(creel_daemon::read_or_create_secret(&sandbox.path(file)).unwrap())
}

fn listen(runtime: &Runtime) -> (String, TcpListener) {
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    (listener.local_addr().unwrap().to_string(), listener)
}

/// Gives its address.
fn play(runtime: &Runtime, secret: Secret, calls: Dispatcher<()>) -> String {
    let (address, listener) = listen(runtime);
    runtime.spawn(serve(listener, calls, Arc::new(secret), CancellationToken::new()));
    address
}

#[test]
fn versions_are_shown_and_a_peer_that_is_no_neighbour_is_refused() {
    let federation = Federation::with_config("subclusters.east.nodes = 2");
    each_daemon_states_its_version(&federation);
    the_router_refuses_a_lease_and_what_it_cannot_read(&federation);
    the_manager_refuses_a_node(&federation);
    the_router_keeps_a_subcluster_out(&federation);
}

fn each_daemon_states_its_version(federation: &Federation) {
    let east = federation.json::<Vec<Subcluster>>(&["subclusters"]).remove(0);
    assert_eq!(east.version.unwrap(), VERSION);
    wait_until("each daemon to be listed", || {
        let groups = federation.json::<Vec<Value>>(&["versions"]).into_iter().map(|group| {
            json!([group["role"], group["version"], group["addresses"].as_array().unwrap().len()])
        });
        let expected =
            json!([["router", VERSION, 1], ["manager", VERSION, 1], ["node", VERSION, 2]]);
        groups.collect::<Value>() == expected
    });
}

fn the_router_refuses_a_lease_and_what_it_cannot_read(federation: &Federation) {
    let daemon =
        || Identity::Token(secret(&federation.sandbox, "federation/secret").daemon_token());
    let renewal = Renewal {
        subcluster: "east".into(),
        leader_since: Time(0),
        remaining: Duration::ZERO,
        stock_nodes: false,
        version: FAR_OFF.into(),
    };
    let refusal = federation.call_as::<RenewLease>(daemon(), renewal).unwrap_err();
    assert_mentions!(refusal, "the manager of east", TOO_NEW);

    let unknown = federation.call_as::<later::Teleport>(daemon(), ()).unwrap_err();
    let unread = federation.call_as::<later::Announce>(daemon(), json!("new")).unwrap_err();
    for refusal in [unknown, unread] {
        assert_eq!(refusal.kind, ErrorKind::Unsupported);
        assert_mentions!(refusal, format!("Creel {VERSION}"));
    }
}

fn the_manager_refuses_a_node(federation: &Federation) {
    let manager = &federation.roles.subclusters["east"].managers[0];
    let tracker = Config::load(&manager.config).unwrap().manager.tracker;
    let node = NodeRegistration {
        node: "127.0.0.1:1".parse().unwrap(),
        http_port: 1,
        capacity: Resource::new(1024, 1),
        version: FAR_OFF.into(),
        stock: false,
        label: None,
        rack: None,
        containers: Vec::new(),
        apps: Vec::new(),
    };
    let tracker = Client::new(&*tracker, federation.node_identity());
    let refusal = block_on(tracker.call::<RegisterNodeManager>(node)).unwrap_err();
    assert_mentions!(refusal, "the node 127.0.0.1:1", TOO_NEW);
    assert_eq!(federation.json::<Vec<Node>>(&["nodes"]).len(), 2);
}

fn the_router_keeps_a_subcluster_out(federation: &Federation) {
    let runtime = Runtime::new().unwrap();
    let join = |name: &str, status: Value| {
        let calls = Dispatcher::new(Arc::new(()))
            .on::<later::GetStatus, _>(move |_, _, ()| std::future::ready(Ok(status.clone())));
        let manager = play(&runtime, secret(&federation.sandbox, "federation/secret"), calls);
        federation.creel(&["subcluster", "join", name, "--manager", &manager]).run().success();
        manager
    };
    join(
        "north",
        json!(Status {
            subcluster: Some("north".into()),
            version: FAR_OFF.into(),
            ..Status::default()
        }),
    );
    let unreadable = join("south", json!({"subcluster": "south", "nodes": "many"}));
    for (name, problem) in [("north", TOO_NEW), ("south", "whether another release sent it")] {
        wait_until(problem, || {
            federation.json::<Vec<Subcluster>>(&["subclusters"]).iter().any(|it| {
                let is_away =
                    matches!(it.state, SubclusterState::Unreachable | SubclusterState::Lost);
                it.name == name && is_away && it.problem.iter().any(|it| it.contains(problem))
            })
        });
    }
    // Neither is in the router's settings, and plugins are offered to both.
    assert_mentions!(federation.creel(&["plugin", "list"]).run().success(), "east");
    // Taken for a refusal, such a reply to a delivery would send the app to a second home.
    let daemon = Identity::Token(secret(&federation.sandbox, "federation/secret").daemon_token());
    let unread = block_on(Client::new(unreadable, daemon).call::<GetStatus>(())).unwrap_err();
    assert_eq!(unread.kind, ErrorKind::Unavailable);
}

#[test]
fn a_manager_takes_no_lease_from_a_router_that_is_no_neighbour() {
    let (runtime, sandbox) = (Runtime::new().unwrap(), Sandbox::new());
    let calls = Dispatcher::new(Arc::new(())).on::<RenewLease, _>(async |_, _, renewal| {
        assert_eq!(renewal.version, VERSION);
        Ok(Lease { epoch: 0, duration: Duration::MAX, active_apps: None, version: FAR_OFF.into() })
    });
    let router = play(&runtime, secret(&sandbox, "data/secret"), calls);
    let ports = "rpc = '127.0.0.1:0'\ntracker = '127.0.0.1:0'\nhttp = '127.0.0.1:0'";
    sandbox.write(
        "creel.toml",
        format!("[manager]\nsubcluster = 'east'\nrouters = ['{router}']\n{ports}"),
    );
    let mut manager = sandbox.creel(&["manager", "--config", "creel.toml"]).start();
    wait_until("the refusal", || {
        manager.output().stderr.contains(&format!("the router {TOO_NEW}"))
    });
    assert!(!manager.output().stderr.contains("holding the lease"));
}

#[test]
fn a_command_that_a_router_of_another_release_confuses_names_both_releases() {
    let (runtime, sandbox) = (Runtime::new().unwrap(), Sandbox::new());
    let no_route = async || (axum::http::StatusCode::NOT_FOUND, Json(json!({"error": "no route"})));
    let routes = axum::Router::new()
        .route("/api/v1/info", get(async || Json(json!({"version": FAR_OFF, "rpc_port": 1}))))
        .route("/api/v1/subclusters", get(async || Json(json!([{"state": "ASLEEP"}]))))
        .fallback(no_route);
    let (address, listener) = listen(&runtime);
    runtime.spawn(axum::serve(listener, routes).into_future());
    for (command, fault) in [("nodes", "unknown variant `ASLEEP`"), ("subclusters", "no route")] {
        let printed =
            sandbox.creel(&[command, "--url", &format!("http://{address}")]).run().failure();
        assert_mentions!(
            printed,
            fault,
            "the router runs Creel 99.5.0",
            format!("is of {VERSION}")
        );
    }
}
