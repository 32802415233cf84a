//! What every role tells Prometheus.

use crate::harness::{Federation, get, metric, wait_until};

const DASHBOARD: &str = include_str!("../../dashboards/overview.json");

#[test]
fn every_role_is_healthy_and_shows_its_backlog_and_a_waiting_app_is_counted() {
    let federation =
        Federation::with_config("[subclusters.empty]\nnodes = 0\n[subclusters.east]\nnodes = 1");
    let (router, subclusters) = (&federation.roles.routers[0], &federation.roles.subclusters);
    let managers = subclusters.values().flat_map(|subcluster| &subcluster.managers);
    for role in managers.chain(federation.nodes()).chain([router]) {
        assert_eq!(get(&format!("{}/healthz", role.http)).status, 200);
        assert!(get(&format!("{}/metrics", role.http)).body.contains("\ncreel_event_backlog{"));
    }

    federation.detach(&["--subcluster", "empty", "--", "true"]);
    wait_until("the app to count as pending", || {
        metric(&router.http, "creel_subcluster_pending_apps{subcluster=\"empty\"}") == 1.0
    });
    assert_eq!(metric(&subclusters["empty"].managers[0].http, "creel_pending_apps"), 1.0);

    let served = get(&format!("{}/metrics", router.http)).body;
    let dashboard: serde_json::Value = serde_json::from_str(DASHBOARD).unwrap();
    for panel in dashboard["panels"].as_array().unwrap() {
        let query = panel["targets"][0]["expr"].as_str().unwrap();
        let name = query.split(['(', ')']).find(|word| word.starts_with("creel_")).unwrap();
        assert!(served.contains(&format!("\n{name}{{")), "{name} is not served");
    }
}
