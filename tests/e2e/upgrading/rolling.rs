//! The procedure of `docs/upgrading.md`.

use creel_api::up_file::{Role, UpFile};
use creel_api::views::{Node, Subcluster, SubclusterState};
use creel_model::NodeState;
use nix::sys::signal::Signal;

use crate::harness::{Federation, Run, is_alive, metric, signal, wait_until};
use crate::high_availability::leads;

/// Routers, then managers, then nodes, each once the last is back. Gives their new processes.
pub fn restart_every_role(federation: &Federation) -> UpFile {
    let mut roles = federation.roles.clone();
    for router in &mut roles.routers {
        restart(federation, "router", router);
        wait_until_settled(federation, router);
    }
    let router = &roles.routers[0];
    for (name, subcluster) in &mut roles.subclusters {
        subcluster.managers.sort_by_cached_key(leads);
        let [standby, leader] = &mut subcluster.managers[..] else { panic!("two managers") };
        restart(federation, "manager", standby);
        // It is refused until the standby stands by.
        wait_until("a handover", || {
            leads(standby)
                || federation.creel(&["subcluster", "handover", name]).run().code == Some(0)
        });
        restart(federation, "manager", leader);
        wait_until_settled(federation, router);
    }
    for node in roles.subclusters.values_mut().flat_map(|subcluster| &mut subcluster.nodes) {
        restart(federation, "node", node);
        wait_until("the node to register", || {
            metric(&node.http, "creel_node_manager_contact") == 1.0
        });
        wait_until_settled(federation, router);
    }
    roles
}

fn restart(federation: &Federation, kind: &str, role: &mut Role) {
    signal(role.pid, Signal::SIGTERM);
    wait_until("a role to stop", || !is_alive(role.pid));
    *role = federation.restart(kind, role);
}

fn wait_until_settled(federation: &Federation, router: &Role) {
    wait_until("every subcluster and node to be running", || {
        let subclusters: Vec<Subcluster> = federation.json(&["subclusters", "--url", &router.http]);
        let nodes: Vec<Node> = federation.json(&["nodes", "--url", &router.http]);
        subclusters.iter().all(|subcluster| subcluster.state == SubclusterState::Running)
            && nodes.iter().filter(|it| it.state == NodeState::Running).count()
                == federation.nodes().count()
    });
}
