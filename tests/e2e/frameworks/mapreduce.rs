//! Hadoop's example jobs on a real HDFS, with the client files that `creel up` writes.

use std::collections::BTreeMap;
use std::process::Command;

use creel_model::{FinalStatus, NodeReport};
use creel_protocol::calls::GetClusterNodes;

use crate::console::tracked_pages;
use crate::harness::{
    Clients, Federation, Hdfs, Job, QUICK_JVM, Run, assert_mentions, get, metric,
    on_its_own_network, wait_until,
};

const UBER: &str = "-Dmapreduce.job.ubertask.enable=true";
const HISTORY: &str = "http://localhost:19888/ws/v1/history/mapreduce/jobs";

#[test]
fn the_examples_give_the_right_results_and_the_history_server_shows_them() {
    on_its_own_network(|| {
        let (hdfs, federation) = (Hdfs::start(), Federation::with_config("[subclusters.east]"));
        hdfs.write_conf(&federation.roles.hadoop_conf, &[]);
        let _data_node = join_on_the_data_nodes_host(&federation);
        let clients = federation.clients();
        let mut history =
            clients.hadoop("org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer", &[]).start();

        std::thread::scope(|scope| {
            let [pi, generate, sort, validate, count] =
                ["pi", "teragen", "terasort", "teravalidate", "wordcount"]
                    .map(|name| example(&clients, name));
            let router = &federation.roles.routers[0].http;
            scope.spawn(|| estimate_pi(pi));
            scope.spawn(|| a_master_shows_its_pages(router));
            sort_and_validate(&hdfs, [generate, sort, validate]);
            count_words(&hdfs, count);
        });

        let apps = federation.apps();
        assert_eq!(apps.len(), 5);
        assert!(apps.iter().all(|app| app.final_status == FinalStatus::Succeeded), "{apps:#?}");
        let refusals = r#"creel_node_shuffle_requests_total{outcome="failed"}"#;
        assert!(federation.nodes().all(|node| metric(&node.http, refusals) == 0.0));

        assert!(!history.has_ended());
        for app in apps {
            let job = app.id.to_string().replace("application", "job");
            assert_mentions!(get(&format!("{HISTORY}/{job}")).body, job, "SUCCEEDED");
        }
    });
}

/// The other nodes go by `127.0.0.1`, so only this one is local to the blocks.
fn join_on_the_data_nodes_host(federation: &Federation) -> Job {
    let peer = federation.nodes().next().unwrap().config.display();
    let settings = format!(
        "include = '{peer}'\n[node]\nhost = 'localhost'\nrpc = '127.0.0.1:8041'\n\
         http = '127.0.0.1:8042'\nshuffle = '127.0.0.1:13562'\ndata-dir = 'local-node'"
    );
    federation.sandbox.write("local.toml", settings);
    let node = federation.sandbox.creel(&["node", "--config", "local.toml"]).start();
    wait_until("the node to join", || {
        let nodes = federation.call::<GetClusterNodes>(Default::default()).unwrap();
        nodes.iter().any(|NodeReport { id, .. }| &*id.host == "localhost")
    });
    node
}

/// Set only to be quick: it polls more often, and its JVMs start sooner.
pub fn example(clients: &Clients, name: &str) -> Command {
    let mut command = clients.hadoop("org.apache.hadoop.examples.ExampleDriver", &[name]);
    let jvms = ["yarn.app.mapreduce.am.command-opts", "mapred.child.java.opts"];
    command.args(jvms.map(|setting| format!("-D{setting}={QUICK_JVM} -Xmx400m")));
    let polls = [
        "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms",
        "mapreduce.client.progressmonitor.pollinterval",
        "mapreduce.client.completion.pollinterval",
    ];
    command.args(polls.map(|setting| format!("-D{setting}=200")));
    command.arg("-Dmapreduce.task.io.sort.mb=4");
    // On a slow machine, spare copies of tasks would change the counts.
    command.args(["map", "reduce"].map(|task| format!("-Dmapreduce.{task}.speculative=false")));
    command
}

/// Runs a job, and gives all that its client printed, counters included.
#[track_caller]
fn finish(job: &mut Command) -> String {
    let output = job.run();
    output.stderr.clone() + &output.success()
}

fn a_master_shows_its_pages(router: &str) {
    wait_until("a master's pages behind its tracking link", || {
        tracked_pages(router).iter().any(|page| page.contains("MapReduce Application"))
    });
}

fn estimate_pi(mut pi: Command) {
    // Its nine points are not random, and eight are inside the circle.
    assert_mentions!(finish(pi.args(["3", "3"])), "Pi is 3.5555555", "Shuffled Maps =3");
}

fn sort_and_validate(hdfs: &Hdfs, [mut generate, mut sort, mut validate]: [Command; 3]) {
    let generated = finish(generate.args([UBER, "20000", "/rows"]));
    assert_mentions!(generated, "uber mode : true");
    finish(sort.args(["-Dmapreduce.job.reduces=2", "/rows", "/sorted"]));
    finish(validate.args([UBER, "/sorted", "/verdict"]));

    // Any row out of order would add a line, and any row lost or changed would alter the sum.
    let checksum = generated.split_once("CHECKSUM=").unwrap().1.lines().next().unwrap();
    let verdict = format!("checksum\t{:x}\n", checksum.parse::<u64>().unwrap());
    assert_eq!(String::from_utf8(hdfs.cat("/verdict/part-r-00000")).unwrap(), verdict);
}

fn count_words(hdfs: &Hdfs, mut count: Command) {
    let words: Vec<_> = (0..6000).map(|number| format!("w{}", number * number % 101)).collect();
    for (index, half) in words.chunks(3000).enumerate() {
        hdfs.write(&format!("/text/{index}"), half.join(" "));
    }
    let printed = finish(count.args(["-Dmapreduce.job.reduces=3", "/text", "/counts"]));
    assert_mentions!(printed, "Data-local map tasks=2", "Shuffled Maps =6", "Failed Shuffles=0");

    let mut expected = BTreeMap::<_, u32>::new();
    words.iter().for_each(|word| *expected.entry(word).or_default() += 1);
    let expected: Vec<_> =
        expected.iter().map(|(word, count)| format!("{word}\t{count}")).collect();
    let parts = [0, 1, 2].map(|part| hdfs.cat(&format!("/counts/part-r-0000{part}")));
    assert!(parts.iter().all(|part| !part.is_empty()));
    let text = String::from_utf8(parts.concat()).unwrap();
    let mut counted: Vec<_> = text.lines().collect();
    counted.sort();
    assert_eq!(counted, expected);
}
