//! Scenarios with subclusters.

use serde_json::Value;

use crate::{Trial, of_apps};

const SKEWED: &str = include_str!("../../scenarios/skewed-federation.toml");

const TWO: &str = r#"
    nodes = [
        { subcluster = "east", count = 10, memory = "10GiB", vcores = 10 },
        { subcluster = "west", count = 10, memory = "10GiB", vcores = 10 },
    ]
    subclusters.west.labels.region = "eu"
"#;

fn app(name: &str, queue: &str, subcluster: &str, more: &str) -> String {
    format!(
        "[[apps]]\nname = '{name}'\nqueue = '{queue}'\nsubclusters = ['{subcluster}']\n{more}\n"
    )
}

/// A hundredth of the nodes, and as many apps with a hundredth of the containers.
fn scaled_down(scenario: &str) -> Trial {
    let mut scenario: toml::Table = scenario.parse().unwrap();
    for (list, key) in [("nodes", "count"), ("apps", "containers")] {
        for entry in scenario[list].as_array_mut().unwrap() {
            entry[key] = (entry[key].as_integer().unwrap() / 100).into();
        }
    }
    Trial::scenario(&scenario.to_string())
}

#[test]
fn twenty_subclusters_under_skewed_demand_come_close_to_one_cluster() {
    let report = scaled_down(SKEWED).at("20m");
    let against = &report["federation"];
    assert_eq!(report["summary"]["apps"]["FAILED"], Value::Null);
    assert!(against["wait_ratio"].as_f64().unwrap() <= 1.1, "{against:#}");
    assert!(against["worst_share_error"].as_f64().unwrap() <= 0.05, "{against:#}");
}

#[test]
fn a_tenant_gets_its_share_wherever_its_work_lands_and_after_a_loss() {
    let capacity = "[queues.root]\na.capacity = '40%'\nb.capacity = '60%'";
    let fair = "[queues]\nscheduler = 'fair'\n[queues.root]\na.weight = 2\nb.weight = 3";
    let hungry = "containers = 100000\nduration = '1m'";
    let apps = [("a", "a", "east"), ("b-east", "b", "east"), ("b-west", "b", "west")];
    let apps = apps.map(|(name, queue, home)| app(name, queue, home, hungry)).concat();
    for queues in [capacity, fair] {
        let held = |is_global: bool, time: &str| {
            let outage = "[[outages]]\nsubcluster = 'west'\nat = '150s'";
            let text =
                format!("{TWO}federation.global-queues = {is_global}\n{queues}\n{apps}{outage}");
            of_apps(&Trial::scenario(&text).at(time), "containers", ["a", "b-east", "b-west"])
        };
        assert_eq!(held(false, "130s"), [40.0, 60.0, 100.0], "{queues}");
        assert_eq!(held(true, "130s"), [80.0, 20.0, 100.0], "{queues}");
        assert_eq!(held(true, "190s"), [40.0, 60.0, 0.0], "{queues}");
    }
}

#[test]
fn a_waiting_app_moves_unless_it_is_pinned_or_its_queue_may_not_run_there() {
    let small = "at = '1s'\nam-memory = '1GiB'\ncontainers = 1\nduration = '1m'";
    let apps = [
        app("hog", "any", "east", "containers = 100\nduration = '10m'"),
        app("free", "any", "east", small),
        app("pinned", "any", "east", &format!("{small}\ntags = ['creel.subcluster=east']")),
        app("ruled", "us", "east", small),
    ];
    let rules = "federation.queues.'root.us'.never.region = 'eu'\n[queues.root]\nany = {}\nus = {}";
    let report = Trial::scenario(&format!("{TWO}{rules}\n{}", apps.concat())).at_end();
    assert_eq!(of_apps(&report, "wait_s", ["free", "pinned", "ruled"]), [11.0, 599.0, 599.0]);
    assert_eq!(report["federation"]["subclusters"]["west"]["moved_in"], 1);
}

#[test]
fn an_outage_ends_as_each_apps_failover_mode_says() {
    let apps = ["restart", "pending-only"].map(|mode| {
        let more = "am-memory = '1GiB'\ncontainers = 1\nduration = '100s'";
        app(mode, "default", "east", &format!("{more}\ntags = ['creel.failover={mode}']"))
    });
    let with_outage = |length: &str| -> Value {
        let settings = "[failover]\nlease = '8s'\ngive-up-after = '10m'";
        let outage = format!("[[outages]]\nsubcluster = 'east'\nat = '50s'\n{length}");
        Trial::scenario(&format!("{TWO}{settings}\n{}{outage}", apps.concat())).at_end()
    };
    let ends = |report: &Value| of_apps(report, "ended_s", ["restart", "pending-only"]);
    assert_eq!(ends(&with_outage("duration = '150s'")), [160.0, 300.0]);
    let for_good = with_outage("");
    assert_eq!(ends(&for_good), [160.0, 660.0]);
    assert_eq!(for_good["apps"]["pending-only"]["state"], "FAILED");
}

#[test]
fn mistakes_in_a_federation_are_named() {
    let job = "containers = 1\nduration = '1m'";
    let outage = "[[outages]]\nsubcluster = 'east'\nat = '1m'\n";
    for (more, expected) in [
        (app("x", "default", "north", job), "no [[nodes]] are in subcluster \"north\""),
        ("subclusters.wset.labels.region = 'eu'".into(), "no [[nodes]] are in subcluster \"wset\""),
        (outage.repeat(2), "meets another outage of east"),
        ("federation.queues.a.only.region = 'eu'".into(), "takes whole queue paths"),
    ] {
        let error = Trial::scenario(&format!("{TWO}{more}\n[[apps]]\n{job}")).error();
        assert!(error.contains(expected), "{error}");
    }
    let unplaced = TWO.replace("subcluster = \"east\", ", "");
    let error = Trial::scenario(&format!("{unplaced}[[apps]]\n{job}")).error();
    assert!(error.contains("every node is in a subcluster"), "{error}");
}
