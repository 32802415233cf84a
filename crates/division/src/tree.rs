//! The federation's queues, as they would stand in one cluster of its size.

use std::collections::BTreeMap;

use creel_model::{Bounds, Resource};
use creel_queues::{Entitlement, Queue, QueueConfig, SchedulerKind};

use crate::Site;

pub(crate) struct Node {
    pub path: String,
    pub global: Bounds,
    /// Fair queues share by weight. Others share in proportion to their guarantees.
    pub weight: Option<f64>,
    pub children: Vec<Node>,
}

impl Node {
    /// The declared queues, and those that any site has created on demand.
    pub fn root(config: &QueueConfig, sites: &[Site]) -> Self {
        let mut total = Resource::default();
        let usable = sites.iter().filter(|site| site.allows("root"));
        usable.for_each(|site| total += &site.load.capacity);
        let due = config.root_entitlement("", &total);
        Planting { config, sites, total }.grow(&config.root, &due)
    }

    /// Itself and all below it, parents first.
    pub fn all(&self) -> impl Iterator<Item = &Node> {
        let mut stack = vec![self];
        std::iter::from_fn(move || stack.pop().inspect(|node| stack.extend(&node.children)))
    }

    pub fn weight_for(&self, resource: &str) -> f64 {
        self.weight.unwrap_or(self.global.guaranteed.get(resource) as f64)
    }

    /// What it is due before weights count.
    pub fn floor_for(&self, resource: &str) -> f64 {
        self.weight.map_or(0.0, |_| self.global.guaranteed.get(resource) as f64)
    }

    /// What must be set aside for it. A fair parent's minimum may be below its children's.
    pub fn promise(&self, resource: &str) -> f64 {
        let below: f64 = self.children.iter().map(|child| child.promise(resource)).sum();
        let own = self.global.guaranteed.get(resource) as f64;
        own.max(below).min(self.global.maximum.get(resource) as f64)
    }

    /// How much it could use, within its own maximum and those below it.
    pub fn reach(&self, resource: &str, wanted: &impl Fn(&Node) -> f64) -> f64 {
        let below = self.children.iter().map(|child| child.reach(resource, wanted));
        let below = below.reduce(|sum, reach| sum + reach).unwrap_or(f64::INFINITY);
        wanted(self).min(below).min(self.global.maximum.get(resource) as f64)
    }
}

struct Planting<'a> {
    config: &'a QueueConfig,
    sites: &'a [Site],
    total: Resource,
}

impl Planting<'_> {
    fn grow(&self, queue: &Queue, due: &Entitlement) -> Node {
        let created = self.created_under(queue);
        let children: Vec<_> = queue.children.iter().chain(&created).collect();
        let dues = self.config.divide("", &self.total, queue, due, &children);
        Node {
            path: queue.path.clone(),
            global: Bounds { guaranteed: due.guaranteed.clone(), maximum: due.maximum.clone() },
            weight: (self.config.scheduler == SchedulerKind::Fair).then_some(queue.weight),
            children: children.iter().zip(&dues).map(|(it, due)| self.grow(it, due)).collect(),
        }
    }

    /// The busy ones first, as [`QueueConfig::divide`] wants them.
    fn created_under(&self, parent: &Queue) -> Vec<Queue> {
        let Some(templates) = &parent.auto_creation else { return Vec::new() };
        let prefix = format!("{}.", parent.path);
        let mut found = BTreeMap::new();
        for site in self.sites {
            let below = site.load.queues.range(prefix.clone()..);
            let below = below.map_while(|(path, it)| Some((path.strip_prefix(&prefix)?, path, it)));
            for (_, path, load) in below.filter(|(name, ..)| !name.contains('.')) {
                found.entry(path).or_insert((load.leaf, false)).1 |= load.apps > 0;
            }
        }
        for declared in &parent.children {
            found.remove(&declared.path);
        }
        let mut found: Vec<_> = found.into_iter().collect();
        found.sort_by_key(|(_, (_, is_busy))| !is_busy);
        let create = |(path, (is_leaf, _)): (&String, (bool, bool))| {
            let template = if is_leaf { &templates.leaf } else { templates.parent.as_ref()? };
            Some(Queue { path: path.clone(), ..template.clone() })
        };
        found.into_iter().filter_map(create).collect()
    }
}
