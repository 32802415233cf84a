//! An app's attempts, and their live containers.

use axum::Json;
use creel_model::{
    AppId, AttemptId, AttemptReport, ContainerId, ContainerReport, ErrorKind, YarnError,
};
use serde_json::{Value, json};

use crate::request::Named;
use crate::shapes::{elapsed, entries, joined, logs_link, millis, wrapped};
use crate::{Cluster, RemoteException, Reply, Rest, State};

pub(crate) async fn list<C: Cluster>(rest: State<C>, Named(id): Named<AppId>) -> Reply {
    let (user, attempts) = (rest.cluster.app(id).await?.user, rest.cluster.attempts(id).await?);
    let attempts = attempts.iter().map(|attempt| listed(attempt, &user));
    Ok(Json(json!({"appAttempts": wrapped("appAttempt", attempts)})))
}

/// An attempt without a container has empty texts, and `yarn logs` relies on them.
fn listed(attempt: &AttemptReport, user: &str) -> Value {
    let place = attempt.master_place.as_ref();
    json!({
        "id": attempt.id.number,
        "appAttemptId": attempt.id,
        "appAttemptState": attempt.state,
        "startTime": attempt.started,
        "finishedTime": millis(attempt.finished),
        "containerId": place.map(|it| it.container.to_string()).unwrap_or_default(),
        "nodeId": place.map(|it| it.node.to_string()).unwrap_or_default(),
        "nodeHttpAddress": place.map_or("", |it| &it.node_http),
        "logsLink": place.map(|it| logs_link(&it.node_http, it.container, user)).unwrap_or_default(),
        "blacklistedNodes": "",
        "nodesBlacklistedBySystem": "",
        "exportPorts": "null",
    })
}

pub(crate) async fn one<C: Cluster>(
    rest: State<C>,
    Named((app, id)): Named<(AppId, AttemptId)>,
) -> Reply {
    let attempt = rest.attempt(app, id).await?;
    let own_url = attempt.tracking_url.as_deref();
    let addresses = json!({
        "host": attempt.master_host.as_deref().unwrap_or("N/A"),
        "rpcPort": attempt.master_port.map_or(-1, i32::from),
        "trackingUrl": rest.cluster.tracking_url(app, own_url),
        "originalTrackingUrl": own_url.unwrap_or("N/A"),
    });
    let progress = json!({
        "appAttemptId": id,
        "appAttemptState": attempt.state,
        "amContainerId": attempt.master_container,
        "diagnosticsInfo": attempt.diagnostics,
        "startedTime": attempt.started,
        "finishedTime": millis(attempt.finished),
    });
    Ok(Json(json!({"appAttempt": joined(addresses, progress)})))
}

pub(crate) async fn containers<C: Cluster>(
    rest: State<C>,
    Named((app, id)): Named<(AppId, AttemptId)>,
) -> Reply {
    rest.attempt(app, id).await?;
    let containers = match rest.cluster.containers(id).await {
        // It ran in an earlier subcluster.
        Err(error) if error.kind == ErrorKind::AttemptNotFound => Vec::new(),
        answer => answer?,
    };
    let user = rest.cluster.app(app).await?.user;
    Ok(Json(wrapped("container", containers.iter().map(|it| container_info(it, &user)))))
}

pub(crate) async fn container<C: Cluster>(
    rest: State<C>,
    Named((app, attempt, id)): Named<(AppId, AttemptId, ContainerId)>,
) -> Reply {
    if (id.app(), id.attempt) != (app, attempt) {
        return Err(RemoteException::not_found(format!("{id} is not of {attempt} of {app}")));
    }
    let (user, container) = (rest.cluster.app(app).await?.user, rest.cluster.container(id).await?);
    Ok(Json(json!({"container": container_info(&container, &user)})))
}

fn container_info(container: &ContainerReport, user: &str) -> Value {
    json!({
        "containerId": container.id,
        "containerState": container.state,
        "allocatedMB": container.size.memory_mb,
        "allocatedVCores": container.size.vcores,
        "allocatedResources": entries(&container.size),
        "assignedNodeId": container.node,
        "nodeId": container.node,
        "nodeHttpAddress": creel_model::web_url(&container.node_http),
        "priority": container.priority,
        "startedTime": container.created,
        "finishedTime": millis(container.finished),
        "elapsedTime": elapsed(container.created, container.finished),
        "containerExitStatus": container.finished.map_or(0, |_| container.exit.0),
        "logUrl": logs_link(&container.node_http, container.id, user),
        "exposedPorts": "",
    })
}

impl<C: Cluster> Rest<C> {
    async fn attempt(&self, app: AppId, id: AttemptId) -> Result<AttemptReport, YarnError> {
        let found = self.cluster.attempts(app).await?.into_iter().find(|attempt| attempt.id == id);
        found
            .ok_or_else(|| ErrorKind::AttemptNotFound.because(format!("{app} has no attempt {id}")))
    }
}
