//! The settings that hold for the whole cluster.

use std::time::Duration;

use creel_model::Resource;

use crate::draft::{Draft, Section, Value};
use crate::{
    Action, Calculator, CapacityPreemption, Ceiling, FairPreemption, Fallback, Locality, Matcher,
    Preemption, QueueConfig, Rule, SchedulerKind, Setting,
};

const WAIT_BEFORE_KILL: Duration = Duration::from_secs(15);

/// Everything but the queues.
pub(super) fn resolve(draft: &Draft) -> QueueConfig {
    let (cluster, scheduler, default) = (&draft.cluster, draft.scheduler(), QueueConfig::default());
    let names = |setting| cluster.get(setting).map_or(&[][..], Value::names).iter().cloned();
    let minimum_allocation =
        resource(cluster.get(Setting::MinimumAllocation), default.minimum_allocation);
    let by_user = cluster.each(Setting::MaxRunningAppsByUser);
    QueueConfig {
        scheduler,
        root: default.root,
        calculator: match cluster.get(Setting::Calculator).and_then(Value::text) {
            Some("memory") => Calculator::Memory,
            _ => Calculator::Dominant,
        },
        resource_types: names(Setting::ResourceTypes).collect(),
        allocation_step: resource(cluster.get(Setting::AllocationStep), minimum_allocation.clone()),
        minimum_allocation,
        maximum_allocation: ceiling(cluster.get(Setting::MaximumAllocation), Ceiling::default()),
        maximum_priority: cluster
            .get(Setting::MaximumPriority)
            .and_then(Value::rank)
            .unwrap_or(default.maximum_priority),
        max_running_apps_per_user: cluster
            .get(Setting::MaxRunningAppsPerUser)
            .and_then(Value::count),
        max_running_apps_by_user: by_user
            .map(|(user, limit)| (user.clone(), limit.count()))
            .collect(),
        shared_labels: names(Setting::SharedLabels).collect(),
        locality: locality(cluster, scheduler),
        preemption: preemption(cluster, scheduler),
        placement: placement(cluster),
        placement_overrides: scheduler == SchedulerKind::Fair
            || cluster.flag(Setting::PlacementOverrides) == Some(true),
        dialect: draft.dialect.clone(),
    }
}

/// `base`, with the amounts that `value` gives.
pub(super) fn resource(value: Option<&Value>, base: Resource) -> Resource {
    absolutes(value).fold(base, |resource, (name, amount)| resource.with(&name, amount))
}

/// `base`, with the bounds that `value` gives.
pub(super) fn ceiling(value: Option<&Value>, mut base: Ceiling) -> Ceiling {
    base.0.extend(absolutes(value));
    base
}

fn absolutes(value: Option<&Value>) -> impl Iterator<Item = (String, u64)> {
    let named = value.and_then(Value::amounts).into_iter().flat_map(|amounts| &amounts.named);
    named.filter_map(|(name, amount)| Some((name.clone(), amount.absolute()?)))
}

fn locality(cluster: &Section, scheduler: SchedulerKind) -> Locality {
    match scheduler {
        SchedulerKind::Fifo => Locality::NoWait,
        SchedulerKind::Capacity => Locality::Capacity {
            node_delay: cluster.get(Setting::NodeLocalityDelay).map_or(Some(40), Value::count),
            rack_additional_delay: cluster.get(Setting::RackLocalityDelay).and_then(Value::count),
            rack_full_reset: cluster.flag(Setting::RackLocalityReset).unwrap_or(true),
        },
        SchedulerKind::Fair => {
            // Hadoop does not wait at all if a threshold is above 1.
            let threshold = |setting| cluster.get(setting)?.number().filter(|it| *it <= 1.0);
            Locality::Fair {
                node_threshold: threshold(Setting::NodeLocalityThreshold),
                rack_threshold: threshold(Setting::RackLocalityThreshold),
            }
        }
    }
}

fn preemption(cluster: &Section, scheduler: SchedulerKind) -> Preemption {
    let number = |setting, default| cluster.get(setting).and_then(Value::number).unwrap_or(default);
    let span = |setting, default| cluster.get(setting).and_then(Value::span).unwrap_or(default);
    let wait_before_kill = span(Setting::PreemptionWait, WAIT_BEFORE_KILL);
    match scheduler {
        _ if cluster.flag(Setting::Preemption) != Some(true) => Preemption::Off,
        SchedulerKind::Fair => Preemption::Fair(FairPreemption {
            utilization_threshold: number(Setting::PreemptionThreshold, 0.8),
            wait_before_kill,
        }),
        _ => Preemption::Capacity(CapacityPreemption {
            interval: span(Setting::PreemptionInterval, Duration::from_secs(3)),
            wait_before_kill,
            round_limit: number(Setting::PreemptionRoundLimit, 0.1),
            dead_zone: number(Setting::PreemptionDeadZone, 0.1),
            termination_factor: number(Setting::PreemptionTerminationFactor, 0.2),
            balance_wait: (cluster.flag(Setting::PreemptionBalance) == Some(true))
                .then(|| span(Setting::PreemptionBalanceWait, Duration::from_mins(5))),
        }),
    }
}

/// The written rules, or those that the fair scheduler derives from its two switches.
fn placement(cluster: &Section) -> Vec<Rule> {
    if let Some(Value::Rules(rules)) = cluster.get(Setting::Placement) {
        return rules.clone();
    }
    let by_user = cluster.flag(Setting::UserAsDefaultQueue);
    let create = cluster.flag(Setting::AllowUndeclaredQueues);
    if by_user.or(create).is_none() {
        return Vec::new();
    }
    let (by_user, create) = (by_user == Some(true), create == Some(true));
    let rule = |queue: &str, create| Rule {
        matcher: Matcher::Any,
        action: Action::Place { queue: queue.into(), create, create_parent: create },
        otherwise: Fallback::Skip,
    };
    let rules = [
        Some(rule("root.%specified", create)),
        by_user.then(|| rule("root.%user", create)),
        (!by_user || !create).then(|| rule("root.default", true)),
    ];
    rules.into_iter().flatten().collect()
}
