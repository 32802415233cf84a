//! Names a setting as the operator's own file spells it.

use creel_model::Resource;

use super::{Level, Setting};
use crate::{Amount, Amounts, CreationStyle, Dialect, Queue, QueueConfig, SchedulerKind};

pub(crate) const CAPACITY_PREFIX: &str = "yarn.scheduler.capacity.";

impl QueueConfig {
    /// The name under which to write `setting` for `queue`, or for the cluster. A created queue's
    /// setting is named in its template.
    ///
    /// `subject` is the label of a capacity, a maximum or an AM share, the user of a per-user
    /// setting, the resource of an allocation, or else empty.
    pub fn setting_name(&self, setting: Setting, queue: Option<&Queue>, subject: &str) -> String {
        let labelled = !subject.is_empty() && self.scheduler == SchedulerKind::Capacity;
        let setting = match setting {
            Setting::Capacity if labelled => Setting::LabelCapacity,
            Setting::Maximum if labelled => Setting::LabelMaximum,
            Setting::AmShare if labelled => Setting::LabelAmShare,
            other => other,
        };
        let queue = queue.filter(|_| setting.row().level != Level::Cluster);
        let hadoop = match &self.dialect {
            Dialect::Hadoop { set_in_toml }
                if queue.is_some() || !set_in_toml.contains(&setting) =>
            {
                match self.scheduler {
                    SchedulerKind::Fair => fair_name(setting, queue, subject),
                    _ => self.capacity_name(setting, queue, subject),
                }
            }
            _ => None,
        };
        hadoop.unwrap_or_else(|| toml_name(setting, queue, subject))
    }

    /// `amounts` as the value of a capacity, a minimum or a maximum in the operator's file.
    pub fn spell_amounts(&self, amounts: &Amounts) -> String {
        let fair = self.scheduler == SchedulerKind::Fair;
        let spell = |amount: Amount, percent_sign: &str| match amount {
            Amount::Absolute(count) => count.to_string(),
            Amount::Percent(percent) => format!("{percent}{percent_sign}"),
            Amount::Weight(weight) => format!("{weight}w"),
        };
        let pairs = amounts.named.iter().map(|(name, amount)| {
            let name = if name == Resource::MEMORY && !fair { "memory" } else { name };
            format!("{name}={}", spell(*amount, "%"))
        });
        let pairs = pairs.collect::<Vec<_>>().join(",");
        match (&self.dialect, amounts.others) {
            (Dialect::Toml, _) => crate::native::amounts_to_toml(amounts).to_string(),
            (_, Some(amount)) => spell(amount, if fair { "%" } else { "" }),
            (_, None) if fair => pairs,
            (_, None) => format!("[{pairs}]"),
        }
    }

    fn capacity_name(
        &self,
        setting: Setting,
        queue: Option<&Queue>,
        subject: &str,
    ) -> Option<String> {
        let names = setting.row().capacity?;
        let Some(queue) = queue else {
            let name = match setting {
                Setting::Placement => "queue-mappings",
                Setting::AllocationStep => {
                    return allocation_name(Setting::MinimumAllocation, subject);
                }
                _ if names.cluster.is_empty() => return allocation_name(setting, subject),
                _ => names.cluster,
            };
            return Some(capacity_key(name).replace("{}", subject));
        };
        let is_legacy = |parent: &Queue| {
            parent.auto_creation.as_ref().is_some_and(|it| it.style != CreationStyle::Flexible)
        };
        let suffix = match (setting, subject) {
            (Setting::MaxCreatedQueues, _) if is_legacy(queue) => {
                "auto-create-child-queue.max-queues"
            }
            (Setting::MaxCreatedQueues, _) => "auto-queue-creation-v2.max-queues",
            (Setting::MaximumAllocation, Resource::MEMORY) => "maximum-allocation-mb",
            (Setting::MaximumAllocation, Resource::VCORES) => "maximum-allocation-vcores",
            (Setting::Weight, _) => "capacity",
            _ => Some(names.queue).filter(|name| !name.is_empty())?,
        };
        let scope = match &queue.created_under {
            None => queue.path.clone(),
            Some(anchor) if self.queue(anchor).is_some_and(is_legacy) => {
                format!("{anchor}.leaf-queue-template")
            }
            Some(anchor) => format!(
                "{anchor}{}.auto-queue-creation-v2.{}-template",
                ".*".repeat(created_parents(queue)),
                if queue.leaf { "leaf" } else { "parent" }
            ),
        };
        Some(format!("{CAPACITY_PREFIX}{scope}.{}", suffix.replace("{}", subject)))
    }
}

/// The whole name of a cluster-wide property of the capacity scheduler.
pub(crate) fn capacity_key(name: &str) -> String {
    if name.starts_with("yarn.") { name.into() } else { format!("{CAPACITY_PREFIX}{name}") }
}

/// The property that gives one resource of the minimum, the step or the maximum.
pub(crate) fn allocation_name(setting: Setting, resource: &str) -> Option<String> {
    let bound = match setting {
        Setting::MinimumAllocation => "minimum",
        Setting::AllocationStep => "increment",
        Setting::MaximumAllocation => "maximum",
        _ => return None,
    };
    Some(match resource {
        "" | Resource::MEMORY => format!("yarn.scheduler.{bound}-allocation-mb"),
        Resource::VCORES => format!("yarn.scheduler.{bound}-allocation-vcores"),
        _ => format!("yarn.resource-types.{resource}.{bound}-allocation"),
    })
}

fn fair_name(setting: Setting, queue: Option<&Queue>, subject: &str) -> Option<String> {
    let names = setting.row().fair?;
    Some(match (setting, queue) {
        (Setting::Placement, _) => "queuePlacementPolicy".into(),
        (Setting::MaxRunningAppsByUser, _) => format!("maxRunningApps of user {subject}"),
        (Setting::Maximum, Some(Queue { created_under: Some(anchor), .. })) => {
            format!("maxChildResources of queue {anchor}")
        }
        // Declaring a created queue is the only way to set what has no default.
        (_, Some(queue))
            if !names.queue.is_empty()
                && (queue.created_under.is_none() || names.cluster.is_empty()) =>
        {
            format!("{} of queue {}", names.queue, queue.path)
        }
        _ if names.cluster.is_empty() => allocation_name(setting, subject)?,
        _ => names.cluster.into(),
    })
}

fn toml_name(setting: Setting, queue: Option<&Queue>, subject: &str) -> String {
    use crate::native::{LEAF_TEMPLATE, PARENT_TEMPLATE, quoted, resource_key, table_name};
    let row = setting.row();
    let table = match queue {
        None => "queues".into(),
        Some(Queue { created_under: None, path, .. }) => table_name(path),
        Some(queue @ Queue { created_under: Some(anchor), .. }) => format!(
            "{}{}.{}",
            table_name(anchor),
            format!(".{PARENT_TEMPLATE}").repeat(created_parents(queue)),
            if queue.leaf { LEAF_TEMPLATE } else { PARENT_TEMPLATE }
        ),
    };
    match subject {
        "" => format!("{table}.{}", row.key),
        _ if row.keyed => format!("{table}.{}.{}", row.key, quoted(subject)),
        _ if row.kind == super::Kind::Size => {
            format!("{table}.{}.{}", row.key, quoted(resource_key(subject)))
        }
        _ => format!("{table}.{}", row.key),
    }
}

/// How many created queues lie between this one and its nearest declared ancestor.
fn created_parents(queue: &Queue) -> usize {
    let below = queue.created_under.as_ref().and_then(|anchor| queue.path.strip_prefix(anchor));
    below.map_or(0, |below| below.matches('.').count().saturating_sub(1))
}
