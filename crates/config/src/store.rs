//! Where routers and managers keep their records.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::{Address, Limits};

const LONGEST_ROOT: usize = 128;
/// Keeps every list of znodes under a third of ZooKeeper's 1 MiB.
const MOST_APPS_ON_ZOOKEEPER: usize = 500_000;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct StoreSettings {
    /// The ensemble's servers. With none, each daemon keeps a file in its data folder.
    pub zookeeper: Vec<Address>,
    /// The znode that holds everything.
    pub root: String,
    /// How long a leader may be silent before a standby takes over.
    #[serde(with = "humantime_serde")]
    pub session_timeout: Duration,
    /// The password of the digest user `creel`, who alone may read or change the znodes.
    pub password_file: PathBuf,
    /// The PEM certificates that vouch for the servers. Setting it turns TLS on.
    pub tls_ca_file: Option<PathBuf>,
    pub tls_certificate_file: Option<PathBuf>,
    pub tls_key_file: Option<PathBuf>,
}

impl Default for StoreSettings {
    fn default() -> Self {
        Self {
            zookeeper: Vec::new(),
            root: "/creel".into(),
            session_timeout: Duration::from_secs(10),
            password_file: PathBuf::new(),
            tls_ca_file: None,
            tls_certificate_file: None,
            tls_key_file: None,
        }
    }
}

impl StoreSettings {
    pub fn validate(&self, limits: &Limits, subclusters: usize) -> Result<()> {
        let active = limits.active_apps.saturating_mul(subclusters.max(1));
        let apps = active.saturating_add(limits.ended_apps.get());
        ensure!(
            self.zookeeper.is_empty() || apps <= MOST_APPS_ON_ZOOKEEPER,
            "`limits.active-apps` for each subcluster and `limits.ended-apps` come to {apps} apps, \
             and ZooKeeper may hold {MOST_APPS_ON_ZOOKEEPER}; lower them"
        );
        let is_name = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let root = &self.root;
        ensure!(
            root.len() <= LONGEST_ROOT
                && root.strip_prefix('/').is_some_and(|path| path.split('/').all(is_name)),
            "`store.root` is {root:?}; write a path such as \"/creel\", of up to {LONGEST_ROOT} \
             letters, digits, `-`, `_` and `.`"
        );
        ensure!(
            (Duration::from_secs(1)..=Duration::from_hours(1)).contains(&self.session_timeout),
            "`store.session-timeout` must be between 1s and 1h"
        );
        ensure!(
            self.tls_certificate_file.is_some() == self.tls_key_file.is_some(),
            "set both `store.tls-certificate-file` and `store.tls-key-file`, or neither"
        );
        ensure!(
            self.tls_key_file.is_none() || self.tls_ca_file.is_some(),
            "`store.tls-key-file` needs `store.tls-ca-file`, which turns TLS on"
        );
        Ok(())
    }
}
