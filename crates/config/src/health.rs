//! `[node.health]`: how a node checks its disks and itself.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use creel_model::Mebibytes;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct HealthSettings {
    pub check_disks: bool,
    #[serde(with = "humantime_serde")]
    pub disk_interval: Duration,
    /// Unset, it is YARN's 90 for the folders in `local-dirs` and `log-dirs`. A node that has
    /// only its data folder, such as one on a laptop, may fill it.
    pub max_disk_percent: Option<f64>,
    /// A disk that was too full is good again at or below this.
    pub recovery_disk_percent: Option<f64>,
    pub min_free_space: Mebibytes,
    /// A disk that was too full is good again with this much free.
    pub recovery_free_space: Mebibytes,
    /// The share of the local folders, and of the log folders, that a healthy node has left.
    pub min_good_disks: f64,
    pub script: Option<PathBuf>,
    pub script_args: Vec<String>,
    #[serde(with = "humantime_serde")]
    pub script_interval: Duration,
    #[serde(with = "humantime_serde")]
    pub script_timeout: Duration,
}

impl Default for HealthSettings {
    fn default() -> Self {
        Self {
            check_disks: true,
            disk_interval: Duration::from_mins(2),
            max_disk_percent: None,
            recovery_disk_percent: None,
            min_free_space: Mebibytes(0),
            recovery_free_space: Mebibytes(0),
            min_good_disks: 0.25,
            script: None,
            script_args: Vec::new(),
            script_interval: Duration::from_mins(10),
            script_timeout: Duration::from_mins(20),
        }
    }
}

impl HealthSettings {
    pub(crate) fn validate(&self) -> Result<()> {
        for (key, value, most) in [
            ("max-disk-percent", self.max_disk_percent, 100.0),
            ("recovery-disk-percent", self.recovery_disk_percent, 100.0),
            ("min-good-disks", Some(self.min_good_disks), 1.0),
        ] {
            let is_in_range = value.is_none_or(|value| (0.0..=most).contains(&value));
            ensure!(is_in_range, "`node.health.{key}` must be from 0 to {most}");
        }
        for (key, span) in [
            ("disk-interval", self.disk_interval),
            ("script-interval", self.script_interval),
            ("script-timeout", self.script_timeout),
        ] {
            ensure!(span >= Duration::from_millis(10), "`node.health.{key}` must be at least 10ms");
        }
        Ok(())
    }
}
