//! Says why a property has no effect.

use std::collections::BTreeSet;

use super::{Properties, capacity, mappings};
use crate::draft::{Draft, Section};
use crate::findings::{Findings, closest, did_you_mean};
use crate::settings::{CAPACITY_PREFIX, Row, capacity_key};
use crate::{SchedulerKind, Setting};

const PREFIXES: [&str; 7] = [
    "yarn.scheduler.",
    "yarn.resource-types",
    "yarn.resourcemanager.monitor.capacity.",
    "yarn.resourcemanager.scheduler.monitor.",
    "yarn.resourcemanager.scheduler.class",
    "yarn.cluster.max-application-priority",
    "yarn.acl.enable",
];

const NO_HEARTBEATS: &str =
    "Creel schedules over all nodes whenever demand or free space changes, not on heartbeats";
pub(super) const NO_PLANS: &str = "Creel has no ReservationSystem for booking capacity ahead";

/// Fragments of names that Hadoop knows, and why Creel has no use for them.
const REASONS: [(&str, &str); 19] = [
    ("per-node-heartbeat.", NO_HEARTBEATS),
    ("schedule-asynchronously.", NO_HEARTBEATS),
    ("multi-node-", NO_HEARTBEATS),
    ("fair.assignmultiple", NO_HEARTBEATS),
    ("max.assign", NO_HEARTBEATS),
    ("continuous-scheduling", NO_HEARTBEATS),
    ("update-interval-ms", NO_HEARTBEATS),
    ("reservations-continue", "Creel always looks at every node"),
    ("reservable-nodes", "Creel decides how many nodes to reserve"),
    ("reservation-threshold", "Creel decides which asks reserve a node"),
    ("reserv", NO_PLANS),
    ("intra-queue-preemption", "Creel's capacity scheduler preempts only between queues"),
    (
        "workflow-priority-mappings",
        "Creel does not map workflows to priorities; use an admission plugin",
    ),
    ("acl_submit_jobs", "YARN never read it; write acl_submit_applications"),
    ("acl_administer_jobs", "YARN never read it; write acl_administer_queue"),
    ("leaf-queue-template.", "it needs auto-create-child-queue.enabled=true on that queue"),
    ("template.", "it fits no queue with auto-queue-creation-v2.enabled=true, or names no setting"),
    ("mapping-rule-json", "it counts only if mapping-rule-format is json, and inline rules win"),
    ("queue-mappings", "it counts only if mapping-rule-format is legacy"),
];

/// Whether a property of `yarn-site.xml` is read, or warned about, when the queues are loaded.
pub fn is_scheduler_property(name: &str) -> bool {
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Warns of every scheduler property that was not taken.
pub(super) fn warn(
    properties: &Properties,
    taken: &BTreeSet<String>,
    draft: &Draft,
    findings: &mut Findings,
) {
    let unread =
        properties.names("yarn.").filter(|it| is_scheduler_property(it) && !taken.contains(*it));
    for name in unread {
        findings
            .warn(&properties.origin_of(name), format!("has no effect: {}", reason(name, draft)));
    }
}

/// Warns of what a queue file holds that is not for the scheduler at all.
pub(super) fn warn_of_strays(properties: &Properties, site: &Properties, findings: &mut Findings) {
    let referenced = properties.referenced();
    let is_stray = |name: &&str| {
        !is_scheduler_property(name) && !referenced.contains(name) && site.get(name).is_none()
    };
    for name in properties.names("").filter(is_stray) {
        let reason =
            format!("has no effect: the scheduler's properties start with {CAPACITY_PREFIX}");
        findings.warn(&properties.origin_of(name), reason);
    }
}

fn reason(name: &str, draft: &Draft) -> String {
    let scheduler = draft.scheduler();
    let owner = match name {
        _ if name.starts_with("yarn.scheduler.fair.") || name.contains("increment-allocation") => {
            SchedulerKind::Fair
        }
        _ if name.contains(".capacity.") || name.contains(".monitor.") => SchedulerKind::Capacity,
        _ => scheduler,
    };
    if owner != scheduler {
        return format!("it is for the {} scheduler", owner.name());
    }
    let local = name.strip_prefix(CAPACITY_PREFIX).unwrap_or(name);
    if let Some(rest) = local.strip_prefix("root.") {
        return queue_reason(&draft.root, "root".into(), rest);
    }
    if local.split_once('.').is_some_and(|(first, _)| draft.root.children.contains_key(first)) {
        return format!(
            "a queue's path starts with root; did you mean {CAPACITY_PREFIX}root.{local}?"
        );
    }
    let known =
        Row::ALL.iter().filter_map(|row| row.hadoop(scheduler)).map(|it| capacity_key(it.cluster));
    let allocations =
        [Setting::MinimumAllocation, Setting::MaximumAllocation].into_iter().flat_map(|setting| {
            ["", "vcores"]
                .map(|resource| crate::settings::allocation_name(setting, resource))
                .into_iter()
                .flatten()
        });
    let known: Vec<_> =
        known.chain(allocations).chain(mappings::PROPERTIES.map(String::from)).collect();
    unknown(name, known.iter().map(String::as_str))
}

/// `rest` is what follows the path of `section`.
fn queue_reason(section: &Section, path: String, rest: &str) -> String {
    let Some((first, below)) = rest.split_once('.') else { return unknown(rest, suffixes()) };
    if let Some(child) = section.children.get(first) {
        return queue_reason(child, format!("{path}.{first}"), below);
    }
    let starts_setting = |suffix: &str| suffix.split('.').next() == Some(first);
    let is_setting = suffixes().any(starts_setting) || known_reason(&format!("{first}.")).is_some();
    let is_misspelt = closest(rest, suffixes()).is_some() && !suffixes().any(|it| it == below);
    if first == "*" || is_setting || is_misspelt {
        return unknown(rest, suffixes());
    }
    let hint = did_you_mean(first, section.children.keys().map(String::as_str));
    format!(
        "there is no queue {path}.{first}, as {CAPACITY_PREFIX}{path}.queues does not list it{hint}"
    )
}

fn suffixes<'a>() -> impl Iterator<Item = &'a str> {
    let listed = Row::ALL.iter().filter_map(|row| row.capacity).map(|names| names.queue);
    listed.filter(|suffix| !suffix.is_empty()).chain(capacity::OTHER_SUFFIXES)
}

fn known_reason(name: &str) -> Option<&'static str> {
    REASONS.iter().find(|(fragment, _)| name.contains(fragment)).map(|(_, reason)| *reason)
}

fn unknown<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let hint = did_you_mean(name, known);
    match known_reason(name) {
        Some(reason) if hint.is_empty() => reason.into(),
        _ => format!("Creel does not act on this setting{hint}"),
    }
}
