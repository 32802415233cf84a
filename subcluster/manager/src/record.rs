//! What a manager stores. Containers and asks are not stored: nodes and masters repeat them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use creel_api::member::Delivery;
use creel_config::ManagerSettings;
use creel_model::{
    AppState, AttemptState, ContainerId, FinalStatus, MasterKey, MasterPlace, NodeId, Preemptions,
    Resource, ResourceUrl, Time,
};
use creel_store::{Record, Write};
use serde::{Deserialize, Serialize};

use crate::lifecycle::{History, LoanRecord, Measured};

// These keep a record well under the store's limit.
pub(crate) const MOST_ATTEMPTS_KEPT: usize = 10;
pub(crate) const MOST_ATTEMPTS: u32 = 1000;
pub(crate) const MOST_LOG_NODES: usize = 2000;
pub(crate) const LONGEST_DIAGNOSTICS: usize = 8 * 1024;
pub(crate) const LONGEST_ATTEMPT_DIAGNOSTICS: usize = 2 * 1024;
pub(crate) const LONGEST_URL: usize = 1024;
pub(crate) const LONGEST_HOST: usize = 255;

/// The manager itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Incarnation {
    /// How many times it has started before.
    pub restarts: u32,
    pub started: Time,
    #[serde(flatten)]
    pub keys: Keys,
    #[serde(default)]
    pub previous_keys: Option<Keys>,
    /// When `keys` came into use.
    #[serde(default)]
    pub rolled: Time,
}

/// What nodes check tokens by. The two have one id, and roll together.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Keys {
    pub container_key: MasterKey,
    pub node_key: MasterKey,
}

impl Keys {
    pub fn random(id: i32) -> Self {
        let key = || MasterKey { id, bytes: rand::random::<[u8; 32]>().to_vec().into() };
        Self { container_key: key(), node_key: key() }
    }

    pub fn id(&self) -> i32 {
        self.node_key.id
    }
}

impl Incarnation {
    pub const NAME: &str = "incarnation";

    pub fn first(started: Time) -> Self {
        Self { restarts: 0, started, keys: Keys::random(1), previous_keys: None, rolled: started }
    }

    /// Keeps its container ids apart from those of earlier starts and other subclusters.
    pub fn epoch(&self, settings: &ManagerSettings) -> u32 {
        settings.epoch_base + self.restarts % ManagerSettings::EPOCH_RANGE
    }
}

impl Record for Incarnation {
    const FOLDER: &str = "manager";
    const VERSION: u32 = 1;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct AppRecord {
    /// Its launch context, which holds credentials, is dropped when the app ends.
    pub delivery: Delivery,
    pub queue: String,
    pub priority: i32,
    pub expires: Option<Time>,
    /// The latest ones, oldest first.
    pub attempts: Vec<AttemptRecord>,
    /// When each attempt that counts against the limit failed.
    pub failures: Vec<Time>,
    pub outcome: Option<Outcome>,
    /// The federation has yet to record `outcome`, so nobody is shown it.
    pub unannounced: bool,
    /// Its containers run only under a lease.
    pub fenced: bool,
    /// It has left this subcluster. The record stays until its containers are known to be gone.
    pub moved: bool,
    pub history: History,
    pub spent: Spent,
    pub preempted: Spent,
    #[serde(default)]
    pub measured: Measured,
    #[serde(default)]
    pub preemptions: Preemptions,
    /// The HTTP addresses of the nodes that hold its logs.
    pub log_nodes: Arc<BTreeSet<String>>,
    /// Kept from its outcome until the janitor has been told.
    #[serde(default)]
    pub staging_folder: Option<ResourceUrl>,
    /// The subclusters that it borrows containers from.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub loans: BTreeMap<String, LoanRecord>,
    /// As `log_nodes`, in those subclusters.
    #[serde(default)]
    pub borrowed_log_nodes: Arc<BTreeSet<String>>,
    /// Its home, if it only borrows containers here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guest_of: Option<String>,
}

impl AppRecord {
    /// One app must never stop a manager, so a record that outgrows the store, as text full of
    /// escapes can make it, is stored without its history.
    pub fn to_write(&self) -> Write {
        let name = self.delivery.submission.id.to_string();
        let without_history = |_| {
            let attempts = self.attempts.last().into_iter().cloned().collect();
            let (log_nodes, borrowed_log_nodes) = Default::default();
            Write::put(&name, &Self { attempts, log_nodes, borrowed_log_nodes, ..self.clone() })
        };
        Write::put(&name, self)
            .or_else(without_history)
            .expect("the door leaves room for one attempt")
    }
}

impl Record for AppRecord {
    const FOLDER: &str = "apps";
    const VERSION: u32 = 1;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub state: AppState,
    pub final_status: FinalStatus,
    pub diagnostics: String,
    pub at: Time,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spent {
    pub memory_mb_millis: u64,
    pub vcore_millis: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct AttemptRecord {
    pub number: u32,
    pub started: Time,
    pub master: Option<MasterContainer>,
    pub host: Option<String>,
    pub port: Option<u16>,
    pub tracking_url: Option<String>,
    pub end: Option<AttemptEnd>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct MasterContainer {
    pub id: ContainerId,
    pub node: NodeId,
    pub granted: Time,
    #[serde(default)]
    pub node_http: String,
    #[serde(default)]
    pub size: Resource,
}

impl AttemptRecord {
    pub fn master_place(&self) -> Option<MasterPlace> {
        let MasterContainer { id, node, granted, node_http, size } = self.master.clone()?;
        Some(MasterPlace { container: id, node, node_http, size, granted })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct AttemptEnd {
    pub state: AttemptState,
    pub diagnostics: String,
    pub at: Time,
}
