//! Settings for the federation as a whole.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::Address;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Limits {
    /// Accepted plus running apps, per subcluster.
    pub active_apps: usize,
    /// Ended apps that each manager and router remembers.
    pub ended_apps: NonZeroUsize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { active_apps: 10_000, ended_apps: const { NonZeroUsize::new(10_000).unwrap() } }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Failover {
    #[serde(with = "humantime_serde")]
    pub lease: Duration,
    pub mode: FailoverMode,
}

impl Default for Failover {
    fn default() -> Self {
        Self { lease: Duration::from_secs(30), mode: FailoverMode::PendingOnly }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailoverMode {
    PendingOnly,
    Restart,
    Never,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Federation {
    pub span: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SubclusterSettings {
    /// The RPC addresses of its managers, tried in turn.
    pub managers: Vec<Address>,
    /// Facts for routing policies, such as `region = "eu"`.
    pub labels: BTreeMap<String, String>,
    /// How many nodes `creel up` starts.
    pub nodes: u16,
}

impl Default for SubclusterSettings {
    fn default() -> Self {
        Self { managers: Vec::new(), labels: BTreeMap::new(), nodes: 2 }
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
    let idle = [
        (
            settings.contains_key("failover"),
            "`failover` has no effect: an app stays in its home subcluster, and waits if that is away",
        ),
        (
            span == Some(true),
            "`federation.span` has no effect: an app's containers all run in its home subcluster",
        ),
    ];
    idle.into_iter().filter(|(set, _)| *set).map(|(_, warning)| warning.into()).collect()
}
