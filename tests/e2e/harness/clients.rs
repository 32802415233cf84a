//! Hadoop's and Spark's own clients, from the folder that `tests/install-tools` fills.

use std::path::PathBuf;
use std::process::Command;

use super::{Federation, QUICK_JVM, Turn, hadoop_home, hadoop_jars, heavy_turn, tool};

#[derive(Clone, Copy)]
pub enum Spark {
    V3,
    V4,
}

impl Spark {
    pub fn home(self) -> PathBuf {
        tool(match self {
            Self::V3 => "spark3/pyspark",
            Self::V4 => "spark4/pyspark",
        })
    }
}

/// A turn at running JVMs against a federation.
pub struct Clients<'a> {
    federation: &'a Federation,
    _turn: Turn,
}

impl Federation {
    pub fn clients(&self) -> Clients<'_> {
        Clients { federation: self, _turn: heavy_turn() }
    }
}

impl Clients<'_> {
    /// `yarn` with `args`. The jars hold the command's classes, but not its script.
    pub fn yarn(&self, args: &[&str]) -> Command {
        let (class, args) = match args[0] {
            "node" => ("NodeCLI", &args[1..]),
            "queue" => ("QueueCLI", &args[1..]),
            "cluster" => ("ClusterCLI", &args[1..]),
            "rmadmin" => ("RMAdminCLI", &args[1..]),
            "logs" => ("LogsCLI", &args[1..]),
            "top" => ("TopCLI", &args[1..]),
            _ => ("ApplicationCLI", args),
        };
        self.hadoop(&format!("org.apache.hadoop.yarn.client.cli.{class}"), args)
    }

    /// Runs one of Hadoop's main classes, with the federation's `hadoop-conf`.
    pub fn hadoop(&self, class: &str, args: &[&str]) -> Command {
        let mut command = self.java(&[], class);
        command.env("HADOOP_HOME", hadoop_home()).args(args);
        command
    }

    /// The same for another project's class, whose own `jars` come before Hadoop's.
    pub fn java(&self, jars: &[String], class: &str) -> Command {
        let hadoop = [self.federation.roles.hadoop_conf.display().to_string(), hadoop_jars()];
        let mut command = self.command("java");
        command.arg("-cp").arg([jars, &hadoop].concat().join(":")).arg(class);
        command
    }

    /// `spark-submit --master yarn`, set only to stay on loopback and inside the sandbox.
    pub fn plain_spark_submit(&self, spark: Spark, deploy_mode: &str) -> Command {
        let mut command = self.command(spark.home().join("bin/spark-submit"));
        command.env("SPARK_HOME", spark.home()).env("SPARK_LOCAL_IP", "127.0.0.1");
        command.args(["--master", "yarn", "--deploy-mode", deploy_mode]);
        let staging = self.federation.sandbox.path("staging");
        command.arg(format!("--conf=spark.yarn.stagingDir=file://{}", staging.display()));
        command.args(in_containers("SPARK_LOCAL_IP", "127.0.0.1"));
        command
    }

    /// The same, made quick: one executor, no web UI, and Spark's jars used where they are.
    pub fn spark_submit(&self, spark: Spark, deploy_mode: &str) -> Command {
        let mut command = self.plain_spark_submit(spark, deploy_mode);
        command.arg(format!("--conf=spark.yarn.jars=local:{}/jars/*", spark.home().display()));
        command.args(["--conf=spark.ui.enabled=false", "--num-executors=1"]);
        command.args(in_containers("JAVA_TOOL_OPTIONS", QUICK_JVM));
        command
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = self.federation.sandbox.command(program);
        command.env("HADOOP_CONF_DIR", &self.federation.roles.hadoop_conf);
        command.env("JAVA_TOOL_OPTIONS", QUICK_JVM);
        command
    }
}

fn in_containers(name: &str, value: &str) -> [String; 2] {
    ["yarn.appMasterEnv", "executorEnv"].map(|scope| format!("--conf=spark.{scope}.{name}={value}"))
}
