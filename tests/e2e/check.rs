//! `creel check` and `creel import`.

use creel_model::QueueReport;
use creel_protocol::calls::RefreshQueues;
use serde_json::{Value, json};

use crate::harness::{Federation, Run, Sandbox, assert_mentions};

const CAPACITY: &str = r#"<configuration>
  <property name="yarn.scheduler.capacity.root.queues" value="adhoc,etl"/>
  <property name="yarn.scheduler.capacity.root.adhoc.capacity" value="30"/>
  <property name="yarn.scheduler.capacity.root.adhoc.maximum-capacity" value="70"/>
  <property name="yarn.scheduler.capacity.root.etl.capacity" value="70"/>
  <property name="yarn.scheduler.capacity.root.etl.stat" value="STOPPED"/>
</configuration>"#;

fn check(sandbox: &Sandbox, text: &str) -> Value {
    sandbox.write("file", text);
    serde_json::from_str(&sandbox.creel(&["check", "file", "--json"]).run().success()).unwrap()
}

fn queue(path: &str, guaranteed: Option<f64>, maximum: Option<f64>, weight: Option<f64>) -> Value {
    json!({"path": path, "leaf": path != "root", "guaranteed_share": guaranteed, "maximum_share": maximum, "weight": weight})
}

#[test]
fn a_capacity_file_and_its_import_give_the_same_shares() {
    let sandbox = Sandbox::new();
    let queues = json!([
        queue("root", Some(1.0), Some(1.0), None),
        queue("root.adhoc", Some(0.3), Some(0.7), None),
        queue("root.etl", Some(0.7), Some(1.0), None),
    ]);
    let report = check(&sandbox, CAPACITY);
    assert_eq!(report["queues"], queues);
    assert_mentions!(report["warnings"].to_string(), "file:6", "did you mean state?");
    assert_mentions!(
        sandbox.creel(&["check", "file"]).run().success(),
        "root.adhoc  leaf    30%         70%"
    );

    let toml = sandbox.creel(&["import", "file"]).run().success();
    assert_eq!(
        check(&sandbox, &toml),
        json!({"scheduler": "capacity", "queues": queues, "warnings": []})
    );
}

#[test]
fn what_a_fair_file_does_not_determine_is_null() {
    let report = check(
        &Sandbox::new(),
        "<allocations><queue name='a'><weight>2</weight><maxResources>50%</maxResources></queue>
           <queue name='b'><maxResources>4096 mb, 4 vcores</maxResources></queue></allocations>",
    );
    let queues = [
        queue("root", Some(1.0), Some(1.0), Some(1.0)),
        queue("root.a", None, Some(0.5), Some(2.0)),
        queue("root.b", None, None, Some(1.0)),
    ];
    assert_eq!(report, json!({"scheduler": "fair", "queues": queues, "warnings": []}));
}

#[test]
fn an_invalid_file_fails_both_commands() {
    let sandbox = Sandbox::new();
    sandbox.write("sum.xml", CAPACITY.replace("30", "40"));
    sandbox.write("empty.xml", "");
    for command in ["check", "import"] {
        assert_mentions!(sandbox.creel(&[command, "sum.xml"]).run().failure(), "sum.xml:5", "110%");
        assert_mentions!(
            sandbox.creel(&[command, "empty.xml"]).run().failure(),
            "not well-formed XML"
        );
    }
}

#[test]
fn start_up_and_refresh_refuse_what_check_refuses() {
    let sandbox = Sandbox::new();
    sandbox.write("queues.xml", CAPACITY);
    let mut federation = Federation::start_in(sandbox, &["--config", "queues.xml"]);

    federation.sandbox.write("queues.xml", CAPACITY.replace("30", "40"));
    let verdict = federation.creel(&["check", "queues.xml"]).run().failure();
    let reason = verdict.lines().next().unwrap().strip_prefix("error: ").unwrap();
    assert_mentions!(federation.administer::<RefreshQueues>(None).unwrap_err(), reason);
    let queues: Vec<QueueReport> = federation.json(&["queues"]);
    let adhoc = queues.iter().find(|queue| queue.path == "root.adhoc").unwrap();
    assert!((adhoc.guaranteed_share - 0.3).abs() < 1e-9, "{adhoc:?}");

    federation.stop();
    let up = ["up", "--dir", "again", "--port", "0", "--config", "queues.xml"];
    assert_mentions!(federation.creel(&up).run().failure(), reason);
}
