use std::collections::BTreeSet;
use std::time::Duration;

use creel_model::{Submission, Time};
use serde::{Deserialize, Serialize};

use crate::{App, Fault};

pub trait AdmissionPolicy: Send {
    fn admit(&mut self, request: &AdmissionRequest) -> Result<Verdict, Fault>;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct AdmissionRequest {
    pub now: Time,
    pub app: App,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Allow,
    /// The submitter sees the reason.
    Deny(String),
    /// Allows the app as changed. The next policy in the chain sees the change.
    Amend(Amendment),
}

/// Changes to a submission. What is unset stays as it was.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Amendment {
    pub queue: Option<String>,
    pub priority: Option<i32>,
    pub add_tags: BTreeSet<String>,
    pub remove_tags: BTreeSet<String>,
    #[serde(with = "humantime_serde")]
    pub lifetime: Option<Duration>,
    pub max_attempts: Option<u32>,
}

impl Amendment {
    pub fn apply(&self, submission: &mut Submission) {
        if let Some(queue) = &self.queue {
            submission.queue.clone_from(queue);
        }
        submission.priority = self.priority.or(submission.priority);
        submission.tags.retain(|tag| !self.remove_tags.contains(tag));
        submission.tags.extend(self.add_tags.iter().cloned());
        submission.lifetime = self.lifetime.or(submission.lifetime);
        submission.max_attempts = self.max_attempts.or(submission.max_attempts);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amendment_changes_only_what_it_sets() {
        let mut submission = Submission::new(App::default().id);
        submission.priority = Some(3);
        submission.tags = ["old".into(), "kept".into()].into();
        let mut expected = submission.clone();
        expected.queue = "root.batch".into();
        expected.tags = ["kept".into(), "new".into()].into();

        let amendment = Amendment {
            queue: Some("root.batch".into()),
            add_tags: ["new".into()].into(),
            remove_tags: ["old".into()].into(),
            ..Amendment::default()
        };
        amendment.apply(&mut submission);
        assert_eq!(submission, expected);
    }
}
