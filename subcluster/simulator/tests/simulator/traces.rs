//! SWIM and SLS traces.

use serde_json::json;

use crate::{Trial, of_apps};

/// Four maps and then a reduce, of 128 MiB each; and a job that reads next to nothing.
const SWIM: &str = "sort\t10\t10\t536870912\t134217728\t0\npeek\t70\t60\t900\t0\t12\n";

const SLS: &str = r#"{"num.nodes": 4, "num.racks": 2}
{
  "job.id": "wordcount", "job.user": "ada", "job.queue.name": "etl", "job.start.ms": 1000,
  "job.tasks": [
    {"container.type": "reduce", "container.duration.ms": 4000, "container.memory-mb": 3072},
    {"container.host": "/rack1/node1", "container.start.ms": 500, "container.end.ms": 10500},
    {"container.host": "/rack0/node2", "container.duration.ms": "2000", "count": 3}
  ]
}
{
  "job.id": "twin", "job.count": 2, "job.queue.name": "root.adhoc.small", "job.start.ms": 0,
  "job.tasks": [{"container.duration.ms": 1000, "container.request.delay": 6000}]
}
"#;

#[test]
fn swim_bytes_become_maps_and_then_reduces() {
    let mut trial = Trial::new("day.tsv", SWIM);
    trial.shape.nodes = Some(1);
    let report = trial.at_end();
    // 5s to start, and 8 MiB a second: 5 + (128 + 32) / 8 for a map, 5 + 128 / 8 for the reduce.
    assert_eq!(of_apps(&report, "ended_s", ["sort", "peek"]), [10.0 + 25.0 + 21.0, 75.0]);
    assert_eq!(report["summary"]["tasks_started"], 6);
    assert!(report["notes"][0].as_str().unwrap().contains("a map for each 128MiB"));
}

#[test]
fn a_scenario_gives_a_trace_its_cluster_queues_and_model() {
    let trial = Trial::scenario(
        r#"trace = "day.tsv"
        nodes = [{ count = 2, memory = "8GiB", vcores = 8 }]
        queues.root = { a.capacity = "50%", b.capacity = "50%" }
        swim = { map-input = "64MiB", max-tasks = 7 }"#,
    );
    trial.write("day.tsv", SWIM);
    let report = trial.at_end();
    assert_eq!(report["summary"]["tasks_started"], 7 + 1 + 1);
    assert_eq!(["sort", "peek"].map(|app| &report["apps"][app]["queue"]), ["root.a", "root.b"]);
}

#[test]
fn sls_jobs_run_maps_where_they_ask_and_reduces_after() {
    let report = Trial::new("jobs.json", SLS).at_end();
    assert_eq!(report["cluster"], json!({"nodes": 4, "memory_mb": 40960, "vcores": 40}));
    assert_eq!(of_apps(&report, "ended_s", ["wordcount", "twin", "twin#2"]), [15.0, 7.0, 7.0]);
    assert_eq!(report["summary"]["locality"]["node_local"], 4);
    assert_eq!(report["apps"]["wordcount"]["user"], "ada");
    assert_eq!(report["queues"]["root.adhoc"]["apps"], 2);
}

#[test]
fn a_trace_reads_the_same_however_it_was_saved() {
    let swim = [
        format!("\u{feff}{}", SWIM.replace('\n', "\r\n")),
        format!("job,at,gap,input,shuffle,output\n\n{}", SWIM.replace('\t', ",")),
        SWIM.replace('\t', "   ").replace("900", "9E+2").replace(" 70", " 70.0"),
    ];
    let sls = [format!("[{}]", SLS.replace("}\n{", "},\n{")), SLS.replace('\n', "")];
    for (clean, others) in [(SWIM, &swim[..]), (SLS, &sls[..])] {
        let expected = Trial::new("trace", clean).at_end();
        for other in others {
            assert_eq!(Trial::new("trace", other).at_end(), expected, "{other}");
        }
    }
}
