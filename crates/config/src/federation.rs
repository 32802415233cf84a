//! Settings for the federation as a whole.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use creel_model::SubclusterKind;
use serde::{Deserialize, Serialize};

use crate::Address;
use crate::by_queue::{check_paths, nearest};
use crate::queue_rules::NAME_LABEL;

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    /// Facts for queues' rules and routing policies, such as `region = "eu"`.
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
const MOST_LABELS: usize = 32;
const MOST_MANAGERS: usize = 8;
const LONGEST_ADDRESS: usize = 261;

impl SubclusterSettings {
    /// For settings that are about to be stored.
    pub fn check(&self, name: &str) -> Result<()> {
        check_name(name)?;
        self.check_kind(name)?;
        ensure!(
            (1..=MOST_MANAGERS).contains(&self.managers.len()),
            "give the RPC addresses of 1 to {MOST_MANAGERS} managers, such as 127.0.0.1:8132"
        );
        let addresses = self.managers.iter().chain(&self.schedulers).map(|address| address.len());
        let names = self.user.iter().chain(&self.principal).map(String::len);
        ensure!(
            addresses.chain(names).all(|length| length <= LONGEST_ADDRESS),
            "an address, a user or a principal takes at most {LONGEST_ADDRESS} bytes"
        );
        ensure!(self.labels.len() <= MOST_LABELS, "a subcluster has at most {MOST_LABELS} labels");
        ensure!(
            !self.labels.contains_key(NAME_LABEL),
            "the label `{NAME_LABEL}` stands for a subcluster's name; choose another"
        );
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
        for text in self.labels.iter().flat_map(|(label, value)| [label, value]) {
            ensure!(
                (1..=LONGEST_NAME).contains(&text.len()) && text.chars().all(allowed),
                "{text:?} cannot be a label or its value; use 1 to {LONGEST_NAME} letters, digits, \
                 `-`, `_`, `.` and `/`"
            );
        }
        Ok(())
    }
}

/// A name appears in folder names and in app tags, which clients lower-case.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
    ensure!(
        (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(allowed),
        "{name:?} cannot name a subcluster; use up to {LONGEST_NAME} lower-case letters, digits, `-` and `_`"
    );
    Ok(())
}
