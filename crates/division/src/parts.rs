//! From the tree of queues and the sites' loads to each site's parts.

use std::collections::BTreeSet;

use creel_model::{Bounds, Part, Parts, QueueLoad, Resource};
use creel_queues::QueueConfig;

use crate::bounds::{Allotment, NUDGE, Terms};
use crate::contest::Claim;
use crate::tree::Node;
use crate::{Row, Site, sum};

/// A fair queue with no weight would be starved until the next round.
const LEAST_WEIGHT_FACTOR: f64 = 0.01;

/// Reads `config` as if the sites were one cluster, and gives each site its parts.
pub fn divide(config: &QueueConfig, sites: &[Site]) -> Vec<Parts> {
    let root = Node::root(config, sites);
    let blank = |site: &Site| {
        let present = root.all().filter(|node| site.queue(&node.path).is_some());
        let part = |node: &Node| {
            let global = node.global.clone();
            (node.path.clone(), Part { here: Bounds::default(), global, weight_factor: 1.0 })
        };
        present.map(part).collect()
    };
    let mut parts: Vec<Parts> = sites.iter().map(blank).collect();
    let amounts = sites.iter().flat_map(|site| site.load.capacity.amounts());
    for resource in amounts.map(|(name, _)| name).collect::<BTreeSet<_>>() {
        let capacity: Row = sites.iter().map(|it| it.load.capacity.get(resource) as f64).collect();
        let usable = |(site, size): (&Site, &f64)| if site.allows("root") { *size } else { 0.0 };
        let promise = sites.iter().zip(&capacity).map(usable).collect();
        let whole = Allotment { ideal: capacity.clone(), promise, maximum: capacity.clone() };
        let mut pass = Pass { resource, sites, capacity, parts: &mut parts };
        pass.record("root", &whole.maximum, &whole.maximum);
        pass.descend(&root, &whole, sum(&whole.promise));
    }
    parts
}

/// The walk for one resource.
struct Pass<'a> {
    resource: &'a str,
    sites: &'a [Site],
    capacity: Row,
    parts: &'a mut [Parts],
}

impl Pass<'_> {
    /// `bound` is the parent's maximum over all sites.
    fn descend(&mut self, parent: &Node, allotment: &Allotment, bound: f64) {
        let terms: Vec<_> = parent.children.iter().map(|child| self.terms(child, bound)).collect();
        for ((child, terms), part) in
            parent.children.iter().zip(&terms).zip(allotment.split(&terms))
        {
            let own = child.global.guaranteed.get(self.resource) as f64;
            let own_part = (own / terms.promise.max(NUDGE)).min(1.0);
            let guaranteed: Row = part.promise.iter().map(|promise| promise * own_part).collect();
            self.record(&child.path, &guaranteed, &part.maximum);
            if child.weight.is_some() && self.resource == Resource::MEMORY {
                self.record_weights(&child.path, &part.ideal);
            }
            self.descend(child, &part, terms.maximum.unwrap_or(bound));
        }
    }

    fn terms(&self, node: &Node, bound: f64) -> Terms {
        let (resource, path) = (self.resource, node.path.as_str());
        let allowed = self.sites.iter().map(|site| site.allows(path) && site.queue(path).is_some());
        let claim = Claim {
            weight: node.weight_for(resource),
            floor: node.floor_for(resource),
            reach: node.reach(resource, &|node| sum(&self.wanted(&node.path))),
            used: self.row(path, |load| &load.used),
            wanted: self.wanted(path),
        };
        Terms {
            claim,
            promise: node.promise(resource),
            maximum: Some(node.global.maximum.get(resource) as f64).filter(|own| *own < bound),
            grain: self.row(path, |load| &load.next_container),
            allowed: allowed.collect(),
        }
    }

    /// Apps that wait where they may not run are about to be moved.
    fn wanted(&self, path: &str) -> Row {
        let counted = |site: &Site| {
            let load = site.queue(path).filter(|load| site.allows(path) || load.used.memory_mb > 0);
            load.map_or(0, |load| {
                load.wanted.get(self.resource).min(site.load.capacity.get(self.resource))
            })
        };
        self.sites.iter().map(|site| counted(site) as f64).collect()
    }

    fn row(&self, path: &str, amount: fn(&QueueLoad) -> &Resource) -> Row {
        let each = self.sites.iter().map(|site| site.queue(path));
        each.map(|load| load.map_or(0.0, |load| amount(load).get(self.resource) as f64)).collect()
    }

    fn record(&mut self, path: &str, guaranteed: &[f64], maximum: &[f64]) {
        for (site, parts) in self.parts.iter_mut().enumerate() {
            let Some(Part { here, .. }) = parts.get_mut(path) else { continue };
            let set = |bound: &mut Resource, amount: f64| {
                *bound = std::mem::take(bound).with(self.resource, (amount + NUDGE) as u64);
            };
            set(&mut here.guaranteed, guaranteed[site].min(maximum[site]));
            set(&mut here.maximum, maximum[site]);
        }
    }

    /// A queue that should run everywhere alike keeps its weight, as do all in a site with room
    /// for everyone.
    fn record_weights(&mut self, path: &str, ideal: &[f64]) {
        let (total, whole) = (sum(ideal), sum(&self.capacity));
        for (site, parts) in self.parts.iter_mut().enumerate() {
            let size = self.capacity[site];
            let wanted = self.sites[site].queue("root").map_or(0, |root| root.wanted.memory_mb);
            if let Some(part) = parts.get_mut(path)
                && wanted as f64 > size
                && size * total > 0.0
            {
                part.weight_factor = (ideal[site] / total * whole / size).max(LEAST_WEIGHT_FACTOR);
            }
        }
    }
}
