//! What a router asks of a Creel manager that YARN's client protocol has no call for.

use std::collections::{BTreeMap, BTreeSet};

use creel_model::{
    AppId, AppState, ErrorKind, Explanation, QueueReport, Resource, Submission, Time, YarnError,
};
use creel_protocol::{Credentials, native_method};
use serde::{Deserialize, Serialize};

native_method!(pub GetStatus: () => Status);
native_method!(pub Deliver: Delivery => ());
native_method!(pub GetActiveApps: () => BTreeMap<AppId, AppState>);
native_method!(pub Explain: AppId => Option<Explanation>);
native_method!(
    /// The HTTP addresses of the nodes that ran an app's containers.
    pub GetLogNodes: AppId => BTreeSet<String>
);
native_method!(
    /// Whether `refreshQueues` would succeed.
    pub CheckQueues: () => ()
);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub subcluster: Option<String>,
    /// Nodes that can take containers.
    pub nodes: u32,
    pub capacity: Resource,
    pub used: Resource,
    pub maximum_allocation: Resource,
    pub running_apps: u32,
    pub pending_apps: u32,
    /// Each node label, and whether it is exclusive.
    pub node_labels: BTreeMap<String, bool>,
    pub resource_names: Vec<String>,
    /// Parents first.
    pub queues: Vec<QueueReport>,
}

/// A submission that has passed the gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub submission: Submission,
    pub user: String,
    pub groups: Vec<String>,
    pub submitted: Time,
}

/// The stored size of a delivery. The rest of a record's room is for attempts and diagnostics.
const LARGEST_DELIVERY: usize = 512 * 1024;
/// These are in every report, for as long as the app is remembered.
const LONGEST_DESCRIPTION: usize = 16 * 1024;

impl Delivery {
    /// Refuses at the door what a store or a launch would refuse later.
    pub fn check(&self) -> Result<(), YarnError> {
        Credentials::decode(&self.submission.master_launch.credentials)?;
        let Submission { name, app_type, queue, tags, .. } = &self.submission;
        let texts = [name, app_type, queue, &self.user].into_iter().chain(tags);
        let described: usize = texts.map(String::len).sum();
        if described > LONGEST_DESCRIPTION {
            return Err(ErrorKind::Refused.because(format!(
                "the application's name, type, queue, user and tags take {described} bytes, and \
                 the limit is {LONGEST_DESCRIPTION}; shorten them"
            )));
        }
        let size = serde_json::to_vec(self).map_or(usize::MAX, |stored| stored.len());
        if size <= LARGEST_DELIVERY {
            return Ok(());
        }
        Err(ErrorKind::Refused.because(format!(
            "the submission takes {size} bytes, with {} files to localise, and the limit is \
             {LARGEST_DELIVERY}; put many small files in one archive, such as `spark.yarn.archive`",
            self.submission.master_launch.resources.len()
        )))
    }
}
