//! Gauges, read from the snapshot at each scrape.

use creel_daemon::Metrics;
use creel_model::NodeState;

use crate::shell::Handle;

pub(crate) fn register(metrics: &Metrics, handle: Handle) {
    let pending = metrics.gauge(
        "creel_pending_apps",
        "Accepted apps whose ApplicationMaster has not registered.",
        &[],
    );
    let running =
        metrics.gauge("creel_running_apps", "Apps whose ApplicationMaster has registered.", &[]);
    let containers =
        metrics.gauge("creel_containers", "Containers that are granted or running.", &[]);
    let nodes = metrics.gauge("creel_nodes", "Nodes in each state.", &["state"]);
    let leased = metrics.gauge("creel_lease_held", "1 if the manager may launch attempts.", &[]);
    metrics.before_scrape(move || {
        let snapshot = handle.snapshot();
        let unlabelled: &[&str] = &[];
        pending.with_label_values(unlabelled).set(snapshot.status.pending_apps.into());
        running.with_label_values(unlabelled).set(snapshot.status.running_apps.into());
        containers.with_label_values(unlabelled).set(snapshot.containers.len() as f64);
        leased.with_label_values(unlabelled).set(snapshot.status.leased.into());
        for state in NodeState::ALL {
            nodes.with_label_values(&[state.as_str()]).set(snapshot.count_nodes(*state).into());
        }
    });
}
