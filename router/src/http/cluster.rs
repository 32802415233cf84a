//! Subclusters, nodes and queues.

use std::collections::BTreeSet;

use axum::Json;
use creel_api::views::{Info, Node, Queue, Subcluster};

use super::State;
use crate::Router;
use crate::member::Member;

pub(super) async fn info(web: State) -> Json<Info> {
    Json(Info { version: env!("CARGO_PKG_VERSION").into(), rpc_port: web.rpc_port })
}

pub(super) async fn subclusters(web: State) -> Json<Vec<Subcluster>> {
    web.router.poll_present_members().await;
    Json(web.router.members.values().map(|member| subcluster(&web.router, member)).collect())
}

fn subcluster(router: &Router, member: &Member) -> Subcluster {
    let (state, problem) = router.state_of(member);
    let contact = member.contact();
    let status = &contact.status;
    Subcluster {
        name: member.name.clone(),
        kind: member.kind(),
        state,
        problem,
        service: router.controls().of(&member.name).service,
        labels: member.labels.clone(),
        nodes: status.nodes,
        used: status.used.clone(),
        capacity: status.capacity.clone(),
        running_apps: status.running_apps,
        pending_apps: status.pending_apps,
        version: Some(status.version.clone()).filter(|version| !version.is_empty()),
    }
}

pub(super) async fn nodes(web: State) -> Json<Vec<Node>> {
    let nodes = web.router.nodes(BTreeSet::new()).await;
    Json(nodes.into_iter().map(|(subcluster, node)| Node::new(subcluster, node)).collect())
}

pub(super) async fn queues(web: State) -> Json<Vec<Queue>> {
    web.router.poll_present_members().await;
    let mut queues = Vec::new();
    for member in web.router.members.values().filter(|member| member.is_present()) {
        let status = member.contact().status.clone();
        queues.extend(status.queues.iter().map(|report| Queue {
            subcluster: member.name.clone(),
            global: status.parts.get(&report.path).map(|part| part.global.clone()),
            report: report.clone(),
        }));
    }
    Json(queues)
}
