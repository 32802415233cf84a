//! What a manager asks of the routers: a lease, and leave to launch attempts and end apps.

use std::collections::BTreeMap;
use std::time::Duration;

use creel_model::{AppId, AppReport, Time};
use creel_protocol::native_method;
use serde::{Deserialize, Serialize};

native_method!(pub RenewLease: Renewal => Lease);
native_method!(
    /// Answers with those of the apps that are no longer the subcluster's.
    pub ConfirmApps: Holdings => Vec<AppId>
);
native_method!(pub Announce: Announcement => Verdict);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Renewal {
    pub subcluster: String,
    /// When this manager took the lead. Only the latest leader may renew.
    pub leader_since: Time,
    /// What is left of its present lease, which may be longer than the next.
    pub remaining: Duration,
    /// It admits nodes that have no fence.
    #[serde(default)]
    pub stock_nodes: bool,
    /// The manager's release.
    #[serde(default)]
    pub version: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    /// Rises with each revocation. In a new epoch the lease holds only once the manager has
    /// confirmed its apps.
    pub epoch: u64,
    /// Counted from when the manager asked.
    pub duration: Duration,
    /// An operator's override of `limits.active-apps`.
    pub active_apps: Option<usize>,
    /// The router's release.
    #[serde(default)]
    pub version: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holdings {
    pub subcluster: String,
    /// Each app's generation.
    pub apps: BTreeMap<AppId, u32>,
    /// When each got its outcome, for those whose masters have yet to exit.
    #[serde(default)]
    pub finished: BTreeMap<AppId, Time>,
}

/// An attempt that is about to be launched or, if the report is final, an outcome that is about
/// to be shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Announcement {
    pub subcluster: String,
    pub generation: u32,
    pub report: AppReport,
    pub failures: Vec<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// A `fenced` app may be restarted elsewhere, so it may run only under a lease.
    Recorded { fenced: bool },
    /// The app has left this subcluster, or is leaving it.
    Moved,
    /// A kill is on its way, so no attempt should start.
    Killed,
}
