//! `[node.isolation]`: what keeps a node's containers from harming each other.

use std::num::NonZeroU32;
use std::path::{Component, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use creel_model::Mebibytes;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct IsolationSettings {
    pub cgroups: CgroupMode,
    /// A path in the hierarchy, such as `/hadoop-yarn`. Unset, it is the daemon's own cgroup.
    pub cgroup_parent: Option<PathBuf>,
    pub enforce_memory: bool,
    /// A container gets no more than its share of the CPU, even on an idle machine.
    pub cap_cpu: bool,
    /// How much of the machine's CPU all containers together may use.
    pub cpu_percent: u32,
    /// For each container. Threads count.
    pub max_processes: NonZeroU32,
    /// For each container.
    pub max_scratch: Option<Mebibytes>,
    #[serde(with = "humantime_serde")]
    pub measure_interval: Duration,
    pub run_as: RunAs,
    pub shared_account: String,
    /// Without root, `run_as` stops the node from starting. Otherwise it gets a warning.
    pub require_accounts: bool,
    pub banned_users: Vec<String>,
    pub minimum_uid: u32,
    /// Accounts that may run containers though they are below `minimum_uid`.
    pub allowed_system_users: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CgroupMode {
    /// The best that the machine offers.
    Auto,
    V2,
    V1,
    Off,
}

/// Whose account a container runs as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunAs {
    Node,
    SharedAccount,
    Submitter,
}

impl Default for IsolationSettings {
    fn default() -> Self {
        Self {
            cgroups: CgroupMode::Auto,
            cgroup_parent: None,
            enforce_memory: true,
            cap_cpu: false,
            cpu_percent: 100,
            max_processes: const { NonZeroU32::new(16_384).unwrap() },
            max_scratch: None,
            measure_interval: Duration::from_secs(1),
            run_as: RunAs::Node,
            shared_account: "nobody".into(),
            require_accounts: true,
            banned_users: ["hdfs", "yarn", "mapred", "bin"].map(String::from).into(),
            minimum_uid: 1000,
            allowed_system_users: Vec::new(),
        }
    }
}

/// The most that Linux allows a machine.
const MOST_PROCESSES: u32 = 1 << 22;

impl IsolationSettings {
    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(
            (1..=100).contains(&self.cpu_percent),
            "`node.isolation.cpu-percent` must be from 1 to 100"
        );
        ensure!(
            self.max_processes.get() <= MOST_PROCESSES,
            "`node.isolation.max-processes` may be at most {MOST_PROCESSES}"
        );
        ensure!(
            self.max_scratch != Some(Mebibytes(0)),
            "`node.isolation.max-scratch` must be more than zero; for no limit, leave it out"
        );
        ensure!(
            self.measure_interval >= Duration::from_millis(10),
            "`node.isolation.measure-interval` must be at least 10ms"
        );
        let mut parts = self.cgroup_parent.iter().flat_map(|parent| parent.components());
        ensure!(
            parts.all(|part| part != Component::ParentDir),
            "`node.isolation.cgroup-parent` may not hold `..`; give its path from the top of the \
             hierarchy, such as \"/hadoop-yarn\""
        );
        Ok(())
    }
}
