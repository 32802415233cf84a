//! The limits that a node puts on all of its containers, given what its machine allows.

use std::path::Path;
use std::time::Duration;

use creel_config::NodeSettings;
use serde::{Deserialize, Serialize};
use tracing::{info, warn};

use crate::cgroup::{self, Cgroup, Controller};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Limits {
    /// The node's own, which holds one for each container.
    pub cgroup: Option<Cgroup>,
    pub(super) node_vcores: u64,
    /// What all containers together may use, if it is less than the machine has.
    pub(super) node_cap_millicores: Option<u64>,
    /// What the node's vcores stand for, if each container is held to its share of that.
    pub(super) rationed_millicores: Option<u64>,
    pub(super) enforce_memory: bool,
    pub(super) max_processes: u32,
    pub(super) measure_interval: Duration,
}

impl Limits {
    /// Logs what will be enforced, and what cannot be.
    pub fn settle(settings: &NodeSettings, data_dir: &Path) -> anyhow::Result<Self> {
        let isolation = &settings.isolation;
        let cores = std::thread::available_parallelism()?.get() as u64;
        let millicores = cores * 1000 * u64::from(isolation.cpu_percent) / 100;
        let limits = Self {
            cgroup: cgroup::choose(isolation, data_dir)?,
            node_vcores: settings.vcores.max(1).into(),
            node_cap_millicores: (isolation.cpu_percent < 100).then_some(millicores),
            rationed_millicores: isolation.cap_cpu.then_some(millicores),
            enforce_memory: isolation.enforce_memory,
            max_processes: isolation.max_processes.get(),
            measure_interval: isolation.measure_interval,
        };
        limits.announce();
        Ok(limits)
    }

    fn announce(&self) {
        let Some(cgroup) = &self.cgroup else {
            return warn!(
                "no cgroups: memory is checked by polling, CPU and process counts have no limit, \
                 and the fence uses SIGSTOP; docs/isolation.md says how to get them"
            );
        };
        let controllers: Vec<_> = cgroup.controllers().map(Controller::name).collect();
        info!(version = ?cgroup.version, controllers = controllers.join(","), "using cgroups");
        for (controller, effect) in Controller::missing_from(Some(cgroup)) {
            warn!(controller, effect, "a cgroup controller is missing; see docs/isolation.md");
        }
    }

    pub(super) fn cap_millicores(&self, vcores: u64) -> Option<u64> {
        let share = |all: u64| all * vcores.clamp(1, self.node_vcores) / self.node_vcores;
        self.rationed_millicores.map(share)
    }
}
