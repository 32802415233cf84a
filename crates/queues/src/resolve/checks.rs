//! Settings that contradict each other.

use creel_model::Resource;

use super::{Checker, below};
use crate::draft::{Section, Value};
use crate::{Dialect, Order, Preemption, Queue, SchedulerKind, Setting, State, did_you_mean};

const TUNING: [Setting; 8] = [
    Setting::PreemptionWait,
    Setting::PreemptionInterval,
    Setting::PreemptionRoundLimit,
    Setting::PreemptionDeadZone,
    Setting::PreemptionTerminationFactor,
    Setting::PreemptionBalance,
    Setting::PreemptionBalanceWait,
    Setting::PreemptionThreshold,
];

impl Checker<'_> {
    pub(super) fn allocations(&mut self) {
        let (config, cluster) = (self.config, self.cluster);
        let origin = cluster
            .written(Setting::MaximumAllocation, "")
            .unwrap_or(cluster.origin_of(Setting::MinimumAllocation, ""));
        for (resource, least) in config.minimum_allocation.amounts() {
            if let Some(most) =
                config.maximum_allocation.get(resource).filter(|most| *most < least.max(1))
            {
                let name = |setting| config.setting_name(setting, None, resource);
                let (minimum, maximum) =
                    (name(Setting::MinimumAllocation), name(Setting::MaximumAllocation));
                self.findings.error(origin, format!("no container fits between {minimum} ({least}) and {maximum} ({most}); raise the maximum"));
            }
        }
        if config.minimum_allocation.memory_mb == 0 && config.scheduler != SchedulerKind::Fair {
            self.findings.error(
                cluster.origin_of(Setting::MinimumAllocation, ""),
                "the minimum allocation of memory must be above 0",
            );
        }
        self.values(cluster);
    }

    pub(super) fn tree(&mut self, section: &Section, queue: &Queue, parent: Option<&Queue>) {
        self.values(section);
        self.acls(section, queue);
        self.bounds(section, queue);
        self.labels(section, queue, parent);
        if let Some(parent) = parent {
            if parent.state == Some(State::Stopped) && queue.state == Some(State::Running) {
                let reason = format!(
                    "the queue cannot run while its parent {} is stopped; remove this setting",
                    parent.path
                );
                self.findings.error(section.origin_of(Setting::State, ""), reason);
            }
            if (parent.order, queue.order) == (Order::Fair, Order::Drf)
                && queue.created_under.is_none()
            {
                let reason = format!(
                    "the parent {} shares out memory alone, and Hadoop 3 would drop this drf queue; make the parent drf too",
                    parent.path
                );
                self.findings.warn(section.origin_of(Setting::Order, ""), reason);
            }
        }
        self.idle_in_context(section, queue, parent);
        for (section, child) in below(section, queue) {
            self.tree(section, child, Some(queue));
        }
    }

    pub(super) fn preemption(&mut self, root: &Section) {
        let (cluster, switch) =
            (self.cluster, self.config.setting_name(Setting::Preemption, None, ""));
        let timeout = first_timeout(cluster).or_else(|| first_timeout(root));
        match self.config.preemption {
            Preemption::Off => {
                for origin in
                    TUNING.into_iter().filter_map(|it| cluster.written(it, "")).chain(timeout)
                {
                    self.findings.warn(
                        origin,
                        format!("has no effect while preemption is off; set {switch} to true"),
                    );
                }
            }
            Preemption::Fair(_) if timeout.is_none() => {
                let timeout = self.config.setting_name(Setting::FairShareTimeout, None, "");
                let reason = format!(
                    "has no effect, since no queue has a preemption timeout; set {timeout}"
                );
                self.findings.warn(cluster.origin_of(Setting::Preemption, ""), reason);
            }
            Preemption::Capacity(preemption) if preemption.interval.is_zero() => {
                self.findings
                    .error(cluster.origin_of(Setting::PreemptionInterval, ""), "must be above 0");
            }
            _ => {}
        }
    }

    /// Settings that another setting switches off.
    fn idle_in_context(&mut self, section: &Section, queue: &Queue, parent: Option<&Queue>) {
        let order = |queue| self.config.setting_name(Setting::Order, queue, "");
        if queue.priority != 0 && parent.is_none_or(|it| it.order != Order::PriorityUtilization) {
            let reason = format!("has no effect unless {} is priority-utilization", order(parent));
            self.findings.warn(section.origin_of(Setting::Priority, ""), reason);
        }
        if section.flag(Setting::SizeBasedWeight) == Some(true) && queue.order == Order::Fifo {
            let reason = format!("has no effect unless {} is fair", order(Some(queue)));
            self.findings.warn(section.origin_of(Setting::SizeBasedWeight, ""), reason);
        }
        if queue.default_app_priority > self.config.maximum_priority {
            let (most, name) = (
                self.config.maximum_priority,
                self.config.setting_name(Setting::MaximumPriority, None, ""),
            );
            self.findings.warn(
                section.origin_of(Setting::DefaultAppPriority, ""),
                format!("is cut to {most}; raise {name}"),
            );
        }
        if let Some(template) = &section.parent_template
            && queue.auto_creation.as_ref().is_some_and(|it| it.parent.is_none())
        {
            self.findings
                .warn(&template.origin, "has no effect: only leaves can be created this deep");
        }
    }

    /// Values that are in range, but unlikely to be meant.
    fn values(&mut self, section: &Section) {
        let declared = &self.config.resource_types;
        let checks_types = self.config.dialect != Dialect::Toml || !declared.is_empty();
        let known = || {
            [Resource::MEMORY, Resource::VCORES, "memory"]
                .into_iter()
                .chain(declared.iter().map(String::as_str))
        };
        for ((setting, _), entry) in &section.entries {
            let Some(origin) = &entry.origin else { continue };
            let is_fraction = matches!(
                setting,
                Setting::AmShare
                    | Setting::LabelAmShare
                    | Setting::NodeLocalityThreshold
                    | Setting::RackLocalityThreshold
            );
            if let Some(number) = entry.value.number().filter(|it| is_fraction && *it > 1.0) {
                self.findings.warn(
                    origin,
                    format!(
                        "{number} limits nothing, as this is a fraction; for {number}% write {}",
                        number / 100.0
                    ),
                );
            }
            let names = entry.value.amounts().into_iter().flat_map(|amounts| amounts.named.keys());
            for name in names.filter(|name| !known().any(|it| it == *name)) {
                let hint = did_you_mean(name, known());
                if checks_types || !hint.is_empty() {
                    let types = self.config.setting_name(Setting::ResourceTypes, None, "");
                    self.findings.warn(origin, format!("{name} is not in {types}, so it counts only if nodes offer a resource of that name{hint}"));
                }
            }
        }
    }

    fn bounds(&mut self, section: &Section, queue: &Queue) {
        let config = self.config;
        let own =
            super::cluster::ceiling(section.get(Setting::MaximumAllocation), Default::default());
        for (resource, amount) in &own.0 {
            let origin = section.origin_of(Setting::MaximumAllocation, "");
            if let Some(most) = config.maximum_allocation.get(resource).filter(|most| most < amount)
            {
                let name = config.setting_name(Setting::MaximumAllocation, None, resource);
                let reason = format!(
                    "{amount} {resource} is more than the cluster's {most}; lower it, or raise {name}"
                );
                match config.scheduler {
                    SchedulerKind::Fair => self.findings.warn(origin, reason),
                    _ => self.findings.error(origin, reason),
                }
            }
        }
        for (resource, least) in queue.minimum.amounts() {
            let most = queue.partitions[""].maximum.get(resource).and_then(|it| it.absolute());
            if let Some(most) = most.filter(|most| *most < least) {
                let reason = format!(
                    "{least} {resource} is above the queue's maximum of {most}, which rises to match"
                );
                self.findings.warn(section.origin_of(Setting::Minimum, ""), reason);
            }
        }
        if let (Some(default), Some(most)) =
            (section.get(Setting::DefaultLifetime).and_then(Value::span), queue.maximum_lifetime)
            && default > most
        {
            let name = config.setting_name(Setting::MaximumLifetime, Some(queue), "");
            let reason = format!(
                "{default:?} is longer than the maximum of {most:?}; lower it, or raise {name}"
            );
            self.findings.error(section.origin_of(Setting::DefaultLifetime, ""), reason);
        }
        let heaviest = 100.0 / queue.minimum_user_limit_percent;
        for (user, weight) in
            queue.user_weights.iter().filter(|(_, it)| queue.leaf && **it > heaviest + 1e-6)
        {
            let name = config.setting_name(Setting::MinimumUserLimitPercent, Some(queue), "");
            let reason = format!(
                "the weight of {user} in {} is {weight}, but may be at most {heaviest}; lower it, or lower {name}",
                queue.path
            );
            self.findings.error(section.origin_of(Setting::UserWeight, user), reason);
        }
    }

    fn labels(&mut self, section: &Section, queue: &Queue, parent: Option<&Queue>) {
        let list = |queue| self.config.setting_name(Setting::Labels, Some(queue), "");
        if let Some(parent) = parent {
            for label in queue.labels.iter().filter(|label| !parent.may_use_label(label)) {
                let reason =
                    format!("the parent may not use the label {label}; add it to {}", list(parent));
                self.findings.error(section.origin_of(Setting::Labels, ""), reason);
            }
        }
        if let Some(label) =
            queue.default_label.as_ref().filter(|it| queue.leaf && !queue.may_use_label(it))
        {
            let reason = format!(
                "{} may not use its default label {label}; add it to {}",
                queue.path,
                list(queue)
            );
            self.findings.error(section.origin_of(Setting::DefaultLabel, ""), reason);
        }
        for label in queue.partitions.keys().filter(|label| !queue.may_use_label(label)) {
            let reason = format!(
                "has no effect: the queue may not use the label {label}; add it to {}",
                list(queue)
            );
            self.findings.warn(section.origin_of(Setting::LabelCapacity, label), reason);
        }
    }
}

fn first_timeout(section: &Section) -> Option<&crate::findings::Origin> {
    let mut own = [Setting::MinShareTimeout, Setting::FairShareTimeout].into_iter();
    let mut below = section.children.values().chain(section.leaf_template.as_deref());
    own.find_map(|it| section.written(it, "")).or_else(|| below.find_map(first_timeout))
}
