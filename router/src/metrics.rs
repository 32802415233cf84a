//! Gauges, read at each scrape from what the members last said.

use std::sync::Arc;

use creel_daemon::{Metrics, now};

use crate::Router;
use crate::home::Stage;

pub(crate) fn register(metrics: &Metrics, router: Arc<Router>) {
    let by_subcluster = |name, help| metrics.gauge(name, help, &["subcluster"]);
    let up = by_subcluster("creel_subcluster_up", "1 if the subcluster's manager is answering.");
    let pending = by_subcluster("creel_subcluster_pending_apps", "Apps that have not started.");
    let running = by_subcluster("creel_subcluster_running_apps", "Apps that have started.");
    let nodes = by_subcluster("creel_subcluster_nodes", "Nodes that can take containers.");
    let backlog = metrics.backlog("deliveries");
    metrics.before_scrape(move || {
        let waiting = router.homes.matching(|home| home.stage == Stage::Delivering);
        let oldest = waiting.iter().map(|home| now() - home.report.submitted).max();
        backlog.set(waiting.len(), oldest.unwrap_or_default());
        for (name, member) in &router.members {
            let (contact, label) = (member.contact(), [name]);
            let undelivered = waiting.iter().filter(|home| home.subcluster == *name).count();
            up.with_label_values(&label).set(contact.problem.is_none().into());
            pending
                .with_label_values(&label)
                .set(f64::from(contact.status.pending_apps) + undelivered as f64);
            running.with_label_values(&label).set(contact.status.running_apps.into());
            nodes.with_label_values(&label).set(contact.status.nodes.into());
        }
    });
}
