//! Whether the capacities of siblings add up.

use std::collections::{BTreeMap, BTreeSet};

use creel_model::{Mebibytes, Resource};

use super::Checker;
use crate::draft::Section;
use crate::findings::Origin;
use crate::{Amount, CreationStyle, FixedShares, Queue, SchedulerKind, Setting};

/// Hadoop's tolerance, in percentage points.
const PRECISION: f64 = 0.05 + 1e-9;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Percentages,
    Weights,
    Absolute,
}

impl Checker<'_> {
    pub(super) fn capacities(&mut self, root: &Section) {
        if self.config.scheduler == SchedulerKind::Capacity {
            let labels =
                self.config.queues().flat_map(|it| it.partitions.keys().map(String::as_str));
            self.branch(root, &self.config.root, &labels.collect(), &self.config.fixed_shares());
        }
    }

    /// `labels` are those of which `queue` has a share to divide.
    fn branch(
        &mut self,
        section: &Section,
        queue: &Queue,
        labels: &BTreeSet<&str>,
        shares: &BTreeMap<String, FixedShares>,
    ) {
        let legacy = self.cluster.flag(Setting::LegacyQueueMode);
        let creates_all =
            queue.auto_creation.as_ref().is_some_and(|it| it.style != CreationStyle::Flexible);
        if creates_all && !queue.children.is_empty() {
            let reason = "a parent that creates its leaves this way cannot also declare children; use flexible creation (auto-queue-creation-v2)";
            self.findings.error(section.origin_of(Setting::AutoCreate, ""), reason);
        } else if !queue.children.is_empty()
            && (legacy != Some(true) || self.is_one_mode(section, queue))
        {
            for label in labels {
                self.percentages(section, queue, label, legacy);
                self.absolutes(section, queue, label, legacy);
            }
        }
        for (section, child) in section.children.values().zip(&queue.children) {
            self.child(section, child, queue, labels, shares);
            self.branch(
                section,
                child,
                &child.partitions.keys().map(String::as_str).collect(),
                shares,
            );
        }
    }

    /// Reports a mix that Hadoop's legacy queue mode forbids.
    fn is_one_mode(&mut self, section: &Section, parent: &Queue) -> bool {
        let of_children: BTreeSet<_> = parent.children.iter().flat_map(modes).collect();
        let absolute = |modes: &BTreeSet<Mode>| modes.contains(&Mode::Absolute);
        let flaw = if of_children.len() > 1 {
            format!("the children of {} mix {}", parent.path, describe(&of_children))
        } else if parent.path != "root" && absolute(&modes(parent)) != absolute(&of_children) {
            format!("{} and its children must all have absolute capacities, or none", parent.path)
        } else if parent.auto_creation.is_some()
            && of_children.iter().any(|it| *it != Mode::Weights)
        {
            format!("{} creates queues, so its children need weights, such as 2w", parent.path)
        } else {
            return true;
        };
        let switch = self.config.setting_name(Setting::LegacyQueueMode, None, "");
        self.findings.error(
            children_origin(section, ""),
            format!("{flaw}; use one kind, or set {switch} to false"),
        );
        false
    }

    fn percentages(
        &mut self,
        section: &Section,
        parent: &Queue,
        label: &str,
        legacy: Option<bool>,
    ) {
        let capacities: Vec<_> = parent
            .children
            .iter()
            .filter_map(|it| Some((it.name(), memory_capacity(it, label)?)))
            .collect();
        let percents: Vec<_> =
            capacities.iter().filter_map(|(name, it)| Some((*name, it.percent()?))).collect();
        let sum = percents.iter().fold(0.0, |sum, (_, percent)| sum + percent);
        let of_parent = match parent.parent_path() {
            None => Some(100.0),
            Some(_) => memory_capacity(parent, label).map_or(Some(0.0), Amount::percent),
        };
        let zero_allowed = section.flag(Setting::AllowZeroSum) == Some(true);
        let may_be_zero = zero_allowed || of_parent.is_none_or(|it| it <= PRECISION);
        // Weights, absolute amounts and created queues can take what percentages leave.
        let rest_is_taken = percents.len() < capacities.len() || parent.auto_creation.is_some();
        let over = sum > 100.0 + PRECISION;
        let short = sum < 100.0 - PRECISION && !rest_is_taken && (sum > PRECISION || !may_be_zero);

        let origin = children_origin(section, label);
        let total = || describe_sum(parent, label, &percents, sum);
        match legacy {
            Some(false) if over => {
                self.findings.warn(origin, format!("{}, so the last of them get less", total()))
            }
            Some(false) if short => self
                .findings
                .warn(origin, format!("{}, so the rest is guaranteed to nobody", total())),
            _ if over || short => {
                self.findings.error(origin, format!("{}; make them add up to 100", total()))
            }
            Some(true) if sum > PRECISION && of_parent == Some(0.0) && !zero_allowed => {
                let name = self.config.setting_name(Setting::Capacity, Some(parent), label);
                self.findings.error(
                    origin,
                    format!("{} of nothing; raise {name} above 0, or make them 0", total()),
                );
            }
            _ => {}
        }
    }

    fn absolutes(&mut self, section: &Section, parent: &Queue, label: &str, legacy: Option<bool>) {
        let memory = |queue| memory_capacity(queue, label)?.absolute();
        let sum = parent.children.iter().filter_map(memory).fold(0, u64::saturating_add);
        if let Some(own) = memory(parent).filter(|own| (1..sum).contains(own)) {
            let name = self.config.setting_name(Setting::Capacity, Some(parent), label);
            let reason = format!(
                "the children of {} are guaranteed {} in all, but it has {}; lower theirs, or raise {name}",
                parent.path,
                Mebibytes(sum),
                Mebibytes(own)
            );
            match legacy {
                Some(false) => self.findings.warn(children_origin(section, label), reason),
                _ => self.findings.error(children_origin(section, label), reason),
            }
        }
    }

    fn child(
        &mut self,
        section: &Section,
        queue: &Queue,
        parent: &Queue,
        labels: &BTreeSet<&str>,
        shares: &BTreeMap<String, FixedShares>,
    ) {
        let name = |setting, queue, label| self.config.setting_name(setting, Some(queue), label);
        for label in queue.partitions.keys() {
            let origin = capacity_origin(section, label).unwrap_or(&section.origin);
            let maximum = |queue: &Queue| {
                queue
                    .partitions
                    .get(label)?
                    .maximum
                    .get(Resource::MEMORY)?
                    .absolute()
                    .filter(|it| *it > 0)
            };
            if !labels.contains(label.as_str()) && memory_capacity(queue, label).is_some() {
                self.findings.warn(
                    origin,
                    format!(
                        "has no effect: the parent has no share of the label; set {}",
                        name(Setting::Capacity, parent, label)
                    ),
                );
            }
            let capacity = memory_capacity(queue, label).and_then(Amount::absolute);
            for (amount, bounded) in [(capacity, queue), (maximum(queue), parent)] {
                if let Some((amount, most)) =
                    amount.zip(maximum(bounded)).filter(|(amount, most)| amount > most)
                {
                    self.findings.error(
                        origin,
                        format!(
                            "{} of {} is above {} ({}); lower the one or raise the other",
                            Mebibytes(amount),
                            queue.path,
                            name(Setting::Maximum, bounded, label),
                            Mebibytes(most)
                        ),
                    );
                }
            }
        }
        let (own, above) = (&shares[&queue.path], &shares[&parent.path]);
        let wanted = memory_capacity(queue, "").and_then(Amount::percent).zip(above.guaranteed);
        if let Some(((percent, whole), most)) = wanted.zip(own.maximum)
            && whole * percent / 100.0 > most + 1e-9
        {
            self.findings.warn(
                section.origin_of(Setting::Capacity, ""),
                format!(
                    "the guarantee is above the maximum, and is cut to it; raise {}",
                    name(Setting::Maximum, queue, "")
                ),
            );
        }
        let counts = own.guaranteed.and_then(|share| queue.app_counts(share));
        if !self.findings.has_errors()
            && queue.partitions.len() == 1
            && counts.is_some_and(|it| it.per_user == 0)
            && section.get(Setting::MaxApps).is_none()
        {
            self.findings.warn(
                section.origin_of(Setting::Capacity, ""),
                format!(
                    "{} is so small that it admits no app; set {}",
                    queue.path,
                    name(Setting::MaxApps, queue, "")
                ),
            );
        }
    }
}

fn memory_capacity(queue: &Queue, label: &str) -> Option<Amount> {
    queue.partitions.get(label)?.capacity.get(Resource::MEMORY)
}

/// A capacity of 0% goes with every mode.
fn modes(queue: &Queue) -> BTreeSet<Mode> {
    let capacities = queue.partitions.values().map(|partition| &partition.capacity);
    let amounts = capacities.flat_map(|it| it.named.values().chain(&it.others));
    let modes = amounts.filter_map(|amount| match amount {
        Amount::Percent(0.0) => None,
        Amount::Percent(_) => Some(Mode::Percentages),
        Amount::Weight(_) => Some(Mode::Weights),
        Amount::Absolute(_) => Some(Mode::Absolute),
    });
    modes.collect()
}

fn describe_sum(parent: &Queue, label: &str, percents: &[(&str, f64)], sum: f64) -> String {
    let of_label = if label.is_empty() { String::new() } else { format!(" for the label {label}") };
    let sum = (sum * 1e6).round() / 1e6;
    let parts: Vec<_> =
        percents.iter().map(|(name, percent)| format!("{name} {percent}")).collect();
    let parts = if parts.is_empty() { "none has one".into() } else { parts.join(", ") };
    format!("the capacities of {}'s children{of_label} add up to {sum}% ({parts})", parent.path)
}

fn describe(modes: &BTreeSet<Mode>) -> String {
    let names = modes.iter().map(|mode| match mode {
        Mode::Percentages => "percentages",
        Mode::Weights => "weights",
        Mode::Absolute => "absolute amounts",
    });
    names.collect::<Vec<_>>().join(" and ")
}

fn capacity_origin<'a>(section: &'a Section, label: &str) -> Option<&'a Origin> {
    section
        .written(if label.is_empty() { Setting::Capacity } else { Setting::LabelCapacity }, label)
}

/// The last capacity written among a parent's children, or else where they are declared.
fn children_origin<'a>(parent: &'a Section, label: &str) -> &'a Origin {
    let written = parent.children.values().filter_map(|child| capacity_origin(child, label));
    let declared = parent.children.values().next().map_or(&parent.origin, |child| &child.origin);
    written.max_by_key(|origin| origin.line).unwrap_or(declared)
}
