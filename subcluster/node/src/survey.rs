//! What a node would find on this machine, learnt without changing anything.

use std::path::PathBuf;

use creel_config::NodeSettings;

use crate::accounts::Accounts;
use crate::cgroup::{self, Controller};
use crate::launch::java_home;

pub struct Survey {
    pub has_cgroups: bool,
    /// Each one's name, and what follows from its lack.
    pub missing_controllers: Vec<(&'static str, &'static str)>,
    pub java_home: Option<PathBuf>,
    /// Whether containers would run as accounts other than the node's, or why it would not start.
    pub uses_accounts: anyhow::Result<bool>,
}

impl Survey {
    pub fn take(settings: &NodeSettings) -> Self {
        let cgroup = cgroup::wanted(&settings.isolation, &settings.data_dir).next();
        Self {
            has_cgroups: cgroup.is_some(),
            missing_controllers: Controller::missing_from(cgroup.as_ref()),
            java_home: java_home(),
            uses_accounts: Accounts::new(&settings.isolation).map(|it| it.are_used()),
        }
    }
}
