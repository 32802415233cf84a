//! Where a local federation finds Hadoop's settings and puts logs, unless it is told otherwise.

use std::path::Path;
use std::time::Duration;

use creel_config::Config;
use toml::{Table, toml};

use super::files::HADOOP_CONF;

const LOGS: &str = "aggregated-logs";

pub struct Storage {
    /// For every role.
    pub settings: Table,
    /// For Hadoop's clients, so that `yarn logs` looks in the same place.
    pub properties: Vec<(String, String)>,
}

impl Storage {
    pub fn plan(dir: &Path, config: Config) -> Self {
        let Config { file_systems, log_aggregation: logs, node, .. } = config;
        let conf = file_systems.hadoop_conf.unwrap_or_else(|| dir.join(HADOOP_CONF));
        let conf = conf.display().to_string();
        let mut settings = toml! { file-systems.hadoop-conf = conf };
        let folder = logs.folder.as_ref().map(ToString::to_string);
        let folder = folder.unwrap_or_else(|| format!("file:{}", dir.join(LOGS).display()));
        if logs.folder.is_none() {
            let retention =
                logs.retention.unwrap_or(node.log_retention).max(Duration::from_millis(1));
            let (folder, retention) =
                (folder.clone(), humantime::format_duration(retention).to_string());
            settings.extend(toml! {
                [log-aggregation]
                folder = folder
                retention = retention
            });
        }
        let properties = [
            ("yarn.log-aggregation-enable", "true".into()),
            ("yarn.nodemanager.remote-app-log-dir", folder),
            ("yarn.log-aggregation.TFile.remote-app-log-dir-suffix", logs.suffix),
        ];
        Self { settings, properties: properties.map(|(name, value)| (name.into(), value)).into() }
    }
}
