//! The capacity scheduler's queues. Capacities are percentages.

use std::time::Duration;

use creel_model::Resource;
use creel_queues::{Acl, Amount, Amounts, CreationStyle, Lane, LiveUser, Order, Queue};
use serde_json::{Value, json};

use super::QueueView;
use crate::shapes::{UNLIMITED, joined, resource, wrapped};

pub(super) fn scheduler(root: &QueueView) -> Value {
    let particular = json!({
        "type": "capacityScheduler",
        "queueCapacityVectorInfo": vector(&root.live.spec, ""),
        "health": health(),
    });
    joined(any_queue(root), particular)
}

/// Creel keeps no log of its last decisions, so this is what YARN shows before its first.
fn health() -> Value {
    let operations = ["allocation", "release", "preemption", "reservation"].map(|name| {
        json!({"operation": format!("last-{name}"), "nodeId": "N/A", "containerId": "N/A", "queue": "N/A"})
    });
    let counts = ["releases", "allocations", "reservations"].map(
        |name| json!({"operation": name, "count": 0, "resources": resource(&Resource::default())}),
    );
    json!({"lastrun": 0, "operationsInfo": operations, "lastRunDetails": counts})
}

/// What the root has too.
fn any_queue(queue: &QueueView) -> Value {
    let (report, spec, shares) = (queue.report, &queue.live.spec, queue.shares(""));
    let mode = match configured(spec, "", Resource::MEMORY) {
        Amount::Percent(_) => "percentage",
        Amount::Weight(_) => "weight",
        Amount::Absolute(_) => "absolute",
    };
    let creation = |style| if style == CreationStyle::Flexible { "Flexible" } else { "Legacy" };
    let creates = |queue: &Queue| queue.auto_creation.as_ref().map(|it| creation(it.style));
    let created_by = spec.created_under.as_ref().map(|ancestor| {
        let ancestor = queue.picture.live.queues.get(ancestor);
        format!("dynamic{}", ancestor.and_then(|it| creates(&it.spec)).unwrap_or("Flexible"))
    });
    let partitions = queue.live.lanes.iter().map(|(label, lane)| capacities(queue, label, lane));
    let children = queue.children().map(|child| below_root(&child));
    json!({
        "queueName": spec.name(),
        "queuePath": report.path,
        "queueType": if report.leaf { "leaf" } else { "parent" },
        "capacity": 100.0 * shares.guaranteed_of_parent,
        "usedCapacity": 100.0 * shares.used_of_guarantee,
        "maxCapacity": 100.0 * shares.maximum_of_parent,
        "weight": report.weight.unwrap_or(-1.0),
        "normalizedWeight": report.weight.map_or(0.0, |_| shares.guaranteed_of_parent),
        "mode": mode,
        "isAbsoluteResource": mode == "absolute",
        "maxParallelApps": spec.max_running_apps.unwrap_or(UNLIMITED),
        "maximumAllocation": resource(&report.maximum_allocation),
        "capacities": wrapped("queueCapacitiesByPartition", partitions),
        "queueAcls": acls(spec),
        "queuePriority": spec.priority,
        "orderingPolicyInfo": match spec.order {
            Order::Fifo => "fifo",
            Order::Fair | Order::Drf => "fair",
            Order::Utilization => "utilization",
            Order::PriorityUtilization => "priority-utilization",
        },
        "creationMethod": created_by.as_deref().unwrap_or("static"),
        "autoCreationEligibility": creates(spec).unwrap_or("off").to_lowercase(),
        "autoQueueTemplateProperties": {},
        "autoQueueParentTemplateProperties": {},
        "autoQueueLeafTemplateProperties": {},
        "queues": (!report.leaf).then(|| wrapped("queue", children)),
    })
}

fn below_root(queue: &QueueView) -> Value {
    let (report, shares) = (queue.report, queue.shares(""));
    let style = queue.live.spec.auto_creation.as_ref().map(|creation| creation.style);
    let info = json!({
        "state": report.state,
        "absoluteCapacity": 100.0 * shares.guaranteed,
        "absoluteMaxCapacity": 100.0 * shares.maximum,
        "absoluteUsedCapacity": 100.0 * shares.used,
        "minEffectiveCapacity": resource(&report.guaranteed),
        "maxEffectiveCapacity": resource(&report.maximum),
        "resourcesUsed": resource(&report.used),
        "resources": usages(queue.live.lanes.iter(), report.leaf),
        "numApplications": report.running_apps + report.pending_apps,
        "allocatedContainers": report.containers,
        "reservedContainers": report.reserved_containers,
        "pendingContainers": report.pending_containers,
        "nodeLabels": (!report.labels.is_empty()).then_some(&report.labels),
        "defaultNodeLabelExpression": report.default_label,
        "hideReservationQueues": false,
        "autoCreateChildQueueEnabled": style.is_some_and(|style| style != CreationStyle::Flexible),
        "leafQueueTemplate": {},
    });
    joined(joined(any_queue(queue), info), if report.leaf { leaf(queue) } else { json!({}) })
}

fn leaf(queue: &QueueView) -> Value {
    let (report, live, lane) = (queue.report, queue.live, queue.lane());
    let seconds = |span: Option<Duration>| span.map_or(json!(-1), |span| span.as_secs().into());
    json!({
        "type": "capacitySchedulerLeafQueueInfo",
        "numActiveApplications": report.running_apps,
        "numPendingApplications": report.pending_apps,
        "numContainers": report.containers,
        "maxApplications": live.app_counts.map_or(UNLIMITED, |it| it.queue),
        "maxApplicationsPerUser": live.app_counts.map_or(UNLIMITED, |it| it.per_user),
        "userLimit": live.spec.minimum_user_limit_percent,
        "userLimitFactor": live.spec.user_limit_factor.unwrap_or(-1.0),
        "users": wrapped("user", live.users.iter().map(|(name, it)| user(name, it))),
        "configuredMaxAMResourceLimit": live.spec.am_share("").unwrap_or(1.0),
        "AMResourceLimit": resource(&lane.master_limit),
        "usedAMResource": resource(&lane.masters),
        "userAMResourceLimit": resource(&lane.user_master_limit),
        "preemptionDisabled": !report.preemptable,
        "intraQueuePreemptionDisabled": true,
        "defaultPriority": live.spec.default_app_priority,
        "isAutoCreatedLeafQueue": live.spec.created_under.is_some(),
        "maxApplicationLifetime": seconds(live.spec.maximum_lifetime),
        "defaultApplicationLifetime": seconds(live.spec.default_lifetime),
    })
}

fn user(name: &str, user: &LiveUser) -> Value {
    let lane = &user.lanes[""];
    json!({
        "username": name,
        "userWeight": user.weight,
        "isActive": user.asking_apps > 0,
        "numActiveApplications": user.running_apps,
        "numPendingApplications": user.pending_apps,
        "resourcesUsed": resource(&lane.used),
        "AMResourceUsed": resource(&lane.masters),
        "userResourceLimit": resource(&lane.maximum),
        "resources": usages(user.lanes.iter(), true),
    })
}

fn usages<'a>(lanes: impl Iterator<Item = (&'a String, &'a Lane)>, has_masters: bool) -> Value {
    let usage = |(label, lane): (&String, &Lane)| {
        let held = json!({
            "partitionName": label,
            "used": resource(&lane.used),
            "reserved": resource(&lane.reserved),
            "pending": resource(&lane.pending),
        });
        let masters = json!({
            "amUsed": resource(&lane.masters),
            "amLimit": resource(&lane.master_limit),
            "userAmLimit": resource(&lane.user_master_limit),
        });
        if has_masters { joined(held, masters) } else { held }
    };
    wrapped("resourceUsagesByPartition", lanes.map(usage))
}

fn capacities(queue: &QueueView, label: &str, lane: &Lane) -> Value {
    let (spec, shares) = (&queue.live.spec, queue.shares(label));
    let partition = spec.partitions.get(label).cloned().unwrap_or_default();
    let weight = match configured(spec, label, Resource::MEMORY) {
        Amount::Weight(weight) => Some(weight),
        _ => None,
    };
    json!({
        "partitionName": label,
        "queueCapacityVectorInfo": vector(spec, label),
        "capacity": 100.0 * shares.guaranteed_of_parent,
        "usedCapacity": 100.0 * shares.used_of_guarantee,
        "maxCapacity": 100.0 * shares.maximum_of_parent,
        "absoluteCapacity": 100.0 * shares.guaranteed,
        "absoluteUsedCapacity": 100.0 * shares.used,
        "absoluteMaxCapacity": 100.0 * shares.maximum,
        "maxAMLimitPercentage": if spec.leaf { 100.0 * spec.am_share(label).unwrap_or(1.0) } else { 0.0 },
        "weight": weight.unwrap_or(-1.0),
        "normalizedWeight": weight.map_or(0.0, |_| shares.guaranteed_of_parent),
        "configuredMinResource": resource(&absolute(&partition.capacity)),
        "configuredMaxResource": resource(&absolute(&partition.maximum)),
        "effectiveMinResource": resource(&lane.due),
        "effectiveMaxResource": resource(&lane.maximum),
    })
}

/// The guarantee as it was written.
fn configured(spec: &Queue, label: &str, resource: &str) -> Amount {
    let written = spec.partitions.get(label).and_then(|it| it.capacity.get(resource));
    written.unwrap_or(Amount::Percent(if spec.parent_path().is_none() { 100.0 } else { 0.0 }))
}

fn vector(spec: &Queue, label: &str) -> Value {
    let amounts =
        [Resource::MEMORY, Resource::VCORES].map(|name| match configured(spec, label, name) {
            Amount::Percent(percent) => (name, format!("{percent:?}%")),
            Amount::Weight(weight) => (name, format!("{weight:?}w")),
            Amount::Absolute(amount) => (name, format!("{amount}.0")),
        });
    let written = amounts.each_ref().map(|(name, amount)| format!("{name}={amount}")).join(",");
    json!({
        "configuredCapacityVector": format!("[{written}]"),
        "capacityVectorEntries": amounts.map(|(name, it)| json!({"resourceName": name, "resourceValue": it})),
    })
}

/// Those of the amounts that are written as absolute ones.
fn absolute(amounts: &Amounts) -> Resource {
    amounts.named.iter().fold(Resource::default(), |resource, (name, amount)| match amount {
        Amount::Absolute(amount) => resource.with(name, *amount),
        _ => resource,
    })
}

/// These include whom an ancestor allows.
fn acls(spec: &Queue) -> Value {
    let written = |acl: &Acl| match acl {
        Acl::Everyone => "*".into(),
        Acl::Only { users, groups } => {
            [users, groups].map(|names| Vec::from_iter(names.iter().cloned()).join(",")).join(" ")
        }
    };
    let highest_priority = spec.priority_acls.last().map_or(&Acl::Everyone, |acl| &acl.who);
    let acls = [
        ("ADMINISTER_QUEUE", &spec.administrators),
        ("APPLICATION_MAX_PRIORITY", highest_priority),
        ("SUBMIT_APP", &spec.submitters),
    ];
    wrapped(
        "queueAcl",
        acls.map(|(kind, acl)| json!({"accessType": kind, "accessControlList": written(acl)})),
    )
}
