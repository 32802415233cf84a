//! `/apps`, `/apps/ID` and `/appstatistics`.

use std::collections::BTreeSet;

use axum::Json;
use axum::response::Response;
use creel_access::Visitor;
use creel_api::overview::{Overview, QueuesWanted};
use creel_api::search::{Grouping, Survey};
use creel_model::{AppId, AppReport, AppState, QueueReport, Resource};
use creel_queues::{Lane, LiveQueues, SchedulerKind};
use serde_json::{Value, json};

use crate::changes::lifetime;
use crate::request::{Base, Named, Query};
use crate::shapes::{elapsed, entries, joined, logs_link, millis, percent, resource, streamed};
use crate::{Cluster, RemoteException, Reply, Rest, State};

pub(crate) async fn list<C: Cluster>(
    rest: State<C>,
    visitor: Visitor,
    base: Base,
    query: Query,
) -> Result<Response, RemoteException> {
    let (survey, deselected) = (query.survey()?, query.deselected()?);
    let mut apps: Vec<_> = rest.cluster.survey(survey).await?.page.into_values().collect();
    visitor.screen(apps.iter_mut().collect()).await;
    let queues = rest.queues_of(&apps).await;
    // Only the capacity scheduler refuses to look in a queue that it does not have.
    if let Some(name) = query.text("queue")
        && apps.is_empty()
        && queues.scheduler == SchedulerKind::Capacity
        && lacks(&Overview::sum(&rest.cluster.overviews().await?).status.queues, name)
    {
        return Err(RemoteException::bad_request(format!("there is no queue {name:?}")));
    }
    Ok(streamed(["apps", "app"], apps, move |app| rest.app_info(&app, &queues, &base, &deselected)))
}

fn lacks(queues: &[QueueReport], name: &str) -> bool {
    let is_named =
        |queue: &QueueReport| queue.path == name || queue.path.rsplit('.').next() == Some(name);
    !queues.is_empty() && !queues.iter().any(is_named)
}

pub(crate) async fn one<C: Cluster>(
    rest: State<C>,
    visitor: Visitor,
    Named(id): Named<AppId>,
    base: Base,
    query: Query,
) -> Reply {
    let mut app = rest.cluster.app(id).await?;
    visitor.screen(vec![&mut app]).await;
    let queues = rest.queues_of(std::slice::from_ref(&app)).await;
    Ok(Json(json!({"app": rest.app_info(&app, &queues, &base, &query.deselected()?)})))
}

pub(crate) async fn statistics<C: Cluster>(rest: State<C>, query: Query) -> Reply {
    const ANY: &str = "*";
    let mut states = query.states()?;
    if states.is_empty() {
        states.extend(AppState::ALL);
    }
    let mut types: BTreeSet<_> = query.list("applicationTypes").map(str::to_lowercase).collect();
    let grouping = Some(Grouping { app_type: !types.is_empty(), ..Grouping::default() });
    if types.is_empty() {
        types.insert(ANY.into());
    }
    let found = rest
        .cluster
        .survey(Survey { grouping, now: creel_daemon::now(), ..Survey::default() })
        .await?;
    let sums = found.sums_by(|group| {
        Some((group.state, group.app_type.as_deref().unwrap_or(ANY).trim().to_lowercase()))
    });
    let pairs = states.iter().flat_map(|state| types.iter().map(|kind| (*state, kind.clone())));
    let items = pairs.map(|pair| {
        json!({"state": pair.0, "type": pair.1, "count": sums.get(&pair).map_or(0, |sum| sum.apps)})
    });
    Ok(Json(json!({"appStatInfo": {"statItem": items.collect::<Value>()}})))
}

impl<C: Cluster> Rest<C> {
    /// Uploads start when an app ends, and only its nodes know how they went.
    fn log_aggregation_status(&self, app: &AppReport) -> Option<&'static str> {
        match self.settings.aggregates_logs {
            true => (!app.state.is_final()).then_some("NOT_START"),
            false => Some("DISABLED"),
        }
    }

    /// Apps are listed even while no subcluster answers.
    async fn queues_of(&self, apps: &[AppReport]) -> LiveQueues {
        let live = apps.iter().filter(|app| !app.state.is_final());
        let wanted = QueuesWanted::Only(live.map(|app| app.queue.clone()).collect());
        LiveQueues::sum(self.cluster.live_queues(wanted).await.unwrap_or_default())
    }

    fn app_info(
        &self,
        app: &AppReport,
        queues: &LiveQueues,
        base: &Base,
        deselected: &[&str],
    ) -> Value {
        let tracking_url = (app.state >= AppState::Running).then(|| {
            let own = self.cluster.tracking_url(app.id, app.tracking_url.as_deref());
            own.unwrap_or_else(|| format!("{}/apps/{}", base.0, app.id))
        });
        let place = app.master_place.as_ref();
        let description = json!({
            "id": app.id,
            "user": app.user,
            "name": app.name,
            "queue": app.queue,
            "state": app.state,
            "finalStatus": app.final_status,
            "progress": app.progress * 100.0,
            "trackingUI": match app.state {
                AppState::Running => "ApplicationMaster",
                state if state.is_final() => "History",
                _ => "UNASSIGNED",
            },
            "trackingUrl": tracking_url,
            "diagnostics": app.diagnostics,
            "clusterId": self.started,
            "applicationType": app.app_type,
            "applicationTags": Vec::from_iter(app.tags.iter().map(String::as_str)).join(","),
            "priority": app.priority,
            "startedTime": app.submitted,
            "launchTime": millis(app.launched),
            "finishedTime": millis(app.finished),
            "elapsedTime": elapsed(app.submitted, app.finished),
            "amContainerLogs": place.map(|it| logs_link(&it.node_http, it.container, &app.user)),
            "amHostHttpAddress": place.map(|it| &it.node_http),
            "masterNodeId": place.map(|it| it.node.to_string()).unwrap_or_default(),
            "amRPCAddress": app.master_host.as_ref().zip(app.master_port).map(|(host, port)| format!("{host}:{port}")),
            "logAggregationStatus": self.log_aggregation_status(app),
            "unmanagedApplication": app.unmanaged,
            "appNodeLabelExpression": app.label.as_deref().unwrap_or_default(),
            "amNodeLabelExpression": app.master_label.as_deref().unwrap_or_default(),
            "timeouts": {"timeout": [lifetime(app.expires, app.state)]},
        });
        let mut info = joined(description, usage(app, queues));
        if let Some(fields) = info.as_object_mut() {
            fields.retain(|name, _| !deselected.contains(&name.as_str()));
        }
        info
    }
}

fn usage(app: &AppReport, queues: &LiveQueues) -> Value {
    let (usage, is_live) = (&app.usage, !app.state.is_final());
    let while_live = |amount: u64| if is_live { json!(amount) } else { json!(-1) };
    let label = app.label.as_deref().unwrap_or_default();
    let lane = queues.queues.get(&app.queue).and_then(|queue| queue.lanes.get(label));
    let part_of = |whole: Option<&Resource>| {
        whole.map_or(0.0, |whole| percent(usage.used.memory_mb, whole.memory_mb))
    };
    let preempted = Resource::new(usage.preempted_memory_mb_seconds, usage.preempted_vcore_seconds);
    json!({
        "allocatedMB": while_live(usage.used.memory_mb),
        "allocatedVCores": while_live(usage.used.vcores),
        "reservedMB": while_live(usage.reserved.memory_mb),
        "reservedVCores": while_live(usage.reserved.vcores),
        "runningContainers": while_live(usage.containers.into()),
        "memorySeconds": usage.memory_mb_seconds,
        "vcoreSeconds": usage.vcore_seconds,
        "resourceSecondsMap": entries(&Resource::new(usage.memory_mb_seconds, usage.vcore_seconds)),
        "queueUsagePercentage": part_of(lane.map(|lane| &lane.due)),
        "clusterUsagePercentage": part_of(queues.totals.get(label)),
        "preemptedResourceMB": usage.preemptions.size.memory_mb,
        "preemptedResourceVCores": usage.preemptions.size.vcores,
        "numNonAMContainerPreempted": usage.preemptions.tasks,
        "numAMContainerPreempted": usage.preemptions.masters,
        "preemptedMemorySeconds": preempted.memory_mb,
        "preemptedVcoreSeconds": preempted.vcores,
        "preemptedResourceSecondsMap": (preempted != Resource::default()).then(|| entries(&preempted)),
        "resourceInfo": is_live.then(|| holdings(app, label, lane)),
    })
}

/// Creel does not divide an app's figures by label, so all stand under its own.
fn holdings(app: &AppReport, label: &str, in_queue: Option<&Lane>) -> Value {
    let master = app.master_place.as_ref().filter(|_| app.usage.containers > 0);
    let limit =
        |of: fn(&Lane) -> &Resource| resource(&in_queue.map(of).cloned().unwrap_or_default());
    json!({"resourceUsagesByPartition": [{
        "partitionName": label,
        "used": resource(&app.usage.used),
        "reserved": resource(&app.usage.reserved),
        "pending": resource(&app.usage.pending),
        "amUsed": resource(&master.map(|place| place.size.clone()).unwrap_or_default()),
        "amLimit": limit(|lane| &lane.master_limit),
        "userAmLimit": limit(|lane| &lane.user_master_limit),
    }]})
}
