//! Nodes leave, return and change, by Hadoop's own `yarn rmadmin` through the router.

use std::collections::{BTreeMap, BTreeSet};

use creel_api::up_file::Role;
use creel_model::{AppState, Decommission, NewSize, NodeId, NodeReport, NodeState, Resource};
use creel_protocol::calls::*;

use crate::harness::{Federation, Run, assert_mentions, eventually, is_alive, wait_until};

fn start() -> Federation {
    let sandbox = crate::harness::Sandbox::new();
    sandbox.write("excluded", "");
    sandbox.write("creel.toml", "membership.exclude-file = 'excluded'");
    Federation::start_in(sandbox, &["--config=creel.toml"])
}

fn id(node: &Role) -> NodeId {
    node.rpc.parse().unwrap()
}

#[track_caller]
fn node_when(federation: &Federation, node: &Role, state: NodeState) -> NodeReport {
    eventually(&format!("{} to be {state}", node.rpc), || {
        let nodes = federation.call::<GetClusterNodes>([state].into()).ok()?;
        nodes.into_iter().find(|report| report.id == id(node))
    })
}

fn crash_manager(federation: &Federation, subcluster: &str) {
    let manager = &federation.roles.subclusters[subcluster].managers[0];
    federation.kill(manager);
    federation.restart("manager", manager);
}

#[test]
fn a_graceful_decommission_keeps_a_node_until_the_app_that_ran_there_has_ended() {
    let federation = start();
    let (clients, sandbox) = (federation.clients(), &federation.sandbox);
    // No node holds both tasks. The one away from the master ends at once, leaving only its files.
    let script = r#"echo $NM_PORT > "$0/port$CREEL_TASK"; until [ -e "$0/end$NM_PORT" ]; do sleep 0.1; done"#;
    let folder = sandbox.path("").display().to_string();
    let options =
        ["--subcluster=east", "-n2", "--memory=5GiB", "--", "bash", "-c", script, &folder];
    let app = federation.detach(&options);
    wait_until("both tasks", || ["port0", "port1"].iter().all(|name| sandbox.path(name).exists()));
    let mut east: Vec<_> = federation.roles.subclusters["east"].nodes.iter().collect();
    east.sort_by_key(|node| node_when(&federation, node, NodeState::Running).containers);
    let (used, idle) = (east[0], &federation.roles.subclusters["west"].nodes[0]);
    sandbox.write(&format!("end{}", id(used).port), "");
    wait_until("a task to end", || {
        node_when(&federation, used, NodeState::Running).containers == 0
    });

    sandbox.write("excluded", format!("{}\n{}\n", used.rpc, idle.rpc));
    let mut refresh = clients.yarn(&["rmadmin", "-refreshNodes", "-g", "600", "-client"]).start();
    let waiting = format!("Nodes '{}' are still decommissioning", used.rpc);
    wait_until("the client to wait for one node", || refresh.output().stdout.contains(&waiting));
    node_when(&federation, idle, NodeState::Decommissioned);
    wait_until("the idle node to stop", || !is_alive(idle.pid));

    crash_manager(&federation, "east");
    let kept = node_when(&federation, used, NodeState::Decommissioning);
    assert_mentions!(kept.health_report, "600s", app);
    assert!(is_alive(used.pid) && !refresh.has_ended());

    sandbox.write(&format!("end{}", id(east[1]).port), "");
    assert_eq!(federation.app_when(app, AppState::Finished).attempt, Some(1));
    assert_mentions!(refresh.wait().success(), "Graceful decommissioning completed");
    wait_until("the used node to stop", || !is_alive(used.pid));
    let rejoin = sandbox.creel(&["node", "--config"]).arg(&used.config).run();
    assert_mentions!(rejoin.failure(), "is decommissioned", "-refreshNodes");

    sandbox.write("excluded", "node*");
    let refusal = federation.administer::<RefreshNodes>((Decommission::AtOnce, None)).unwrap_err();
    assert_mentions!(refusal, "No node was changed", "excluded:1");
    sandbox.write("excluded", "");
    clients.yarn(&["rmadmin", "-refreshNodes"]).run().success();
    federation.restart("node", used);
    node_when(&federation, used, NodeState::Running);
}

#[test]
fn sizes_and_labels_change_while_nodes_run_and_outlast_their_manager() {
    let federation = start();
    let clients = federation.clients();
    let yarn = |args: &[&str]| clients.yarn(args).run().success();
    let [east, west] = ["east", "west"].map(|name| &federation.roles.subclusters[name].nodes[0]);

    yarn(&["rmadmin", "-updateNodeResource", &west.rpc, "3072", "3"]);
    yarn(&["rmadmin", "-addToClusterNodeLabels", "gpu,spare(exclusive=false)"]);
    let labels = format!("{}=gpu {}=spare", west.rpc, east.rpc);
    yarn(&["rmadmin", "-replaceLabelsOnNode", &labels, "-failOnUnknownNodes"]);
    crash_manager(&federation, "west");
    let report = node_when(&federation, west, NodeState::Running);
    assert_eq!((report.capacity, report.label), (Resource::new(3072, 3), Some("gpu".into())));
    let listed = yarn(&["cluster", "--list-node-labels"]);
    assert_mentions!(listed, "<gpu:exclusivity=true>", "<spare:exclusivity=false>");
    let carriers = federation.call::<GetLabelsToNodes>(["spare".into()].into());
    assert_eq!(carriers, Ok([("spare".into(), BTreeSet::from([id(east)]))].into()));

    yarn(&["rmadmin", "-removeFromClusterNodeLabels", "spare"]);
    assert_eq!(federation.call::<GetNodeToLabels>(()), Ok([(id(west), Some("gpu".into()))].into()));
    assert_eq!(federation.call::<GetClusterNodeLabels>(()), Ok([("gpu".into(), true)].into()));

    let size = NewSize { capacity: Resource::new(1024, 1), fit_within: None };
    let stranger = NodeId { port: 1, ..id(east) };
    let sizes = BTreeMap::from([id(east), stranger.clone()].map(|node| (node, size.clone())));
    let refusal = federation.administer::<UpdateNodeResource>((sizes, None)).unwrap_err();
    assert_mentions!(refusal, "No node was changed", stranger);
    assert_eq!(node_when(&federation, east, NodeState::Running).capacity, Resource::new(8192, 8));
}
