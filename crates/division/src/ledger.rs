//! The room that a round's moves have yet to take.

use std::collections::BTreeMap;

use creel_model::{QueueLoad, Resource};
use creel_queues::{QueueConfig, lineage};

use crate::contest::{Claim, contest};
use crate::tree::Node;
use crate::{Site, Waiter};

/// In mebibytes. Any idle room is better than what others must first give back.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Room {
    Lent(i64),
    Idle(u64),
}

pub(crate) struct Ledger<'a> {
    sites: &'a [Site],
    is_global: bool,
    /// By queue: the memory that one of its apps is likely to take once it runs.
    typical: BTreeMap<&'a str, u64>,
    idle: Vec<Resource>,
    /// What a queue's maximum leaves: in one site or, with global queues, in all.
    headroom: BTreeMap<(Option<usize>, String), Resource>,
    /// By leaf: the memory that it lacks of its global share.
    owed: BTreeMap<String, f64>,
    /// By site: the memory that queues hold beyond their global shares.
    lent: Vec<f64>,
}

impl<'a> Ledger<'a> {
    pub fn open(sites: &'a [Site], global: Option<&QueueConfig>, waiters: &[Waiter<'a>]) -> Self {
        let mut waiting = BTreeMap::<&str, u64>::new();
        waiters.iter().for_each(|waiter| *waiting.entry(waiter.queue).or_default() += 1);
        let typical = waiting.iter().map(|(queue, waiting)| {
            let started = total(sites, queue, |it| it.apps.into()).saturating_sub(*waiting);
            (*queue, total(sites, queue, |it| it.used.memory_mb) / started.max(1))
        });
        let idle = |site: &Site| {
            site.queue("root").map(|root| less(&site.load.capacity, &root.used)).unwrap_or_default()
        };
        let mut ledger = Self {
            sites,
            is_global: global.is_some(),
            typical: typical.collect(),
            idle: sites.iter().map(idle).collect(),
            headroom: BTreeMap::new(),
            owed: BTreeMap::new(),
            lent: vec![0.0; sites.len()],
        };
        match global {
            Some(config) => ledger.enter_global_queues(&Node::root(config, sites), &waiting),
            None => ledger.enter_local_queues(),
        }
        ledger
    }

    fn enter_local_queues(&mut self) {
        for (index, site) in self.sites.iter().enumerate() {
            for (path, queue) in &site.load.queues {
                self.headroom
                    .insert((Some(index), path.clone()), less(&queue.maximum, &queue.used));
            }
        }
    }

    fn enter_global_queues(&mut self, root: &Node, waiting: &BTreeMap<&str, u64>) {
        // A waiting app asks for its master alone, and for the rest only once it runs.
        let mut unspoken = BTreeMap::<&str, u64>::new();
        for (queue, count) in waiting {
            let amount = count.saturating_mul(self.typical[queue]);
            lineage(queue).for_each(|path| *unspoken.entry(path).or_default() += amount);
        }
        let sites = self.sites;
        let wanted = |node: &Node| {
            let unspoken = unspoken.get(node.path.as_str()).copied().unwrap_or(0);
            total(sites, &node.path, |it| it.wanted.memory_mb) as f64 + unspoken as f64
        };
        self.enter_share(root, root.global.maximum.memory_mb as f64, &wanted);
        for node in root.all().skip(1) {
            let mut headroom = node.global.maximum.clone();
            sites.iter().filter_map(|it| it.queue(&node.path)).for_each(|it| headroom -= &it.used);
            self.headroom.insert((None, node.path.clone()), headroom);
        }
    }

    /// `share` is the memory that `node` would have in one cluster.
    fn enter_share(&mut self, node: &Node, share: f64, wanted: &impl Fn(&Node) -> f64) {
        if node.children.is_empty() {
            let used = total(self.sites, &node.path, |it| it.used.memory_mb) as f64;
            self.owed.insert(node.path.clone(), share - used);
            let excess = ((used - share) / used.max(1.0)).max(0.0);
            for (site, lent) in self.sites.iter().zip(&mut self.lent) {
                *lent += site.queue(&node.path).map_or(0.0, |it| it.used.memory_mb as f64 * excess);
            }
        }
        let claim = |child: &Node| {
            let reach = child.reach(Resource::MEMORY, wanted);
            let (weight, floor) =
                (child.weight_for(Resource::MEMORY), child.floor_for(Resource::MEMORY));
            Claim { weight, floor, reach, used: vec![0.0], wanted: vec![reach] }
        };
        let claims: Vec<_> = node.children.iter().map(claim).collect();
        let shares = contest(&[share], &claims.iter().collect::<Vec<_>>());
        for (child, share) in node.children.iter().zip(shares) {
            self.enter_share(child, share[0], wanted);
        }
    }

    pub fn owes(&self, waiter: &Waiter) -> bool {
        self.owed.get(waiter.queue).is_some_and(|owed| *owed >= waiter.master.memory_mb as f64)
    }

    /// Room only shrinks, so a site that has none is dropped from `targets`.
    pub fn roomiest(
        &self,
        waiter: &Waiter,
        targets: &mut Vec<usize>,
        may_go: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let mut best = None;
        targets.retain(|&to| {
            !may_go(to)
                || self
                    .room(waiter, to)
                    .inspect(|room| best = best.max(Some((*room, to))))
                    .is_some()
        });
        best.map(|(_, to)| to)
    }

    fn room(&self, waiter: &Waiter, to: usize) -> Option<Room> {
        let fits = |room: &Resource| self.sites[to].fits(waiter.master, room);
        if !self.maxima(waiter, to).filter_map(|it| self.headroom.get(&it)).all(fits) {
            return None;
        }
        if fits(&self.idle[to]) {
            return Some(Room::Idle(self.idle[to].memory_mb));
        }
        let own = self.sites[to].queue(waiter.queue).map_or(0, |queue| queue.used.memory_mb);
        let others = self.sites[to].queue("root")?.used.memory_mb.saturating_sub(own);
        (self.owes(waiter) && others >= waiter.master.memory_mb)
            .then(|| Room::Lent(self.lent[to] as i64))
    }

    pub fn book(&mut self, waiter: &Waiter, to: usize) {
        let size = waiter.master.clone().max_each(&Resource::new(self.typical[waiter.queue], 0));
        self.lent[to] -= size.memory_mb.saturating_sub(self.idle[to].memory_mb) as f64;
        self.idle[to] -= &size;
        if let Some(owed) = self.owed.get_mut(waiter.queue) {
            *owed -= size.memory_mb as f64;
        }
        for maximum in self.maxima(waiter, to) {
            self.headroom.entry(maximum).and_modify(|headroom| *headroom -= &size);
        }
    }

    /// The keys of the maxima that would bound an app in a site.
    fn maxima<'w>(
        &self,
        waiter: &Waiter<'w>,
        to: usize,
    ) -> impl Iterator<Item = (Option<usize>, String)> + use<'w> {
        let scope = (!self.is_global).then_some(to);
        lineage(waiter.queue).map(move |path| (scope, path.to_owned()))
    }
}

fn total(sites: &[Site], queue: &str, amount: fn(&QueueLoad) -> u64) -> u64 {
    sites.iter().filter_map(|site| site.queue(queue)).map(amount).fold(0, u64::saturating_add)
}

fn less(whole: &Resource, taken: &Resource) -> Resource {
    let mut left = whole.clone();
    left -= taken;
    left
}
