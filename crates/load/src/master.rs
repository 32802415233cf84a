//! An ApplicationMaster that keeps its share of containers, or always wants more.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use anyhow::Result;
use creel_model::{Allocation, Ask, ContainerId, ExitStatus, Location};
use rustc_hash::FxHashSet;

use crate::app::App;
use crate::site::{Load, Site, next_tick};
use crate::workload::{container_size, node_id};

/// A backlog is this many times an app's share, which is more than it can get between two calls.
const BACKLOG: u32 = 2;

pub(crate) struct Master {
    site: Arc<Site>,
    number: usize,
    /// The hosts that it prefers and their racks, with how many of those hosts each stands for.
    places: BTreeMap<Location, u32>,
    held: FxHashSet<ContainerId>,
    /// Asked for and not yet received. `None` if the server may have lost count.
    awaited: Option<u32>,
}

impl Master {
    /// `racks` has each node's.
    pub fn new(site: Arc<Site>, number: usize, racks: &[String]) -> Self {
        let mut places = BTreeMap::new();
        for node in site.workload.nodes_named_by(number) {
            places.insert(Location::Host(node_id(node).host.to_string()), 1);
            *places.entry(Location::Rack(racks[node].clone())).or_default() += 1;
        }
        Self { site, number, places, held: FxHashSet::default(), awaited: Some(0) }
    }

    pub async fn run(mut self, mut app: App) -> Result<()> {
        let interval = self.site.workload.poll;
        let mut tick = Instant::now() + interval.mul_f64(rand::random());
        while self.site.pause_until(tick).await {
            let wanted = self.wanted().filter(|wanted| Some(*wanted) != self.awaited);
            let asks = wanted.map(|count| self.asks(count)).unwrap_or_default();
            self.awaited = wanted.or(self.awaited);
            match app.allocate(asks, Vec::new()).await? {
                Some(reply) => self.receive(reply)?,
                None => self.awaited = None,
            }
            tick = next_tick(tick, interval);
        }
        app.finish().await
    }

    /// A count replaces the last, so restating one while grants are on their way would get too many.
    fn wanted(&self) -> Option<u32> {
        let share = self.site.workload.share_of(self.number);
        match self.site.load() {
            Load::Saturating { .. } => Some(BACKLOG * share.max(1)),
            _ if self.awaited > Some(0) => None,
            _ => Some(share.saturating_sub(self.held.len() as u32)),
        }
    }

    /// Each container prefers a third of the app's hosts, as a block has three copies.
    fn asks(&self, count: u32) -> Vec<Ask> {
        let anywhere = Ask::anywhere(container_size(self.number), count);
        let nearby = self.places.iter().map(|(place, hosts)| Ask {
            location: place.clone(),
            count: (count * hosts).div_ceil(3).min(count),
            ..anywhere.clone()
        });
        nearby.chain([anywhere.clone()]).collect()
    }

    fn receive(&mut self, Allocation { granted, completed, .. }: Allocation) -> Result<()> {
        self.site.start_containers(&granted)?;
        self.held.extend(granted.iter().map(|container| container.id));
        self.awaited = self.awaited.map(|count| count.saturating_sub(granted.len() as u32));
        let tally = &self.site.tally;
        for status in completed.iter().filter(|status| self.held.remove(&status.id)) {
            let count =
                if status.exit == ExitStatus::SUCCESS { &tally.completed } else { &tally.lost };
            count.fetch_add(1, Relaxed);
        }
        Ok(())
    }
}
