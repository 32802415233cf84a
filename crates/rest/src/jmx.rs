//! `/jmx`, with the beans that exporters read. A figure that Creel does not keep is left out.

use axum::Json;
use axum::response::{IntoResponse, Response};
use creel_api::overview::{AGE_BUCKET_MINUTES, Overview, QueuesWanted};
use creel_daemon::scan;
use creel_model::Resource;
use creel_queues::SchedulerKind;
use serde_json::{Value, json};

use crate::object_name::Pattern;
use crate::request::Query;
use crate::scheduler::{Picture, QueueView};
use crate::shapes::{UNLIMITED, joined, less};
use crate::{Cluster, RemoteException, Reply, State};

const DOMAIN: &str = "Hadoop";

/// `qry=PATTERN` picks beans, and `get=PATTERN::ATTRIBUTE` one attribute of them.
pub(crate) async fn beans<C: Cluster>(
    rest: State<C>,
    query: Query,
) -> Result<Response, RemoteException> {
    let (pattern, attribute) = match query.text("get").map(|text| text.split_once("::")) {
        Some(Some((pattern, attribute))) => (pattern, Some(attribute)),
        Some(None) => return Err(RemoteException::bad_request("write get=BEAN::ATTRIBUTE")),
        None => (query.text("qry").unwrap_or("*:*"), None),
    };
    let pattern: Pattern = pattern.parse()?;
    let attribute = attribute.map(String::from);
    let picture = Picture::of(&rest.cluster, QueuesWanted::All).await?;
    Ok(scan(move || matching(&picture, &pattern, attribute.as_deref()).into_response()).await)
}

fn matching(picture: &Picture, pattern: &Pattern, attribute: Option<&str>) -> Reply {
    let host = nix::unistd::gethostname().unwrap_or_default();
    let bean = |source: &str, queue: Option<&str>, attributes: &dyn Fn() -> Value| {
        let name = Name::new(source, queue);
        pattern.matches(DOMAIN, &name.0).then(|| {
            let tags = json!({"tag.Context": "yarn", "tag.Hostname": host.to_string_lossy()});
            let mut attributes = joined(tags, attributes());
            if let Some(only) = attribute {
                attributes = json!({only: attributes[only]});
            }
            joined(attributes, name.fields())
        })
    };
    let cluster = bean("ClusterMetrics", None, &|| cluster_metrics(&picture.overview));
    let queues = picture.queues().filter_map(|queue| {
        bean("QueueMetrics", Some(path_in_bean(&queue)?), &|| queue_metrics(&queue))
    });
    let beans: Vec<_> = cluster.into_iter().chain(queues).collect();
    if let Some(only) = attribute.filter(|only| beans.iter().any(|bean| bean.get(only).is_none())) {
        return Err(RemoteException::not_found(format!(
            "a bean of that name has no attribute {only:?}"
        )));
    }
    Ok(Json(json!({"beans": beans})))
}

/// Hadoop's FIFO scheduler has no root, only `default`.
fn path_in_bean<'a>(queue: &QueueView<'a>) -> Option<&'a str> {
    match queue.picture.live.scheduler {
        SchedulerKind::Fifo => queue.report.path.strip_prefix("root."),
        _ => Some(&queue.report.path),
    }
}

/// A bean's properties, in the order that Hadoop writes them.
struct Name(Vec<(String, String)>);

impl Name {
    fn new(source: &str, queue: Option<&str>) -> Self {
        let fixed = [("service", "ResourceManager"), ("name", source)];
        let levels = queue.into_iter().flat_map(|path| path.split('.')).enumerate();
        let levels = levels.map(|(depth, part)| (format!("q{depth}"), part.into()));
        Self(
            fixed
                .into_iter()
                .map(|(key, value)| (key.into(), value.into()))
                .chain(levels)
                .collect(),
        )
    }

    fn fields(&self) -> Value {
        let list: Vec<_> = self.0.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let source = list[1..].join(",");
        json!({"name": format!("{DOMAIN}:{}", list.join(",")), "modelerType": source.strip_prefix("name=")})
    }
}

fn cluster_metrics(Overview { status, nodes, utilisation, backlog, .. }: &Overview) -> Value {
    json!({
        "tag.ClusterMetrics": "ResourceManager",
        "CapabilityMB": status.capacity.memory_mb,
        "CapabilityVirtualCores": status.capacity.vcores,
        "UtilizedMB": utilisation.memory_mb,
        "UtilizedVirtualCores": utilisation.millicores / 1000,
        "NumActiveNMs": nodes.active,
        "NumUnhealthyNMs": nodes.unhealthy,
        "NumDecommissioningNMs": nodes.decommissioning,
        "NumDecommissionedNMs": nodes.decommissioned,
        "NumLostNMs": nodes.lost,
        "NumRebootedNMs": nodes.rebooted,
        "NumShutdownNMs": nodes.shutdown,
        "RmDispatcherEventQueueSize": backlog,
        "SchedulerDispatcherEventQueueSize": backlog,
    })
}

fn queue_metrics(queue: &QueueView) -> Value {
    let (report, overview, lane) = (queue.report, &queue.picture.overview, queue.lane());
    let totals = overview.status.queue_totals.get(&report.path).cloned().unwrap_or_default();
    let mut metrics = json!({
        "tag.Queue": path_in_bean(queue),
        "AppsSubmitted": totals.apps_submitted,
        "AppsRunning": report.running_apps,
        "AppsPending": report.pending_apps,
        "AppsCompleted": totals.apps_completed,
        "AppsKilled": totals.apps_killed,
        "AppsFailed": totals.apps_failed,
        "ActiveUsers": report.active_users,
        "ActiveApplications": queue.live.asking_apps,
        "AllocatedContainers": report.containers,
        "PendingContainers": report.pending_containers,
        "ReservedContainers": report.reserved_containers,
        "AggregateContainersAllocated": totals.containers_allocated,
        "AggregateContainersReleased": totals.containers_released,
        "AggregateContainersPreempted": totals.containers_preempted,
        "AggregateMemoryMBPreempted": totals.memory_mb_preempted,
        "AggregateVcoresPreempted": totals.vcores_preempted,
    });
    let ages = overview.ages.get(&report.path).copied().unwrap_or_default();
    for (minutes, count) in AGE_BUCKET_MINUTES.iter().zip(ages) {
        metrics[format!("running_{minutes}")] = count.into();
    }
    let available = less(&lane.due, &report.used);
    let mut amounts: Vec<(&str, &Resource)> = vec![
        ("Allocated", &report.used),
        ("Pending", &report.pending),
        ("Reserved", &report.reserved),
        ("Available", &available),
    ];
    let particular = match queue.picture.live.scheduler {
        SchedulerKind::Capacity => {
            amounts.extend([
                ("Guaranteed", &report.guaranteed),
                ("MaxCapacity", &report.maximum),
                ("AMResourceLimit", &lane.master_limit),
                ("UsedAMResource", &lane.masters),
            ]);
            let shares = queue.shares("");
            json!({
                "GuaranteedCapacity": shares.guaranteed_of_parent,
                "GuaranteedAbsoluteCapacity": shares.guaranteed,
                "MaxCapacity": shares.maximum_of_parent,
                "MaxAbsoluteCapacity": shares.maximum,
                "UsedCapacity": shares.used_of_guarantee,
                "AbsoluteUsedCapacity": shares.used,
            })
        }
        SchedulerKind::Fair => {
            amounts.extend([
                ("FairShare", &lane.due),
                ("SteadyFairShare", &queue.live.steady_share),
                ("MinShare", &report.guaranteed),
                ("MaxShare", &report.maximum),
                ("MaxAMShare", &lane.master_limit),
                ("AmResourceUsage", &lane.masters),
            ]);
            json!({
                "tag.SchedulingPolicy": queue.fair_policy(),
                "MaxApps": queue.live.spec.max_running_apps.unwrap_or(UNLIMITED),
            })
        }
        SchedulerKind::Fifo => json!({}),
    };
    for (name, amount) in amounts {
        metrics[format!("{name}MB")] = amount.memory_mb.into();
        metrics[format!("{name}VCores")] = amount.vcores.into();
    }
    joined(metrics, particular)
}
