//! Turns percentages, weights and absolute amounts into parts of a real cluster.

use std::collections::BTreeMap;

use creel_model::Resource;

use super::{Amount, CreationStyle, Partition, Queue, QueueConfig, SchedulerKind};

/// Keeps 7% of 100 from being cut to 6.
const NUDGE: f64 = 1e-6;

/// What a queue is due of the nodes with one label.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entitlement {
    /// For the fair scheduler, the minimum share, which is not scaled to fit the cluster.
    pub guaranteed: Resource,
    pub maximum: Resource,
    /// Fractions of those nodes' memory. Percentages and weights give them even without nodes.
    pub guaranteed_share: f64,
    pub maximum_share: f64,
}

/// A queue's fractions of the unlabelled nodes. `None` if it depends on the cluster's size or load.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FixedShares {
    pub guaranteed: Option<f64>,
    pub maximum: Option<f64>,
}

impl QueueConfig {
    /// The shares that the configuration alone decides, for every declared queue.
    pub fn fixed_shares(&self) -> BTreeMap<String, FixedShares> {
        // A share is fixed if a tiny and a vast cluster agree on it. Powers of two scale exactly.
        let [tiny, vast] =
            [1, 1 << 40].map(|size| self.entitlements("", &Resource::new(size, size)));
        let fixed = |one: f64, other: f64| (one == other).then(|| (one * 1e12).round() / 1e12);
        let shares = tiny.into_iter().zip(vast.into_values()).map(|((path, tiny), vast)| {
            let guaranteed = match self.scheduler {
                SchedulerKind::Fair => (path == "root").then_some(1.0),
                _ => fixed(tiny.guaranteed_share, vast.guaranteed_share),
            };
            (
                path,
                FixedShares { guaranteed, maximum: fixed(tiny.maximum_share, vast.maximum_share) },
            )
        });
        shares.collect()
    }

    /// The entitlement of every declared queue, where the nodes with `label` add up to `total`.
    pub fn entitlements(&self, label: &str, total: &Resource) -> BTreeMap<String, Entitlement> {
        let mut all = BTreeMap::from([("root".to_owned(), self.root_entitlement(label, total))]);
        for queue in self.queues() {
            let children: Vec<_> = queue.children.iter().collect();
            let parts = self.divide(label, total, queue, &all[&queue.path], &children);
            all.extend(children.iter().map(|child| child.path.clone()).zip(parts));
        }
        all
    }

    pub fn root_entitlement(&self, label: &str, total: &Resource) -> Entitlement {
        let (guaranteed, maximum) = (total.clone(), total.clone());
        let whole = Entitlement { guaranteed, maximum, guaranteed_share: 1.0, maximum_share: 1.0 };
        match self.scheduler {
            SchedulerKind::Fair => fair_bounds(&self.root, label, total, &whole),
            SchedulerKind::Capacity | SchedulerKind::Fifo => whole,
        }
    }

    /// Divides what `parent` is `due` among its present `children`, declared and created.
    ///
    /// Under a legacy auto-creating parent the guarantee goes to children in the order given
    /// until it runs out, so list the busy ones first.
    pub fn divide(
        &self,
        label: &str,
        total: &Resource,
        parent: &Queue,
        due: &Entitlement,
        children: &[&Queue],
    ) -> Vec<Entitlement> {
        if self.scheduler == SchedulerKind::Fair {
            return children.iter().map(|child| fair_bounds(child, label, total, due)).collect();
        }
        let partitions: Vec<_> = children.iter().map(|it| it.partitions.get(label)).collect();
        let all_or_nothing =
            parent.auto_creation.as_ref().is_some_and(|it| it.style != CreationStyle::Flexible);
        let mut parts = vec![Entitlement::default(); children.len()];
        for (name, size) in total.amounts() {
            // Working in fractions of one unit keeps the shares defined on an empty cluster.
            let scale = size.max(1) as f64;
            let (guaranteed, maximum) = match name {
                Resource::MEMORY => (due.guaranteed_share * scale, due.maximum_share * scale),
                _ => (due.guaranteed.get(name) as f64, due.maximum.get(name) as f64),
            };
            let maxima = partitions.iter().map(|partition| match bound(*partition, name) {
                Some(Amount::Percent(percent)) => maximum * percent / 100.0,
                Some(Amount::Absolute(amount)) if amount > 0 => maximum.min(amount as f64),
                _ => maximum,
            });
            let claims = partitions.iter().zip(maxima).map(|(partition, maximum)| Claim {
                wanted: partition.and_then(|it| it.capacity.get(name)),
                maximum,
                granted: 0.0,
            });
            let mut claims: Vec<_> = claims.collect();
            settle(&mut claims, guaranteed, all_or_nothing);
            for (part, claim) in parts.iter_mut().zip(claims) {
                part.record(name, size, &claim);
            }
        }
        parts
    }
}

/// One child's claim on one resource.
struct Claim {
    wanted: Option<Amount>,
    maximum: f64,
    granted: f64,
}

/// Absolute amounts come off first, percentages apply to what is left, and weights split the rest.
fn settle(claims: &mut [Claim], available: f64, all_or_nothing: bool) {
    let wanted = || claims.iter().filter_map(|claim| claim.wanted);
    let absolutes: f64 = wanted().filter_map(Amount::absolute).map(|it| it as f64).sum();
    let weights: f64 = wanted().filter_map(Amount::weight).sum();
    let shrink = if absolutes > available && !all_or_nothing { available / absolutes } else { 1.0 };

    let mut left = available;
    let mut serve = |due: &dyn Fn(Amount, f64) -> Option<f64>| {
        let pool = left;
        for claim in claims.iter_mut() {
            let Some(amount) = claim.wanted.and_then(|wanted| due(wanted, pool)) else { continue };
            let amount = amount.min(claim.maximum);
            let refused = all_or_nothing && amount > left + NUDGE;
            claim.granted = if refused { 0.0 } else { amount.min(left) };
            left -= claim.granted;
        }
    };
    serve(&|wanted, _| Some(wanted.absolute()? as f64 * shrink));
    serve(&|wanted, pool| Some(pool * wanted.percent()? / 100.0));
    serve(&|wanted, pool| Some(pool * wanted.weight().filter(|it| *it > 0.0)? / weights));
}

impl Entitlement {
    fn record(&mut self, name: &str, size: u64, claim: &Claim) {
        if name == Resource::MEMORY {
            let scale = size.max(1) as f64;
            (self.guaranteed_share, self.maximum_share) =
                (claim.granted / scale, claim.maximum / scale);
        }
        let whole = |amount: f64| size.min((amount + NUDGE) as u64);
        let guaranteed = match claim.wanted {
            _ if self.guaranteed_share == 0.0 => 0,
            Some(Amount::Weight(_)) => whole(claim.granted.round().min(claim.maximum)),
            _ => whole(claim.granted),
        };
        self.guaranteed = std::mem::take(&mut self.guaranteed).with(name, guaranteed);
        self.maximum = std::mem::take(&mut self.maximum).with(name, whole(claim.maximum));
    }
}

fn bound(partition: Option<&Partition>, resource: &str) -> Option<Amount> {
    partition?.maximum.get(resource)
}

fn fair_bounds(queue: &Queue, label: &str, total: &Resource, parent: &Entitlement) -> Entitlement {
    let partition = queue.partitions.get(label).or_else(|| queue.partitions.get(""));
    let maximum = total.amounts().fold(Resource::default(), |maximum, (name, size)| {
        let own = match bound(partition, name) {
            Some(Amount::Percent(percent)) => (size as f64 * percent / 100.0 + NUDGE) as u64,
            Some(Amount::Absolute(amount)) => amount,
            _ => size,
        };
        maximum.with(name, own.max(queue.minimum.get(name)).min(parent.maximum.get(name)))
    });
    let share = |amount: u64| (amount as f64 / total.memory_mb.max(1) as f64).min(1.0);
    let maximum_share = match bound(partition, Resource::MEMORY) {
        Some(Amount::Percent(percent)) => parent.maximum_share.min(percent / 100.0),
        Some(_) => share(maximum.memory_mb),
        None => parent.maximum_share,
    };
    let guaranteed_share = share(queue.minimum.memory_mb);
    Entitlement { guaranteed: queue.minimum.clone(), maximum, guaranteed_share, maximum_share }
}
