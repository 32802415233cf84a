//! Hadoop's own ResourceManager and NodeManager, from their own main classes. They use Hadoop's
//! fixed ports, so a test runs them on its own network.

use std::net::TcpStream;
use std::path::PathBuf;

use super::sandbox::MARK;
use super::{Job, QUICK_JVM, Run, Sandbox, hadoop_jars, site_xml, tool, wait_until};

const QUEUES: [(&str, &str); 5] = [
    ("root.queues", "default,etl"),
    ("root.default.capacity", "75"),
    ("root.etl.capacity", "25"),
    ("root.default.user-limit-factor", "4"),
    ("maximum-am-resource-percent", "1"),
];
const LOGGING: &str = "\
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.layout=org.apache.log4j.SimpleLayout
";

/// A folder of Hadoop settings, from which daemons start.
pub struct Stock<'a> {
    sandbox: &'a Sandbox,
}

impl<'a> Stock<'a> {
    pub const CLIENT_ADDRESS: &'static str = "127.0.0.1:8032";

    /// `settings` are added to those for a small, quick cluster.
    pub fn configure(sandbox: &'a Sandbox, settings: &[(&str, &str)]) -> Self {
        let (temporary, passed) =
            (sandbox.path("hadoop-tmp"), format!("PATH,JDK_JAVA_OPTIONS,{MARK}"));
        let logs = sandbox.path("hadoop-logs");
        let usual = [
            ("hadoop.tmp.dir", temporary.to_str().unwrap()),
            ("yarn.node-attribute.fs-store.root-dir", "file://${hadoop.tmp.dir}/attributes"),
            ("yarn.resourcemanager.hostname", "127.0.0.1"),
            ("yarn.resourcemanager.connect.retry-interval.ms", "200"),
            ("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", "200"),
            ("yarn.scheduler.minimum-allocation-mb", "128"),
            ("yarn.nodemanager.hostname", "127.0.0.1"),
            ("yarn.nodemanager.log-dirs", logs.to_str().unwrap()),
            ("yarn.nodemanager.env-whitelist", &passed),
            ("yarn.nodemanager.vmem-check-enabled", "false"),
            ("yarn.nodemanager.disk-health-checker.enable", "false"),
            // It measures its disks at start-up all the same.
            (
                "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage",
                "100",
            ),
        ];
        let owned = |(name, value): &(&str, &str)| (name.to_string(), value.to_string());
        let all: Vec<_> = usual.iter().chain(settings).map(owned).collect();
        sandbox.write("hadoop/yarn-site.xml", site_xml(&all));
        let queue = |(name, value): (&str, &str)| {
            (format!("yarn.scheduler.capacity.{name}"), value.to_owned())
        };
        sandbox.write("hadoop/capacity-scheduler.xml", site_xml(&QUEUES.map(queue)));
        sandbox.write("hadoop/log4j.properties", LOGGING);
        Self { sandbox }
    }

    pub fn folder(&self) -> PathBuf {
        self.sandbox.path("hadoop")
    }

    /// Returns once it takes calls.
    pub fn resource_manager(&self) -> Job {
        let jars = ["hadoop", "stock-manager"].map(|name| format!("{}/*", tool(name).display()));
        let mut manager = self.start(&jars.join(":"), "resourcemanager.ResourceManager");
        wait_until("the ResourceManager to listen", || {
            assert!(!manager.has_ended(), "the ResourceManager has exited");
            TcpStream::connect(Self::CLIENT_ADDRESS).is_ok()
        });
        manager
    }

    pub fn node_manager(&self) -> Job {
        self.start(&hadoop_jars(), "nodemanager.NodeManager")
    }

    fn start(&self, jars: &str, class: &str) -> Job {
        let mut java = self.sandbox.command("java");
        java.args(QUICK_JVM.split(' '));
        java.args(["-Xmx400m", "--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp"]);
        java.arg(format!("{}:{jars}", self.folder().display()));
        java.arg(format!("org.apache.hadoop.yarn.server.{class}")).start()
    }
}
