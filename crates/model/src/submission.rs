use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{AppId, Ask, Blob, LaunchContext, Resource};

#[derive(Clone, Debug, PartialEq)]
pub struct NewApp {
    pub id: AppId,
    pub maximum_allocation: Resource,
}

/// An application as its submitter describes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    pub id: AppId,
    pub name: String,
    pub app_type: String,
    /// The queue asked for: a path, a leaf's short name, or `default`.
    pub queue: String,
    pub priority: Option<i32>,
    pub tags: BTreeSet<String>,
    /// The submitter runs the ApplicationMaster itself.
    pub unmanaged: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passed_on: Option<Box<PassedOn>>,
    /// Where the ApplicationMaster may run, and its size. A managed app has a row for
    /// [`Location::Any`](crate::Location::Any).
    pub master_asks: Vec<Ask>,
    pub master_launch: LaunchContext,
    pub max_attempts: Option<u32>,
    /// Failures older than this do not count against `max_attempts`.
    pub failure_validity: Option<Duration>,
    /// Containers outlive a failed attempt and pass to the next.
    pub keep_containers: bool,
    /// The label for asks that name none.
    pub label: Option<String>,
    pub lifetime: Option<Duration>,
    /// Its delegation tokens are not cancelled when it ends.
    #[serde(default)]
    pub keep_tokens: bool,
}

/// The parts of a submission that only a stock ResourceManager reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PassedOn {
    /// Hadoop settings with which to renew its tokens.
    pub token_settings: Option<Blob>,
    pub log_aggregation: Option<Blob>,
    pub scheduling_properties: BTreeMap<String, String>,
}

impl Submission {
    /// `creel.subcluster=east` picks where an app starts.
    pub const SUBCLUSTER_TAG: &str = "creel.subcluster";
    /// Each request of an app with this tag is granted whole or not at all.
    pub const GANG_TAG: &str = "creel.gang";

    /// An app with YARN's defaults and no ApplicationMaster yet.
    pub fn new(id: AppId) -> Self {
        Self {
            id,
            name: "N/A".into(),
            app_type: "YARN".into(),
            queue: "default".into(),
            priority: None,
            tags: BTreeSet::new(),
            unmanaged: false,
            passed_on: None,
            master_asks: Vec::new(),
            master_launch: LaunchContext::default(),
            max_attempts: None,
            failure_validity: None,
            keep_containers: false,
            label: None,
            lifetime: None,
            keep_tokens: false,
        }
    }

    /// The value of a tag written `key=value`.
    pub fn tag(&self, key: &str) -> Option<&str> {
        self.tags.iter().find_map(|tag| tag.strip_prefix(key)?.strip_prefix('='))
    }
}
