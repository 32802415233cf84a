//! Settings for the federation as a whole.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use creel_model::SubclusterKind;
use serde::Deserialize;

use crate::Address;
use crate::by_queue::{check_paths, nearest};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Limits {
    /// Accepted plus running apps, per subcluster.
    pub active_apps: usize,
    /// Ended apps that each manager and router remembers.
    pub ended_apps: NonZeroUsize,
    /// Past this many waiting events, a manager takes no new apps.
    pub event_backlog: usize,
    containers_per_app: Option<u64>,
    /// By queue path. A queue without an entry takes its parent's.
    queues: BTreeMap<String, QueueLimits>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct QueueLimits {
    containers_per_app: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            active_apps: 10_000,
            ended_apps: const { NonZeroUsize::new(10_000).unwrap() },
            event_backlog: 50_000,
            containers_per_app: None,
            queues: BTreeMap::new(),
        }
    }
}

impl Limits {
    /// The most containers that an app in `queue` may hold and ask for, and the setting that says so.
    pub fn containers_per_app(&self, queue: &str) -> Option<(u64, impl Fn() -> String)> {
        let of_queue = nearest(&self.queues, queue);
        let limit =
            of_queue.map(|(_, limits)| limits.containers_per_app).or(self.containers_per_app)?;
        let table =
            move || of_queue.map(|(path, _)| format!("queues.{path:?}.")).unwrap_or_default();
        Some((limit, move || format!("limits.{}containers-per-app", table())))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        check_paths("limits.queues", &self.queues)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Federation {
    pub span: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SubclusterSettings {
    pub kind: SubclusterKind,
    /// The RPC addresses of its managers, tried in turn.
    pub managers: Vec<Address>,
    /// Hadoop: each manager's address for ApplicationMasters, unless that is port 8030.
    pub schedulers: Vec<Address>,
    /// Hadoop without Kerberos: the administrator whom the router calls as.
    pub user: Option<String>,
    /// Hadoop with Kerberos: its managers' principal.
    pub principal: Option<String>,
    /// Facts for routing policies, such as `region = "eu"`.
    pub labels: BTreeMap<String, String>,
    /// It takes work only while another subcluster is lost.
    pub standby: bool,
    /// How many nodes `creel up` starts.
    pub nodes: u16,
}

impl Default for SubclusterSettings {
    fn default() -> Self {
        Self {
            kind: SubclusterKind::Creel,
            managers: Vec::new(),
            schedulers: Vec::new(),
            user: None,
            principal: None,
            labels: BTreeMap::new(),
            standby: false,
            nodes: 2,
        }
    }
}

const LONGEST_NAME: usize = 63;

/// A name appears in folder names and in app tags, which clients lower-case.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
    ensure!(
        (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(allowed),
        "{name:?} cannot name a subcluster; use up to {LONGEST_NAME} lower-case letters, digits, `-` and `_`"
    );
    Ok(())
}

pub(crate) fn idle_settings(settings: &toml::Table) -> Vec<String> {
    let span = settings.get("federation").and_then(|table| table.get("span")?.as_bool());
    let idle =
        "`federation.span` has no effect: an app's containers all run in its home subcluster";
    (span == Some(true)).then(|| idle.into()).into_iter().collect()
}
