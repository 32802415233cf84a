//! `/nodes` and `/nodes/ID`.

use axum::Json;
use axum::response::Response;
use creel_api::search::{NodeSearch, one_of};
use creel_model::{NodeId, NodeReport, NodeState};
use serde_json::{Value, json};

use crate::request::{Named, Query};
use crate::shapes::{joined, less, percent, resource, streamed};
use crate::{Cluster, RemoteException, Reply, State};

pub(crate) async fn list<C: Cluster>(
    rest: State<C>,
    query: Query,
) -> Result<Response, RemoteException> {
    let states = query.list("states").map(|name| one_of(NodeState::ALL, name));
    let nodes =
        rest.cluster.nodes(NodeSearch::in_states(states.collect::<Result<_, _>>()?)).await?;
    Ok(streamed(["nodes", "node"], nodes, |node| node_info(&node)))
}

pub(crate) async fn one<C: Cluster>(rest: State<C>, Named(id): Named<NodeId>) -> Reply {
    let search = NodeSearch { text: id.to_string(), ..NodeSearch::in_states([].into()) };
    let alike = rest.cluster.nodes(search).await?;
    // A node that has changed subclusters is still listed in the old one, in a later state.
    let node = alike.iter().filter(|node| node.id == id).min_by_key(|node| node.state);
    let node = node.ok_or_else(|| RemoteException::not_found(format!("there is no node {id}")))?;
    Ok(Json(json!({"node": node_info(node)})))
}

/// Creel has no opportunistic containers, tags or attributes, and does not watch virtual memory.
fn node_info(node: &NodeReport) -> Value {
    use NodeState::*;
    let has_left = matches!(node.state, Decommissioned | Lost | Rebooted | Shutdown);
    let takes_work = matches!(node.state, Running | Decommissioning);
    let available = if takes_work { less(&node.capacity, &node.used) } else { Default::default() };
    let (containers, machine) = (&node.utilisation, &node.machine_utilisation);
    let info = json!({
        "id": node.id,
        "state": node.state,
        "rack": node.rack,
        "nodeHostName": node.id.host,
        "nodeHTTPAddress": if has_left { "" } else { &node.http },
        "version": node.version,
        "lastHealthUpdate": node.health_checked,
        "healthReport": node.health_report,
        "numContainers": node.containers,
        "usedMemoryMB": node.used.memory_mb,
        "availMemoryMB": available.memory_mb,
        "usedVirtualCores": node.used.vcores,
        "availableVirtualCores": available.vcores,
        "usedResource": resource(&node.used),
        "availableResource": resource(&available),
        "totalResource": resource(&node.capacity),
        "memUtilization": percent(machine.memory_mb, node.capacity.memory_mb),
        "cpuUtilization": percent(machine.millicores, node.capacity.vcores.saturating_mul(1000)),
        "resourceUtilization": {
            "nodePhysicalMemoryMB": machine.memory_mb,
            "nodeVirtualMemoryMB": 0,
            "nodeCPUUsage": machine.millicores as f64 / 1000.0,
            "aggregatedContainersPhysicalMemoryMB": containers.memory_mb,
            "aggregatedContainersVirtualMemoryMB": 0,
            "containersCPUUsage": containers.millicores as f64 / 1000.0,
        },
        "numRunningOpportContainers": 0,
        "usedMemoryOpportGB": 0,
        "usedVirtualCoresOpport": 0,
        "numQueuedContainers": 0,
        "allocationTags": {},
        "nodeAttributesInfo": {},
    });
    joined(info, json!({"nodeLabels": node.label.as_ref().map(|label| [label])}))
}
