//! What a router asks of a Creel manager that YARN's client protocol has no call for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use creel_model::{
    AppId, AppReport, ErrorKind, Explanation, Load, NodeOrder, Parts, QueueReport, QueueTotals,
    Resource, Submission, Time, YarnError,
};
use creel_protocol::{Credentials, native_method};
use serde::{Deserialize, Serialize};

native_method!(pub GetStatus: () => Status);
native_method!(pub Deliver: Arc<Delivery> => Receipt);
native_method!(
    /// Takes one generation of an app away. Answers whether none of its containers can still run.
    pub Evict: (AppId, u32) => bool
);
native_method!(
    /// Gives up the lead. The connection may close before the answer.
    pub StepDown: () => ()
);
native_method!(
    /// Whether a manager has an app. Unlike a report, "no" can come only from the present leader.
    pub Holds: AppId => bool
);
native_method!(
    /// How long ago an app, its logs or its staging folder last needed its delegation tokens.
    pub LastUseOfTokens: AppId => Duration
);
native_method!(pub GetLoad: () => Load);
native_method!(
    /// Gives a subcluster its parts of the global queues. With none, its own queue file holds.
    pub SetParts: Arc<Parts> => ()
);
native_method!(pub GetActiveApps: () => BTreeSet<AppId>);
native_method!(pub Explain: AppId => Option<Explanation>);
native_method!(
    /// The HTTP addresses of the nodes that ran an app's containers.
    pub GetLogNodes: AppId => BTreeSet<String>
);
native_method!(
    /// Whether `refreshQueues` would succeed.
    pub CheckQueues: () => ()
);
native_method!(
    /// Whether the order would be obeyed.
    pub CheckNodeOrder: NodeOrder => ()
);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub subcluster: Option<String>,
    /// The manager's release.
    pub version: String,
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
    /// By path.
    pub queue_totals: BTreeMap<String, QueueTotals>,
    /// Those that are not zero. Apps of higher ones fail over first.
    pub queue_priorities: BTreeMap<String, i32>,
    /// Why it takes no new apps, if its circuit breaker is open.
    pub full: Option<String>,
    /// What has stopped, if it answers but makes no progress.
    pub stalled: Option<String>,
    /// Without a lease it launches no attempt.
    pub leased: bool,
    /// The first epoch of its container ids. A member that states none lends no containers.
    pub epoch_base: Option<u32>,
    /// Its parts of the global queues, which `queues` reflects.
    pub parts: Arc<Parts>,
}

/// A submission that has passed the gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub submission: Submission,
    pub user: String,
    pub groups: Vec<String>,
    pub submitted: Time,
    pub past: Past,
}

/// What an app brings from its earlier homes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Past {
    /// Rises each time that it is given another home.
    pub generation: u32,
    /// The number of the last attempt that may have run.
    pub attempts: u32,
    /// When each attempt that counts against its limit failed.
    pub failures: Vec<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Receipt {
    Taken(Box<AppReport>),
    /// A refusal that will pass: the circuit breaker is open.
    Full(String),
}

/// The stored size of a delivery. The rest of a record's room is for attempts and diagnostics.
const LARGEST_DELIVERY: usize = 256 * 1024;
/// These are in every report, for as long as the app is remembered.
const LONGEST_DESCRIPTION: usize = 16 * 1024;

impl Delivery {
    /// Refuses at the door what a store or a launch would refuse later.
    pub fn check(&self) -> Result<(), YarnError> {
        Credentials::decode(&self.submission.master_launch.credentials)?;
        let Submission { name, app_type, queue, tags, .. } = &self.submission;
        let launch = &self.submission.master_launch;
        let acls = launch.view_acl.iter().chain(&launch.modify_acl);
        let texts = [name, app_type, queue, &self.user].into_iter().chain(tags).chain(acls);
        let described: usize = texts.map(String::len).sum();
        if described > LONGEST_DESCRIPTION {
            return Err(ErrorKind::Refused.because(format!(
                "the application's name, type, queue, user, tags and ACLs take {described} bytes, and \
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

pub fn breaker_refusal(active: usize, limit: usize) -> String {
    format!(
        "{active} applications are accepted or running, and `limits.active-apps` is {limit}; \
         submit again when some have ended, or raise the limit"
    )
}
