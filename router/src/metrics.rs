//! Gauges, read at each scrape from what the members last said.

use std::sync::Arc;

use creel_api::views::SubclusterState;
use creel_daemon::{Metrics, now};
use prometheus::{Gauge, IntCounterVec};

use crate::Router;
use crate::home::Stage;

/// Those that the reconciler sets as it goes.
pub(crate) struct Gauges {
    pub reconciler: Gauge,
    pub moves: IntCounterVec,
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
        Self { reconciler: reconciler.with_label_values::<&str>(&[]), moves }
    }
}

pub(crate) fn register(metrics: &Metrics, router: Arc<Router>) {
    let by_subcluster = |name, help| metrics.gauge(name, help, &["subcluster"]);
    let up = by_subcluster("creel_subcluster_up", "1 if the subcluster's manager is answering.");
    let pending = by_subcluster("creel_subcluster_pending_apps", "Apps that have not started.");
    let running = by_subcluster("creel_subcluster_running_apps", "Apps that have started.");
    let nodes = by_subcluster("creel_subcluster_nodes", "Nodes that can take containers.");
    let state = metrics.gauge(
        "creel_subcluster_state",
        "1 for the state that a subcluster is in.",
        &["subcluster", "state"],
    );
    let backlog = metrics.backlog("deliveries");
    metrics.before_scrape(move || {
        let waiting = router.homes.matching(|home| home.stage == Stage::Delivering);
        let oldest = waiting.iter().map(|home| now() - home.value.since).max();
        backlog.set(waiting.len(), oldest.unwrap_or_default());
        for (name, member) in &router.members {
            let (contact, label) = (member.contact(), [name]);
            let undelivered = waiting.iter().filter(|home| home.value.subcluster == *name).count();
            let (current, _) = router.state_of(member);
            for each in SubclusterState::ALL {
                state.with_label_values(&[name, each.as_str()]).set((*each == current).into());
            }
            up.with_label_values(&label).set(contact.problem.is_none().into());
            pending
                .with_label_values(&label)
                .set(f64::from(contact.status.pending_apps) + undelivered as f64);
            running.with_label_values(&label).set(contact.status.running_apps.into());
            nodes.with_label_values(&label).set(contact.status.nodes.into());
        }
    });
}
