//! How a router keeps a manager's scheduling plugins up to date.

use std::collections::BTreeSet;
use std::time::Duration;

use creel_model::AppId;
use creel_protocol::native_method;
use creel_store::Record;
use serde::{Deserialize, Serialize};

use crate::{Chunk, Release, Standing, Step};

native_method!(
    /// A manager takes a rollout up if it is newer than its own, and it has the components.
    pub OfferRollout: Rollout => Report
);
native_method!(pub PutChunk: Chunk => ());
native_method!(pub GetSchedulingSteps: AppId => Vec<Step>);

/// The deployed releases that one manager needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rollout {
    pub revision: u64,
    pub releases: Vec<Release>,
}

impl Record for Rollout {
    const FOLDER: &str = "plugin-rollout";
    const VERSION: u32 = 1;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    /// Of the rollout that is running.
    pub revision: u64,
    /// The digests of the components that it needs to be sent.
    pub missing: BTreeSet<String>,
    pub plugins: Vec<Standing>,
    /// The longest wait under each canary.
    pub waits: Vec<Wait>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub release: u64,
    /// An app or a queue.
    pub of: String,
    #[serde(with = "humantime_serde")]
    pub lasted: Duration,
}
