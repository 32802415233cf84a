//! What MapReduce and Spark's shuffle service need, so as to work with all nodes on one machine.

use toml::{Table, toml};

use super::layout::{Layout, Ports};

pub const SPARK_SHUFFLE: &str = "spark_shuffle";
const SPARK_PORT: &str = "spark.shuffle.service.port";
const HADOOP_PARTS: [&str; 4] = ["mapreduce", "common", "hdfs", "yarn"];

/// MapReduce's client shows progress and counters only through its log.
pub const CLIENT_LOGGING: &str = "\
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
";

/// For `mapred-site.xml`. Containers use the Hadoop that submitted their job.
pub fn mapreduce_settings() -> Vec<(String, String)> {
    let jars = HADOOP_PARTS.map(|part| format!("$HADOOP_HOME/share/hadoop/{part}"));
    let class_path = jars.map(|folder| format!("{folder}/*,{folder}/lib/*")).join(",");
    let home = "${env.HADOOP_HOME}";
    let settings = [
        ("mapreduce.framework.name", "yarn"),
        ("mapreduce.application.classpath", &class_path),
        ("yarn.app.mapreduce.am.admin.user.env.HADOOP_HOME", home),
        ("mapreduce.admin.user.env.HADOOP_HOME", home),
    ];
    settings.map(|(name, value)| (name.into(), value.into())).into()
}

/// Spark takes one port for all nodes, so `yarn-site.xml` has each executor look up its own node's.
pub fn spark_settings(layout: &Layout) -> Vec<(String, String)> {
    let Some(any) = layout.spark_shuffles.values().next() else { return Vec::new() };
    let entry = |node: &str| format!("creel.spark-shuffle.{node}");
    let lookup = format!("${{{}}}", entry("${env.NM_PORT:-none}"));
    let ports =
        layout.spark_shuffles.iter().map(|(node, own)| (entry(port(node)), port(own).into()));
    ports.chain([(entry("none"), port(any).into()), (SPARK_PORT.into(), lookup)]).collect()
}

/// For one node's `[node.services]`.
pub fn services(layout: &Layout, node: &Ports) -> Table {
    let own = layout.spark_shuffles.get(&*node.rpc).map(|address| {
        let properties = Table::from_iter([(SPARK_PORT.into(), port(address).into())]);
        (SPARK_SHUFFLE.into(), toml! { properties = properties }.into())
    });
    own.into_iter().collect()
}

fn port(address: &str) -> &str {
    address.rsplit_once(':').map_or(address, |(_, port)| port)
}
