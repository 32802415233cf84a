//! What an active manager shows Prometheus. A scrape reads the latest snapshot's counts.

mod loans;
pub(crate) mod queues;

use std::sync::Arc;
use std::time::Duration;

use creel_daemon::{Line, Metrics, Page, now};
use creel_model::NodeState;
use prometheus::Histogram;

use crate::lifecycle::{STAGES, Wait};
use crate::service::Service;
use crate::snapshot::Snapshot;

/// From a grant within the call that asked, to an hour in a full queue, in seconds.
const WAITS: [f64; 10] = [0.01, 0.1, 0.5, 1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0];

/// Those that the shell sets as it goes.
pub(crate) struct Meters {
    rounds: Histogram,
    master_waits: Histogram,
    task_waits: Histogram,
    pub launches: Line,
    pub announcements: Line,
}

impl Meters {
    pub fn new(metrics: &Metrics) -> Self {
        let rounds = metrics.latency(
            "creel_scheduler_round_duration_seconds",
            "How long the manager took over one batch of events, scheduling included.",
            &[],
        );
        let waits = metrics.histogram_with(
            "creel_allocation_wait_seconds",
            "From the ask for a container to its grant.",
            &["container"],
            &WAITS,
        );
        Self {
            rounds: rounds.with_label_values::<&str>(&[]),
            master_waits: waits.with_label_values(&["master"]),
            task_waits: waits.with_label_values(&["task"]),
            launches: metrics.line("launches"),
            announcements: metrics.line("announcements"),
        }
    }

    pub fn round_ended(&self, took: Duration, waits: impl Iterator<Item = Wait>) {
        self.rounds.observe(took.as_secs_f64());
        for Wait { for_master, lasted } in waits {
            let waits = if for_master { &self.master_waits } else { &self.task_waits };
            waits.observe(lasted.as_secs_f64());
        }
    }
}

/// `term` counts the times that a manager has taken the lead of this subcluster.
pub(crate) fn register(metrics: &Metrics, service: Arc<Service>, term: u32) {
    metrics.at_scrape(move |page| {
        let seen = service.core.snapshot();
        page.gauge("creel_manager_term", "Times that a manager has taken the lead here.", term);
        describe_apps(page, &seen);
        describe_nodes(page, &seen);
        describe_lease(page, &seen);
        describe_breaker(page, &seen, &service);
        loans::describe(page, &seen.census.loans);
        queues::describe(page, &seen, now());
        service.plugins.describe(page);
    });
}

fn describe_apps(page: &mut Page, Snapshot { status, census, .. }: &Snapshot) {
    page.gauge(
        "creel_pending_apps",
        "Accepted apps whose ApplicationMaster has not registered.",
        status.pending_apps,
    );
    page.gauge(
        "creel_running_apps",
        "Apps whose ApplicationMaster has registered.",
        status.running_apps,
    );
    page.gauge(
        "creel_containers",
        "Containers that are granted or running.",
        census.containers.saturating_sub(census.loans.borrowed.values().sum()) as f64,
    );
    let stages = STAGES.map(|stage| ([stage], census.stages.get(stage)));
    page.gauges(
        "creel_apps",
        "Apps at each stage of their lives.",
        ["stage"],
        stages.map(|(stage, count)| (stage, count.map_or(0.0, |it| it.members as f64))),
    );
    page.gauges(
        "creel_app_stage_age_seconds",
        "The longest that an app has been at a stage.",
        ["stage"],
        stages.map(|(at, count)| (at, count.map_or(0.0, |it| (now() - it.oldest).as_secs_f64()))),
    );
}

fn describe_nodes(page: &mut Page, seen: &Snapshot) {
    let states = NodeState::ALL.iter().map(|it| ([it.as_str()], seen.count_nodes(*it).into()));
    page.gauges("creel_nodes", "Nodes in each state.", ["state"], states);
    page.gauge("creel_usable_nodes", "Nodes that can take containers.", seen.status.nodes);
}

fn describe_lease(page: &mut Page, Snapshot { status, census, .. }: &Snapshot) {
    page.gauge("creel_lease_held", "1 if the manager may launch attempts.", status.leased);
    page.gauge(
        "creel_lease_remaining_seconds",
        "How much longer the manager's lease holds.",
        census.lease_ends.map_or(0.0, |ends| (ends - now()).as_secs_f64()),
    );
}

fn describe_breaker(page: &mut Page, Snapshot { census, .. }: &Snapshot, service: &Service) {
    let limits = [
        (["active-apps"], census.active_apps_limit, census.active_apps >= census.active_apps_limit),
        (["event-backlog"], service.config.limits.event_backlog, service.overload().is_some()),
    ];
    page.gauges(
        "creel_breaker_open",
        "1 while this limit keeps new apps out.",
        ["limit"],
        limits.map(|(name, _, is_open)| (name, is_open.into())),
    );
    page.gauges(
        "creel_breaker_limit",
        "The number at which the breaker opens.",
        ["limit"],
        limits.map(|(name, limit, _)| (name, limit as f64)),
    );
    page.gauge(
        "creel_active_apps",
        "Apps that count against `limits.active-apps`.",
        census.active_apps as f64,
    );
}
