//! What a decision needs to know of users and apps. Each role answers from what it has.

use async_trait::async_trait;
use creel_model::{AppId, AppReport, ErrorKind, Token, YarnError};
use creel_queues::{Acl, LiveQueues, lineage};

/// Whose an app is, and whom else its ACLs name.
#[derive(Clone, Debug)]
pub struct Ownership {
    pub user: String,
    /// As its submitter wrote them.
    pub view_acl: Option<String>,
    pub modify_acl: Option<String>,
    pub queue_administrators: Acl,
    /// Why those could not be found out. It is the answer to whoever is not otherwise allowed.
    pub doubt: Option<YarnError>,
}

impl Ownership {
    /// An app that is its user's alone.
    pub fn of(user: &str) -> Self {
        Self {
            user: user.into(),
            view_acl: None,
            modify_acl: None,
            queue_administrators: Acl::NOBODY,
            doubt: None,
        }
    }
}

#[async_trait]
pub trait Records: Send + Sync {
    async fn groups(&self, user: &str) -> Result<Vec<String>, YarnError>;

    /// Whose a delegation token is, if it still holds.
    async fn token_owner(&self, _: &Token) -> Result<String, YarnError> {
        Err(ErrorKind::InvalidToken.because("this daemon takes no delegation tokens"))
    }

    /// As much as is known without asking another daemon, so that an owner never waits for one.
    fn remembered(&self, _: AppId) -> Option<Ownership> {
        None
    }

    async fn look_up(&self, app: AppId) -> Result<Ownership, YarnError>;

    /// One for each app, in order. What cannot be found out grants nothing.
    async fn look_up_listed(&self, apps: &[&AppReport]) -> Vec<Ownership> {
        let mut found = Vec::new();
        for app in apps {
            found.push(self.look_up(app.id).await.unwrap_or_else(|_| Ownership::of(&app.user)));
        }
        found
    }
}

/// A standby manager's, which sends callers on to the active one.
pub struct NoRecords;

#[async_trait]
impl Records for NoRecords {
    async fn groups(&self, _: &str) -> Result<Vec<String>, YarnError> {
        Err(standing_by())
    }

    async fn look_up(&self, _: AppId) -> Result<Ownership, YarnError> {
        Err(standing_by())
    }
}

fn standing_by() -> YarnError {
    ErrorKind::Unavailable.because("this manager is a standby")
}

/// A queue that has just been made, or has gone, has those of its nearest ancestor.
pub fn queue_administrators(queues: &LiveQueues, path: &str) -> Acl {
    let nearest = lineage(path).find_map(|path| queues.queues.get(path));
    nearest.map_or(Acl::NOBODY, |queue| queue.spec.administrators.clone())
}
