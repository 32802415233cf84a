//! Spark with its files on HDFS, and its own shuffle service beside each node.

use std::fs;

use creel_model::{ContainerId, Decommission, NodeState};
use creel_protocol::calls::{GetClusterNodes, RefreshNodes};
use nix::sys::signal::Signal;

use super::lines_of;
use crate::harness::{
    Federation, Hdfs, QUICK_JVM, Run, Spark, assert_mentions, is_named, metric, on_its_own_network,
    signal, tool, wait_until,
};
use crate::spark::job;

const UP: &str = r#"creel_node_service_up{service="spark_shuffle"}"#;

#[test]
fn shuffle_data_outlives_its_executor_and_keeps_its_node_until_the_job_ends() {
    on_its_own_network(|| {
        let (federation, hdfs) = (Federation::with_config(&settings()), Hdfs::start());
        hdfs.write_conf(&federation.roles.hadoop_conf, &[]);
        let clients = federation.clients();
        let mut submit = clients.spark_submit(Spark::V3, "client");
        submit.arg(format!("--conf=spark.yarn.jars={}", upload_jars(&hdfs)));
        submit.arg(format!("--conf=spark.yarn.stagingDir={}", hdfs.url("/user")));
        submit.args(["--conf=spark.shuffle.service.enabled=true", "--executor-memory=512m"]);
        // Executors on one host would read each other's files.
        submit.arg("--conf=spark.shuffle.readHostLocalDisk=false");
        let mut submit = submit.arg(job("outlived.py")).arg(federation.sandbox.path("")).start();
        wait_until("the maps to run", || {
            assert!(!submit.has_ended(), "spark-submit has exited");
            federation.sandbox.path("mapped").exists()
        });
        let maps = lines_of(&federation, "maps");
        let (executor, port) = maps[0].split_once(' ').unwrap();
        let executor: ContainerId = executor.parse().unwrap();
        let node = federation.nodes().find(|node| node.rpc.ends_with(port)).unwrap();

        federation.sandbox.write("excluded", &node.rpc);
        federation.administer::<RefreshNodes>((Decommission::Graceful(None), None)).unwrap();
        let processes = || federation.sandbox.processes_of(executor);
        signal(
            processes().into_iter().find(|pid| is_named(*pid, "java")).unwrap(),
            Signal::SIGKILL,
        );
        wait_until("the executor to go", || processes().is_empty());
        federation.kill(node);
        federation.restart("node", node);
        wait_until("the service to be back", || metric(&node.http, UP) == 1.0);

        let is_idle_and = |state: NodeState| {
            let nodes = federation.call::<GetClusterNodes>([state].into()).unwrap();
            nodes.iter().any(|it| it.id.to_string() == node.rpc && it.containers == 0)
        };
        wait_until("the node to drain", || is_idle_and(NodeState::Decommissioning));

        federation.sandbox.write("release", "");
        assert_mentions!(submit.wait().success(), "sums: [(0, 166833), (1, 166167), (2, 166500)]");
        assert_eq!(lines_of(&federation, "maps"), maps, "a map ran again");
        wait_until("the node to leave", || is_idle_and(NodeState::Decommissioned));
    });
}

/// Each node has room for one container.
fn settings() -> String {
    let (service, spark) = (tool("spark-shuffle"), Spark::V3.home());
    format!(
        "[membership]\nexclude-file = 'excluded'\n\
         [subclusters.east]\nnodes = 3\n[node]\nmemory = '1GiB'\n\
         [node.services.spark_shuffle]\n\
         class = 'org.apache.spark.network.yarn.YarnShuffleService'\n\
         class-path = ['{}/*', '{}/jars/*']\njava-options = {:?}",
        service.display(),
        spark.display(),
        QUICK_JVM.split(' ').collect::<Vec<_>>(),
    )
}

/// Puts Spark's own jars on HDFS, leaves its libraries where they are, and lists them all.
fn upload_jars(hdfs: &Hdfs) -> String {
    let mut urls = vec![hdfs.url("/jars/*")];
    for jar in fs::read_dir(Spark::V3.home().join("jars")).unwrap().flatten() {
        match jar.file_name().to_str().unwrap() {
            name if name.starts_with("spark-") => hdfs.put(&jar.path(), &format!("/jars/{name}")),
            _ => urls.push(format!("local:{}", jar.path().display())),
        }
    }
    urls.join(",")
}
