//! Every query in `dashboards/`, put to a live Prometheus as Grafana would put it.

use regex::Regex;
use serde_json::Value;

use super::read;
use super::servers::{Servers, quicken};

const DASHBOARDS: [&str; 4] = ["overview", "subcluster", "queues", "plugins"];
const BUILT_IN: [(&str, &str); 3] =
    [("$__rate_interval", "30s"), ("$__interval", "2s"), ("$__range", "10m")];

/// `subcluster` is picked where a dashboard shows only one.
pub fn assert_all_have_had_data(servers: &Servers, subcluster: &str) {
    let of_dashboards = DASHBOARDS.into_iter().flat_map(|name| of_dashboard(name, subcluster));
    let mut queries: Vec<_> = of_dashboards.chain(of_alerts(servers)).collect();
    assert!(queries.len() > 100, "only {} queries were found", queries.len());
    queries.retain(|query| !servers.has_had_data(query));
    assert!(queries.is_empty(), "these gave no data:\n{}", queries.join("\n"));
}

fn of_dashboard(name: &str, subcluster: &str) -> Vec<String> {
    let dashboard: Value = serde_json::from_str(&read(&format!("dashboards/{name}.json"))).unwrap();
    assert_eq!(dashboard["uid"], format!("creel-{name}"));
    let variables = list(&dashboard["templating"]["list"]).filter(|it| it["type"] == "query");
    let panels = list(&dashboard["panels"]).flat_map(|panel| list(&panel["targets"]));
    let shown = panels.chain(list(&dashboard["annotations"]["list"])).map(|it| text(&it["expr"]));

    let label_values = Regex::new(r"^label_values\((.*), (\w+)\)$").unwrap();
    let offered = variables.clone().map(|variable| {
        label_values.replace(text(&variable["query"]), "count by ($2) ($1)").into_owned()
    });
    let picks: Vec<_> = variables
        .map(|it| {
            (format!("${}", text(&it["name"])), it["allValue"].as_str().unwrap_or(subcluster))
        })
        .chain(BUILT_IN.map(|(name, value)| (name.into(), value)))
        .collect();
    let fill_in =
        |query: String| picks.iter().fold(query, |query, (name, value)| query.replace(name, value));
    shown.map(quicken).chain(offered).map(fill_in).collect()
}

/// Without the comparison at the end, which lets data through only while the alert is due.
fn of_alerts(servers: &Servers) -> Vec<String> {
    let comparison = Regex::new(r"^(.*) (==|>=|>) [\d.e+]+$").unwrap();
    let groups = servers.api("rules", &[]);
    let measure = |rule: &Value| {
        assert_eq!(rule["health"], "ok", "{rule}");
        comparison.captures(text(&rule["query"])).expect("an alert ends in a comparison")[1].into()
    };
    list(&groups["groups"]).flat_map(|group| list(&group["rules"])).map(measure).collect()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> + Clone {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
