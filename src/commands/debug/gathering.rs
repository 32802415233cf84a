//! What goes into a bundle, and what stays out.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use creel_api::Api;
use creel_api::monitoring::{Examined, TargetGroup};
use creel_api::views::{App, Node};
use creel_model::{AppState, NodeState};
use futures_util::{StreamExt, stream};
use serde_json::Value;

use super::bundle::Bundle;

/// For any one part.
const PATIENCE: Duration = Duration::from_secs(30);
const CALLS_AT_ONCE: usize = 50;
const MOST_APPS_EXPLAINED: usize = 100;
const MOST_NODES_SCRAPED: usize = 50;

/// Text that a user or a plugin wrote, or that may quote them. A command line ends up in all.
const FREE_TEXT: [&str; 6] =
    ["cause", "diagnostics", "differences", "last_fault", "tags", "tracking_url"];

/// Files that hold a route's answer.
const ROUTES: [(&str, &[&str]); 6] = [
    ("subclusters.json", &["subclusters"]),
    ("failover.json", &["failover"]),
    ("timeline.json", &["timeline"]),
    ("queues.json", &["queues"]),
    ("plugins.json", &["plugins"]),
    ("plugin-history.json", &["plugins", "history"]),
];

/// Fails only if no router answers.
pub async fn gather(api: &Api) -> Result<Bundle> {
    let targets: Vec<TargetGroup> = in_time(api.get(&["targets"])).await?;
    let mut bundle = Bundle::default();
    bundle.add_json("targets.json", Ok(&targets));
    let answers = at_once(ROUTES.map(|(_, route)| api.get::<Value>(route))).await;
    for ((name, _), answer) in ROUTES.into_iter().zip(answers) {
        bundle.add_json(name, answer.map(without_free_text));
    }
    match in_time(api.apps()).await {
        Ok(apps) => add_apps(&mut bundle, api, apps).await,
        Err(error) => bundle.add("apps.json", Err(error)),
    }
    let nodes = in_time(api.nodes()).await;
    add_metrics(&mut bundle, api, &targets, nodes.as_deref().unwrap_or_default()).await;
    bundle.add_json("nodes.json", nodes);
    match in_time(api.get::<Vec<Examined>>(&["diagnoses"])).await {
        Ok(daemons) => daemons.into_iter().for_each(|it| add_diagnosis(&mut bundle, it)),
        Err(error) => bundle.add("settings and logs", Err(error)),
    }
    Ok(bundle)
}

async fn add_apps(bundle: &mut Bundle, api: &Api, mut apps: Vec<App>) {
    apps.sort_by_key(|app| app.submitted);
    // Hive names a job after its query, literals and all.
    apps.iter_mut().for_each(|app| app.name.clear());
    let listed = serde_json::to_value(&apps).map(without_free_text);
    bundle.add_json("apps.json", listed.map_err(Into::into));

    apps.retain(|app| !app.state.is_final());
    apps.sort_by_key(|app| app.state == AppState::Running);
    let whys = apps.iter().take(MOST_APPS_EXPLAINED).map(|app| api.why(app.id));
    // Those of a subcluster that is away have no answer, and `subclusters.json` says so.
    let whys = at_once(whys).await.into_iter().flatten().filter(|why| why.waiting);
    bundle.add_json("why.json", Ok(whys.collect::<Vec<_>>()));
}

/// Of every router and manager, and of some nodes, those in trouble first.
async fn add_metrics(bundle: &mut Bundle, api: &Api, targets: &[TargetGroup], nodes: &[Node]) {
    let mut daemons = Vec::new();
    for TargetGroup { targets, labels } in targets.iter().filter(|it| it.role() != "node") {
        let place = labels.values().cloned().collect::<Vec<_>>().join("-");
        daemons.extend(targets.iter().map(|address| (place.clone(), format!("http://{address}"))));
    }
    let mut nodes: Vec<_> = nodes.iter().collect();
    nodes.retain(|node| matches!(node.state, NodeState::Running | NodeState::Unhealthy));
    nodes.sort_by_key(|node| (node.state == NodeState::Running, node.health_report.is_empty()));
    let nodes = nodes.into_iter().take(MOST_NODES_SCRAPED);
    daemons.extend(nodes.map(|node| (format!("node-{}", node.subcluster), node.http.clone())));

    let scrapes = daemons.iter().map(|(_, url)| api.metrics(url));
    for ((place, url), page) in daemons.iter().zip(at_once(scrapes).await) {
        let name = file_name(place, url.rsplit("://").next().unwrap_or_default());
        bundle.add(&format!("metrics/{name}.prom"), page);
    }
}

fn add_diagnosis(bundle: &mut Bundle, daemon: Examined) {
    let place = [Some(daemon.role), daemon.subcluster].into_iter().flatten().collect::<Vec<_>>();
    let name = file_name(&place.join("-"), &daemon.rpc);
    let Some(it) = daemon.diagnosis else {
        let problem = anyhow!(daemon.problem.unwrap_or_default());
        return bundle.add(&format!("settings and log of {name}"), Err(problem));
    };
    let settings = format!("# Creel {}\n{}", it.version, it.settings);
    bundle.add(&format!("settings/{name}.toml"), Ok(settings));
    bundle.add(&format!("logs/{name}.log"), Ok(it.log.join("\n") + "\n"));
}

fn file_name(place: &str, address: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
    format!("{place}-{address}").replace(|c| !is_plain(c), "-")
}

fn without_free_text(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_free_text).collect(),
        Value::Object(fields) => {
            let kept = fields.into_iter().filter(|(key, _)| !FREE_TEXT.contains(&key.as_str()));
            kept.map(|(key, value)| (key, without_free_text(value))).collect()
        }
        plain => plain,
    }
}

async fn at_once<T>(
    calls: impl IntoIterator<Item = impl Future<Output = Result<T>>>,
) -> Vec<Result<T>> {
    stream::iter(calls).map(in_time).buffered(CALLS_AT_ONCE).collect().await
}

async fn in_time<T>(call: impl Future<Output = Result<T>>) -> Result<T> {
    let answer = tokio::time::timeout(PATIENCE, call).await.ok();
    answer.with_context(|| format!("no answer came in {PATIENCE:?}"))?
}
