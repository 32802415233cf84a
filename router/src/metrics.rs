//! What a router shows Prometheus. A scrape reads what the members last said.

use std::sync::{Arc, Mutex};

use creel_api::member::Status;
use creel_api::views::SubclusterState;
use creel_daemon::{Count, Metrics, Page, Roll, lock, now};
use creel_releases::describe_plugins;
use prometheus::{Gauge, IntCounterVec};

use crate::Router;
use crate::home::{Home, Stage};
use crate::member::Member;

const DELIVERING: &str = "delivering";
const DELIVERED: &str = "delivered";
const LEAVING: &str = "leaving";
const KILLING: &str = "killing";

/// The apps that have not ended, by subcluster and stage.
type Homes = Roll<String, (String, &'static str)>;

/// Those that the router sets as it goes.
pub(crate) struct Gauges {
    pub reconciler: Gauge,
    pub moves: IntCounterVec,
    homes: Arc<Mutex<Homes>>,
}

impl Gauges {
    pub fn new(metrics: &Metrics) -> Self {
        let reconciler = metrics.gauge(
            "creel_router_reconciler",
            "1 on the router that is elected to reconcile.",
            &[],
        );
        let moves = metrics.counter(
            "creel_failover_moves_total",
            "Apps moved away from a subcluster.",
            &["subcluster"],
        );
        Self { reconciler: reconciler.with_label_values::<&str>(&[]), moves, homes: Arc::default() }
    }

    /// Counts home records as they change, so that no scrape walks them.
    pub fn home_counter(&self) -> impl Fn(&str, Option<&Home>) + Send + Sync + use<> {
        let homes = self.homes.clone();
        move |name, home| {
            let place = home.and_then(|home| {
                let (stage, since) = match home.stage {
                    Stage::Delivering => (DELIVERING, home.since),
                    Stage::Delivered => (DELIVERED, home.since),
                    Stage::Leaving => (LEAVING, now()),
                    Stage::Killing { .. } => (KILLING, now()),
                    Stage::Ended => return None,
                };
                Some(((home.subcluster.clone(), stage), since))
            });
            lock(&homes).put(name.into(), place);
        }
    }
}

pub(crate) fn register(metrics: &Metrics, router: Arc<Router>) {
    for name in router.members.keys() {
        router.gauges.moves.with_label_values(&[name]);
        router.global.rebalanced.with_label_values(&[name]);
    }
    let backlogs = [("deliveries", DELIVERING), ("evictions", LEAVING), ("kills", KILLING)];
    let backlogs = backlogs.map(|(queue, stage)| (metrics.backlog(queue), stage));
    metrics.at_scrape(move |page| {
        let homes = lock(&router.gauges.homes).counts();
        for (backlog, stage) in &backlogs {
            let counts = homes.iter().filter(|((_, at), _)| at == stage).map(|(_, count)| *count);
            let all = counts.fold(Count { members: 0, oldest: now() }, Count::merge);
            backlog.set(all.members, now() - all.oldest);
        }
        let apps_at = |member: &Member, stage| {
            homes.get(&(member.name.clone(), stage)).map_or(0.0, |count| count.members as f64)
        };
        describe_members(page, &router, apps_at);
        describe_states(page, &router);
        describe_stock(page, &router);
        describe_plugins(page, &router.plugins.gate.standings());
        let version = router.client_settings.present().version as f64;
        page.gauge("creel_client_settings_version", "The version that clients are given.", version);
        let held = router.controls().hold_failover;
        page.gauge("creel_failover_held", "1 while an operator holds failover.", held);
    });
}

fn describe_members(
    page: &mut Page,
    router: &Router,
    apps_at: impl Fn(&Member, &'static str) -> f64,
) {
    let mut each = |name: &str, help: &str, figure: &dyn Fn(&Member, &Status) -> f64| {
        let members = router.members.values();
        let samples = members.map(|it| ([&it.name], figure(it, &it.contact().status)));
        page.gauges(&format!("creel_subcluster_{name}"), help, ["subcluster"], samples);
    };
    each("up", "1 if the subcluster's manager is answering.", &|it, _| it.is_present().into());
    each("managers", "Creel managers that the settings list.", &|it, _| it.managers.len() as f64);
    each("pending_apps", "Apps that have not started.", &|member, status| {
        f64::from(status.pending_apps) + apps_at(member, DELIVERING)
    });
    each("running_apps", "Apps that have started.", &|_, status| status.running_apps.into());
    each("homed_apps", "Live apps that the federation has placed there.", &|member, _| {
        [DELIVERING, DELIVERED, LEAVING, KILLING].map(|stage| apps_at(member, stage)).iter().sum()
    });
    each("nodes", "Nodes that can take containers.", &|_, status| status.nodes.into());
    each("capacity_memory_bytes", "Memory of those nodes.", &|_, it| it.capacity.memory_bytes());
    each("capacity_vcores", "Vcores of those nodes.", &|_, it| it.capacity.vcores as f64);
    each("used_memory_bytes", "Memory that containers hold.", &|_, it| it.used.memory_bytes());
    each("used_vcores", "Vcores that containers hold.", &|_, it| it.used.vcores as f64);
    each("division_age_seconds", "Time since it had its present parts of the queues.", &|it, _| {
        router.global.lag_of(&it.name).as_secs_f64()
    });
    each("lease_epoch", "Times that the subcluster has returned from being lost.", &|member, _| {
        router.leases.cached(&member.name).map_or(0.0, |lease| lease.value.epoch as f64)
    });
}

fn describe_states(page: &mut Page, router: &Router) {
    let members = router.members.values().map(|member| (member, router.state_of(member).0));
    let members: Vec<_> = members.collect();
    let states = members.iter().flat_map(|(member, current)| {
        let all = SubclusterState::ALL.iter();
        all.map(move |state| ([&member.name, state.as_str()], (state == current).into()))
    });
    page.gauges(
        "creel_subcluster_state",
        "1 for the state that a subcluster is in.",
        ["subcluster", "state"],
        states,
    );

    let room = |(member, state): &(&Member, _)| match state {
        SubclusterState::Running | SubclusterState::Standby | SubclusterState::Degraded => {
            let status = &member.contact().status;
            (status.capacity.memory_bytes() - status.used.memory_bytes()).max(0.0)
        }
        _ => 0.0,
    };
    let rooms: Vec<_> = members.iter().map(|entry| (&entry.0.name, room(entry))).collect();
    let all: f64 = rooms.iter().map(|(_, room)| room).sum();
    // A lone subcluster is not expected to fail over.
    let spares = rooms.iter().filter(|_| rooms.len() > 1).map(|(name, own)| ([*name], all - own));
    page.gauges(
        "creel_subcluster_spare_memory_bytes",
        "Free memory in the other subclusters that would take this one's apps.",
        ["subcluster"],
        spares,
    );
}

/// What a Creel manager would say of itself, under the same names, so that its alerts work.
fn describe_stock(page: &mut Page, router: &Router) {
    let stock = router.members.values().filter(|member| member.is_stock());
    let breakers = stock.map(|member| {
        ([member.name.as_str(), "active-apps"], member.contact().status.full.is_some().into())
    });
    page.gauges(
        "creel_breaker_open",
        "1 while this limit keeps new apps out.",
        ["subcluster", "limit"],
        breakers,
    );
}
