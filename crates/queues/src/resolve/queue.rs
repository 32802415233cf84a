//! Applies defaults and inheritance to each queue.

use std::collections::BTreeMap;
use std::time::Duration;

use super::access;
use super::cluster::{ceiling, resource};
use crate::draft::{Draft, Section, Value};
use crate::{
    Acl, Amount, Amounts, AppLimit, AutoCreation, CreationStyle, Order, Partition, Queue,
    QueueConfig, SchedulerKind, Setting, Starvation, State,
};

/// How many levels placement may create below a declared queue, unless the file says.
const CAPACITY_CREATION_DEPTH: u32 = 2;
const FAIR_CREATION_DEPTH: u32 = 4;
/// Under one parent, unless the file says.
const MAX_CREATED_QUEUES: u32 = 10_000;
const IDLE_EXPIRY: Duration = Duration::from_mins(5);

pub(super) fn resolve_root(draft: &Draft, config: &QueueConfig) -> Queue {
    let above = Queue {
        order: Order::Utilization,
        maximum_allocation: config.maximum_allocation.clone(),
        submitters: Acl::NOBODY,
        ..Queue::new("")
    };
    Resolver { config, cluster: &draft.cluster }.declared(&draft.root, "root".into(), &above)
}

struct Resolver<'a> {
    config: &'a QueueConfig,
    cluster: &'a Section,
}

impl Resolver<'_> {
    fn is_fair(&self) -> bool {
        self.config.scheduler == SchedulerKind::Fair
    }

    fn declared(&self, section: &Section, path: String, parent: &Queue) -> Queue {
        let leaf = path != "root" && section.is_leaf();
        let mut queue = self.queue(section, path, leaf, parent);
        let child =
            |(name, section)| self.declared(section, format!("{}.{name}", queue.path), &queue);
        queue.children = section.children.iter().map(child).collect();

        let depth = self.own_or_default(section, Setting::AutoCreateDepth).and_then(Value::count);
        let (style, depth) = match section.get(Setting::AutoCreate).and_then(Value::text) {
            Some("legacy") => (CreationStyle::Legacy, 1),
            Some("legacy-strict") => (CreationStyle::LegacyStrict, 1),
            Some(_) => (CreationStyle::Flexible, depth.unwrap_or(CAPACITY_CREATION_DEPTH)),
            None if self.is_fair() && !leaf => (CreationStyle::Flexible, FAIR_CREATION_DEPTH),
            None => return queue,
        };
        queue.auto_creation = Some(self.auto_creation(section, &queue, style, depth));
        queue
    }

    fn auto_creation(
        &self,
        section: &Section,
        parent: &Queue,
        style: CreationStyle,
        depth: u32,
    ) -> Box<AutoCreation> {
        let unwritten = Section::default();
        let template = |section: &Section, leaf| Queue {
            created_under: parent.created_under.clone().or(Some(parent.path.clone())),
            idle_expiry: self
                .own_or_default(section, Setting::IdleExpiry)
                .map_or(Some(IDLE_EXPIRY), Value::span),
            ..self.queue(section, format!("{}.*", parent.path), leaf, parent)
        };
        let created_parent = || {
            let section = section.parent_template.as_deref().unwrap_or(&unwritten);
            let mut queue = template(section, false);
            queue.auto_creation = Some(self.auto_creation(section, &queue, style, depth - 1));
            queue
        };
        Box::new(AutoCreation {
            style,
            max_queues: section
                .get(Setting::MaxCreatedQueues)
                .and_then(Value::count)
                .unwrap_or(MAX_CREATED_QUEUES),
            leaf: template(section.leaf_template.as_deref().unwrap_or(&unwritten), true),
            parent: (depth > 1).then(created_parent),
        })
    }

    fn own_or_default<'a>(&'a self, section: &'a Section, setting: Setting) -> Option<&'a Value> {
        section.get(setting).or_else(|| self.cluster.get(setting))
    }

    fn queue(&self, section: &Section, path: String, leaf: bool, parent: &Queue) -> Queue {
        let setting = |setting| self.own_or_default(section, setting);
        let rank = |setting| section.get(setting).and_then(Value::rank).unwrap_or(0);
        let lifetime = |setting, inherited| section.get(setting).map_or(inherited, Value::span);
        let mut user_weights = parent.user_weights.clone();
        user_weights.extend(
            section
                .each(Setting::UserWeight)
                .filter_map(|(user, it)| Some((user.clone(), it.number()?))),
        );

        let mut queue = Queue {
            leaf,
            state: match section.get(Setting::State).and_then(Value::text) {
                Some("running") => Some(State::Running),
                Some(_) => Some(State::Stopped),
                None => parent.state,
            },
            order: self.order(section, leaf, parent),
            size_based_weight: leaf
                && setting(Setting::SizeBasedWeight).and_then(Value::flag) == Some(true),
            partitions: self.partitions(section, leaf, path == "root"),
            weight: section.get(Setting::Weight).and_then(Value::number).unwrap_or(1.0),
            minimum: resource(section.get(Setting::Minimum), Default::default()),
            priority: rank(Setting::Priority),
            maximum_allocation: ceiling(
                section.get(Setting::MaximumAllocation),
                parent.maximum_allocation.clone(),
            ),
            user_weights,
            max_running_apps: setting(Setting::MaxRunningApps).and_then(Value::count),
            default_app_priority: rank(Setting::DefaultAppPriority),
            default_lifetime: lifetime(Setting::DefaultLifetime, parent.default_lifetime),
            maximum_lifetime: lifetime(Setting::MaximumLifetime, parent.maximum_lifetime),
            preemptable: match section.flag(Setting::Preemptable) {
                Some(own) if !self.is_fair() => own,
                own => own != Some(false) && parent.preemptable,
            },
            starvation: self.starvation(section, path == "root", parent),
            ..Queue::new(&path)
        };
        for (name, bound) in &mut queue.maximum_allocation.0 {
            *bound =
                self.config.maximum_allocation.get(name).map_or(*bound, |most| most.min(*bound));
        }
        if leaf {
            self.limit_users(section, &mut queue);
        }
        inherit_labels(section, parent, &mut queue);
        access::resolve(section, self.cluster, self.config, parent, &mut queue);
        queue
    }

    fn order(&self, section: &Section, leaf: bool, parent: &Queue) -> Order {
        let takes_default = leaf || self.is_fair();
        let written = section
            .get(Setting::Order)
            .or(self.cluster.get(Setting::Order).filter(|_| takes_default));
        match written.and_then(Value::text) {
            Some("fifo") => Order::Fifo,
            Some("fair") => Order::Fair,
            Some("drf") => Order::Drf,
            Some("utilization") => Order::Utilization,
            Some(_) => Order::PriorityUtilization,
            None if self.is_fair() => Order::Fair,
            None if leaf => Order::Fifo,
            None => parent.order,
        }
    }

    fn partitions(&self, section: &Section, leaf: bool, root: bool) -> BTreeMap<String, Partition> {
        let amounts = |value: Option<&Value>| value.and_then(Value::amounts).cloned();
        let weight = section.get(Setting::Weight).and_then(Value::number).unwrap_or(1.0);
        let am_share =
            self.own_or_default(section, Setting::AmShare).and_then(Value::number).filter(|_| leaf);
        let unlabelled = Partition {
            capacity: amounts(section.get(Setting::Capacity)).unwrap_or_else(|| {
                match self.config.scheduler {
                    SchedulerKind::Fair => Amounts::default(),
                    SchedulerKind::Capacity if !root => Amounts::all(Amount::Weight(weight)),
                    _ => Amounts::all(Amount::Percent(100.0)),
                }
            }),
            maximum: amounts(self.own_or_default(section, Setting::Maximum)).unwrap_or_default(),
            am_share: am_share.map(|share| if self.is_fair() { share.min(1.0) } else { share }),
        };
        let mut partitions = BTreeMap::from([(String::new(), unlabelled)]);
        for ((setting, label), entry) in
            section.entries.iter().filter(|((setting, _), _)| *setting != Setting::UserWeight)
        {
            let partition = partitions
                .entry(label.clone())
                .or_insert(Partition { am_share, ..Partition::default() });
            match setting {
                Setting::LabelCapacity => {
                    partition.capacity = amounts(Some(&entry.value)).unwrap_or_default()
                }
                Setting::LabelMaximum => {
                    partition.maximum = amounts(Some(&entry.value)).unwrap_or_default()
                }
                Setting::LabelAmShare => partition.am_share = entry.value.number(),
                _ => {}
            }
        }
        partitions
    }

    fn starvation(&self, section: &Section, root: bool, parent: &Queue) -> Starvation {
        let written = |setting| section.get(setting).or(self.cluster.get(setting).filter(|_| root));
        let inherited = parent.starvation;
        Starvation {
            min_share_timeout: written(Setting::MinShareTimeout)
                .map_or(inherited.min_share_timeout, Value::span),
            fair_share_timeout: written(Setting::FairShareTimeout)
                .map_or(inherited.fair_share_timeout, Value::span),
            fair_share_threshold: written(Setting::FairShareThreshold)
                .and_then(Value::number)
                .unwrap_or(inherited.fair_share_threshold),
        }
    }

    fn limit_users(&self, section: &Section, leaf: &mut Queue) {
        let number = |setting| self.own_or_default(section, setting).and_then(Value::number);
        leaf.user_limit_factor = number(Setting::UserLimitFactor);
        leaf.minimum_user_limit_percent = number(Setting::MinimumUserLimitPercent).unwrap_or(100.0);

        let of_cluster = |setting| self.cluster.get(setting).and_then(Value::count);
        let absolute =
            leaf.partitions[""].capacity.named.values().any(|it| it.absolute().is_some());
        leaf.max_apps = match (
            section.get(Setting::MaxApps),
            of_cluster(Setting::MaxApps),
            of_cluster(Setting::ClusterApps),
        ) {
            (Some(own), ..) => own.count().map_or(AppLimit::Unlimited, AppLimit::Fixed),
            (None, Some(each), Some(total)) if absolute => AppLimit::ShareOf(each.min(total)),
            (None, Some(each), total) => AppLimit::Fixed(each.min(total.unwrap_or(each))),
            (None, None, total) => total.map_or(AppLimit::Unlimited, AppLimit::ShareOf),
        };
    }
}

fn inherit_labels(section: &Section, parent: &Queue, queue: &mut Queue) {
    queue.labels = match section.get(Setting::Labels).map(Value::names) {
        Some(names) if names.iter().any(|name| name == "*") => ["*".into()].into(),
        Some(names) => names.iter().cloned().collect(),
        None => parent.labels.clone(),
    };
    queue.default_label = match section.get(Setting::DefaultLabel).and_then(Value::text) {
        Some(label) => Some(label.to_owned()).filter(|label| !label.is_empty()),
        None => parent.default_label.clone().filter(|_| queue.labels.is_superset(&parent.labels)),
    };
}
