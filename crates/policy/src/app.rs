use std::collections::BTreeSet;
use std::time::Duration;

use creel_model::{AppId, Resource, Submission};
use serde::{Deserialize, Serialize};

/// A submission as routing and admission policies see it: no commands, secrets or environment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct App {
    pub id: AppId,
    pub name: String,
    pub app_type: String,
    pub user: String,
    pub groups: Vec<String>,
    /// The queue asked for: a path, a leaf's short name, or `default`.
    pub queue: String,
    pub priority: Option<i32>,
    pub tags: BTreeSet<String>,
    /// The size of the ApplicationMaster, which is all that a submission states.
    #[serde(with = "crate::size")]
    pub size: Resource,
    pub label: Option<String>,
    pub unmanaged: bool,
    #[serde(with = "humantime_serde")]
    pub lifetime: Option<Duration>,
    pub max_attempts: Option<u32>,
    /// The hosts, or HDFS name services, in the URLs of the ApplicationMaster's files.
    pub file_hosts: BTreeSet<String>,
}

impl App {
    pub fn new(submission: &Submission, user: &str, groups: &[String]) -> Self {
        let master = submission.master_asks.first();
        let files = submission.master_launch.resources.values();
        Self {
            id: submission.id,
            name: submission.name.clone(),
            app_type: submission.app_type.clone(),
            user: user.into(),
            groups: groups.to_vec(),
            queue: submission.queue.clone(),
            priority: submission.priority,
            tags: submission.tags.clone(),
            size: master.map(|ask| ask.size.clone()).unwrap_or_default(),
            label: submission.label.clone().filter(|label| !label.is_empty()),
            unmanaged: submission.unmanaged,
            lifetime: submission.lifetime,
            max_attempts: submission.max_attempts,
            file_hosts: files.filter_map(|file| file.url.host.clone()).collect(),
        }
    }
}

impl Default for App {
    fn default() -> Self {
        Self::new(&Submission::new(AppId { cluster_timestamp: 0, sequence: 1 }), "nobody", &[])
    }
}
