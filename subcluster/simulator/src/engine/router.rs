//! The router's part in a federated run: it routes, divides the queues, and moves waiting apps.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use creel_api::find_queue;
use creel_config::FailoverMode;
use creel_division::{Move, ROUND, Site, Waiter, choose_moves, divide, is_due};
use creel_model::{Submission, Time};
use creel_policy::{RoutingPolicy, RoutingRequest};
use creel_scheduler::AppSpec;

use super::Engine;
use crate::input::Layout;
use crate::report::Traffic;

pub(super) struct Router<'a> {
    pub(super) layout: &'a Layout,
    routing: Box<dyn RoutingPolicy>,
    /// By subcluster.
    pub(super) members: Vec<Member>,
    last_round: Time,
}

#[derive(Default)]
pub(super) struct Member {
    barred: BTreeSet<String>,
    pub(super) down_since: Option<Time>,
    pub(super) traffic: Traffic,
}

impl<'a> Router<'a> {
    pub(super) fn new(layout: &'a Layout, routing: Box<dyn RoutingPolicy>) -> Self {
        let members = layout.subclusters.iter().map(|subcluster| Member {
            barred: layout.federation.barred(&subcluster.name, &subcluster.labels),
            ..Member::default()
        });
        Self { layout, routing, members: members.collect(), last_round: Time(0) }
    }

    pub(super) fn allows(&self, queue: &str, home: usize) -> bool {
        let subcluster = &self.layout.subclusters[home];
        self.layout.federation.barring(queue, &subcluster.name, &subcluster.labels).is_none()
    }

    pub(super) fn up(&self) -> impl Iterator<Item = usize> {
        (0..self.members.len()).filter(|home| self.members[*home].down_since.is_none())
    }
}

impl Engine<'_> {
    /// The subclusters to offer an app to, best first. `None` without a federation.
    pub(super) fn route(&mut self, spec: &AppSpec) -> Option<Vec<usize>> {
        let router = self.router.as_mut()?;
        let standing = |home: usize| {
            let (subcluster, queues) =
                (&router.layout.subclusters[home], self.schedulers[home].queue_reports());
            let root = &queues[0];
            creel_policy::Subcluster {
                name: subcluster.name.clone(),
                nodes: subcluster.nodes.len() as u32,
                capacity: root.maximum.clone(),
                used: root.used.clone(),
                pending: root.pending.clone(),
                running_apps: root.running_apps,
                pending_apps: root.pending_apps,
                queue: find_queue(&queues, &spec.queue).map(Into::into),
                ..Default::default()
            }
        };
        let app = creel_policy::App {
            id: spec.id,
            queue: spec.queue.clone(),
            size: spec.master_asks.first().map(|ask| ask.size.clone()).unwrap_or_default(),
            label: spec.label.clone(),
            ..Default::default()
        };
        let request =
            RoutingRequest { now: self.now, app, subclusters: router.up().map(standing).collect() };
        let Ok(ranked) = router.routing.rank(&request) else { return Some(router.up().collect()) };
        Some(ranked.iter().filter_map(|name| router.layout.find(name).ok()).collect())
    }

    /// No round is needed while nothing changes and nobody waits.
    pub(super) fn next_round(&self) -> Option<Time> {
        let last = self.router.as_ref()?.last_round;
        let is_needed = self.last_change >= last || !self.unstarted.is_empty();
        (is_needed || self.has_stranded_apps()).then(|| last + ROUND)
    }

    pub(super) fn hold_round(&mut self) {
        self.fail_over();
        let Some(router) = &mut self.router else { return };
        router.last_round = Time(self.now.0 - self.now.0 % ROUND.as_millis() as u64);
        let (settings, homes) = (&router.layout.federation, Vec::from_iter(router.up()));
        let site = |home: &usize| Site {
            load: self.schedulers[*home].load(),
            barred: router.members[*home].barred.clone(),
            takes_new_apps: true,
        };
        let sites: Vec<_> = homes.iter().map(site).collect();
        if settings.global_queues {
            for (home, parts) in homes.iter().zip(divide(self.queues, &sites)) {
                if **self.schedulers[*home].parts() != parts {
                    self.schedulers[*home].set_parts(Arc::new(parts), self.now);
                }
            }
        }
        for (app, to) in self.rebalancing(&homes, &sites) {
            if self.transfer(app, to) {
                self.masters.entry(app).and_modify(|master| master.rebalanced += 1);
            }
        }
    }

    /// Apps, each with the subcluster that it should move to.
    fn rebalancing(&self, homes: &[usize], sites: &[Site]) -> Vec<(usize, usize)> {
        let layout = self.router.as_ref().map(|router| router.layout);
        let Some(layout) = layout.filter(|it| it.federation.rebalance) else { return Vec::new() };
        let waiter = |app: &usize| {
            let (master, spec) = (&self.masters[app], &self.scenario.apps[*app]);
            let site = homes.binary_search(&master.home).ok()?;
            Some((*app, Waiter { site, queue: &master.queue, master: spec.master.as_ref()? }))
        };
        let mut waiting: Vec<_> = self.unstarted.iter().filter_map(waiter).collect();
        waiting.sort_by_key(|(app, _)| Reverse(self.scenario.apps[*app].priority.unwrap_or(0)));
        let (apps, waiters): (Vec<_>, Vec<_>) = waiting.into_iter().unzip();
        let may_go = |Move { waiter, .. }| {
            let (master, app) = (&self.masters[&apps[waiter]], &self.scenario.apps[apps[waiter]]);
            is_due(self.now - master.since, master.rebalanced, layout.federation.rebalance_after)
                && app.label.is_none()
                && !app.tags.iter().any(|tag| tag.starts_with(Submission::SUBCLUSTER_TAG))
                && layout.failover.mode_of(&master.queue, &app.tags) != FailoverMode::Never
        };
        let global = layout.federation.global_queues.then_some(self.queues);
        let moves = choose_moves(sites, global, &waiters, may_go);
        moves.into_iter().map(|it| (apps[it.waiter], homes[it.to])).collect()
    }
}
