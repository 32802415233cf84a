//! Hadoop's own `yarn` command, through the router.

use creel_model::AppState;
use creel_protocol::calls::GetContainers;

use crate::harness::{Federation, Run, assert_mentions, eventually};

#[test]
fn apps_attempts_and_containers_are_listed_shown_and_killed() {
    let federation = Federation::start();
    let clients = federation.clients();
    let yarn = |args: &[&str]| clients.yarn(args).run().success();
    let [east, west] = ["east", "west"].map(|home| {
        let app = federation.detach(&["--subcluster", home, "-n", "2", "--", "sleep", "600"]);
        federation.app_when(app, AppState::Running).id
    });
    let (app, attempt) = (west.to_string(), west.attempt(1));

    assert_mentions!(yarn(&["application", "-list"]), east, west, "RUNNING", "root.default");
    assert_mentions!(yarn(&["application", "-status", &app]), app, "State : RUNNING");
    assert_mentions!(yarn(&["applicationattempt", "-list", &app]), "attempts :1", attempt);

    let containers = eventually("a master and two tasks", || {
        federation.call::<GetContainers>(attempt).ok().filter(|all| all.len() == 3)
    });
    let listed = yarn(&["container", "-list", &attempt.to_string()]);
    for container in containers {
        assert_mentions!(listed, container.id, container.node, container.log_url);
    }

    yarn(&["application", "-kill", &app]);
    let killed = yarn(&["application", "-list", "-appStates", "KILLED"]);
    assert!(killed.contains(&app) && !killed.contains(&east.to_string()), "{killed}");

    let unknown = clients.yarn(&["application", "-status", "application_1_0001"]).run();
    assert_ne!(unknown.code, Some(0));
    assert_mentions!(unknown.stdout, "doesn't exist");
}

#[test]
fn the_nodes_of_both_subclusters_are_listed_and_shown() {
    let federation = Federation::start();
    let clients = federation.clients();
    let listed = clients.yarn(&["node", "-list"]).run().success();
    assert_mentions!(listed, "Total Nodes:4");
    federation.nodes().for_each(|node| assert_mentions!(listed, node.rpc));

    let node = &federation.roles.subclusters["west"].nodes[1].rpc;
    let shown = clients.yarn(&["node", "-status", node]).run().success();
    assert_mentions!(shown, node, "Node-State : RUNNING", "8192MB", "8 vcores");
}
