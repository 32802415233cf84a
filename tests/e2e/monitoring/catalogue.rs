//! `docs/metrics.md` and the live daemons say the same.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use creel_protocol::calls::GetGroupsForUser;
use regex::Regex;

use super::{read, tool};
use crate::harness::{Federation, Run, eventually, get, metric, wait_until};
use crate::releases::fixture;

type Labels = BTreeSet<String>;

const CONFIG: &str = "
    subclusters = { east.nodes = 1, empty.nodes = 0 }
    queues.resource-types = ['yarn.io/gpu']
";
/// It must be granted all that it could use.
const PROBE: &str = "
    [capabilities]
    metrics = ['some']
    log = true
    files.unused = 'probe.toml'
    http.unused.url = 'http://127.0.0.1:1'
";
/// Only routers run plugins that can be made to count.
const OF_PLUGINS: [&str; 2] = ["creel_plugin_counted_total", "creel_plugin_value"];

#[test]
fn every_role_serves_what_the_page_lists_and_no_more_and_promtool_finds_no_fault() {
    let (probe, federation) = (fixture("probe"), Federation::with_config(CONFIG));
    federation.creel(&["run", "--subcluster", "east", "--", "true"]).run().success();
    federation.detach(&["--subcluster", "empty", "--", "true"]);
    let settings = federation.sandbox.write("probe.toml", PROBE);
    federation.creel(&["plugin", "deploy", &probe, "--config"]).arg(settings).run().success();
    for command in ["count some", "set some"] {
        federation.call::<GetGroupsForUser>(command.into()).unwrap();
    }

    let (router, subclusters) = (&federation.roles.routers[0], &federation.roles.subclusters);
    wait_until("the app to count as pending", || {
        metric(&router.http, "creel_subcluster_pending_apps{subcluster=\"empty\"}") == 1.0
    });
    wait_until("its manager to agree", || {
        metric(&subclusters["empty"].managers[0].http, "creel_pending_apps") == 1.0
    });

    let east = &subclusters["east"];
    let mut backlogs = BTreeSet::new();
    for (role, daemon) in
        [("router", router), ("manager", &east.managers[0]), ("node", &east.nodes[0])]
    {
        assert_eq!(get(&format!("{}/healthz", daemon.http)).status, 200);
        let page = eventually("the store to be measured", || {
            let page = get(&format!("{}/metrics", daemon.http)).body;
            (role == "node" || page.contains("creel_store_bytes")).then_some(page)
        });
        let mut listed = listed_for(role);
        listed.retain(|name, _| role == "router" || !OF_PLUGINS.contains(&name.as_str()));
        assert_agree(role, &listed, &page);
        backlogs.extend(all(r#"(?m)^creel_event_backlog\{queue="(.*)"\}"#, &page));

        let mut promtool = federation.sandbox.command(tool("promtool"));
        let page = File::open(federation.sandbox.write("page", page)).unwrap();
        let verdict = promtool.args(["check", "metrics"]).stdin(page).output().unwrap();
        assert!(verdict.status.success(), "{role}: {}", String::from_utf8_lossy(&verdict.stderr));
    }
    assert_eq!(backlogs, listed_queues());
}

fn assert_agree(role: &str, listed: &BTreeMap<String, Labels>, page: &str) {
    let served = all(r"(?m)^# TYPE (\w+)", page);
    let names = listed.keys().cloned().collect();
    let unmatched: Vec<_> = served.symmetric_difference(&names).collect();
    assert!(unmatched.is_empty(), "a {role} and docs/metrics.md differ in {unmatched:#?}");

    let label = Regex::new(r#"[{,](\w+)=""#).unwrap();
    for sample in page.lines().filter(|line| !line.starts_with('#')) {
        let name = sample.split(['{', ' ']).next().unwrap();
        let of_histogram = || listed.get(name.rsplit_once('_')?.0);
        let mut labels: Labels = label.captures_iter(sample).map(|it| it[1].into()).collect();
        labels.remove("le");
        assert_eq!(Some(&labels), listed.get(name).or_else(of_histogram), "the labels of {sample}");
    }
}

fn listed_for(role: &str) -> BTreeMap<String, Labels> {
    let (page, entry) = (read("docs/metrics.md"), Regex::new(r"`(creel_\w+)(\{.*?\})?`").unwrap());
    let sections = page.split("\n## ").skip(1).filter(|section| {
        let heading = section.lines().next().unwrap().to_lowercase();
        heading == "every role" || heading.contains(role)
    });
    let entries = sections.flat_map(first_cells).flat_map(|cell| entry.captures_iter(cell));
    let labels = |found: &regex::Captures| all(r"(\w+)", found.get(2).map_or("", |it| it.as_str()));
    entries.map(|found| (found[1].to_owned(), labels(&found))).collect()
}

fn listed_queues() -> BTreeSet<String> {
    let page = read("docs/metrics.md");
    let table = page.split("\n#").find(|part| part.starts_with("## Internal queues")).unwrap();
    first_cells(table).skip(1).flat_map(|cell| all(r"`(.*?)`", cell)).collect()
}

fn first_cells(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.strip_prefix("| ")?.split(" | ").next())
}

/// The first group of each match.
fn all(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].into()).collect()
}
