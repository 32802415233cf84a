//! The staging folders of ended apps. Whoever ends an app for good stores a [`Leftover`], and a
//! [`Janitor`] on the same store removes the folder.

mod janitor;
mod preserve;

use creel_model::{AppId, ResourceUrl, Submission, Time};
use creel_store::{Record, Write};
use serde::{Deserialize, Serialize};

pub use crate::janitor::Janitor;

const SPARK: &str = ".sparkStaging";
const MAPREDUCE: &str = ".staging";
const FLINK: &str = ".flink";
/// HDFS allows no longer path.
const LONGEST_URL: usize = 8000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leftover {
    pub app: AppId,
    pub user: String,
    pub folder: ResourceUrl,
    pub ended: Time,
}

impl Record for Leftover {
    const FOLDER: &str = "leftovers";
    const VERSION: u32 = 1;
}

impl Leftover {
    pub fn to_write(&self) -> Write {
        Write::put(&self.app.to_string(), self).expect("a user's name and one URL fit in a record")
    }
}

/// The folder that a framework has named for this app, and that its master's files come from.
pub fn staging_folder(submission: &Submission) -> Option<ResourceUrl> {
    let app = submission.id.to_string();
    let job = app.replacen("application", "job", 1);
    let marks = [(SPARK, &app), (MAPREDUCE, &job), (FLINK, &app)];
    let marks = marks.map(|(parent, name)| format!("/{parent}/{name}/"));
    submission.master_launch.resources.values().find_map(|resource| {
        let url = &resource.url;
        let end = marks.iter().find_map(|mark| Some(url.path.find(mark)? + mark.len() - 1))?;
        let folder = ResourceUrl { path: url.path[..end].into(), user_info: None, ..url.clone() };
        let is_plain = !folder.path.split('/').any(|part| part == "..");
        let is_writable = !folder.scheme.to_lowercase().starts_with("http");
        (is_plain && is_writable && folder.to_string().len() <= LONGEST_URL).then_some(folder)
    })
}

#[cfg(test)]
mod tests {
    use creel_model::{LocalResource, ResourceKind, Visibility};

    use super::*;

    fn folder_of(url: &str) -> Option<String> {
        let mut submission = Submission::new(AppId { cluster_timestamp: 1, sequence: 2 });
        let resource = LocalResource {
            url: url.parse().unwrap(),
            size: None,
            timestamp: 0,
            kind: ResourceKind::File,
            visibility: Visibility::Private,
            pattern: None,
        };
        submission.master_launch.resources.insert("x".into(), resource);
        staging_folder(&submission).map(|folder| folder.to_string())
    }

    #[test]
    fn each_frameworks_folder_is_found() {
        for folder in [
            "hdfs://other:8020/user/ada/.sparkStaging/application_1_0002",
            "s3a://bucket/ada/.staging/job_1_0002",
            "file:/home/ada/.flink/application_1_0002",
        ] {
            assert_eq!(folder_of(&format!("{folder}/lib/a.jar")).as_deref(), Some(folder));
        }
    }

    #[test]
    fn no_other_folder_is() {
        for url in [
            "hdfs:///.sparkStaging/application_1_0003/a",
            "hdfs:///.sparkStaging/application_1_00020/a",
            "hdfs:///.sparkStaging/a",
            "hdfs:///results/application_1_0002/a",
            "hdfs:///my.flink/application_1_0002/a",
            "hdfs:///ada/../.flink/application_1_0002/a",
            "https://host/.flink/application_1_0002/a",
        ] {
            assert_eq!(folder_of(url), None, "{url}");
        }
    }
}
