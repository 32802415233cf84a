//! What the guard asks of a node: whose an app's logs are, and users' groups.

use std::sync::Arc;
use std::time::Duration;

use creel_access::{Ownership, Policy, Records, async_trait};
use creel_config::Address;
use creel_model::{AppId, ErrorKind, YarnError};
use creel_protocol::calls::GetGroupsForUser;
use creel_protocol::{Client, Identity, Secret};
use tokio::task::spawn_blocking;

use crate::folders::Folders;
use crate::logs;

const PATIENCE: Duration = Duration::from_secs(15);
const RELOAD_INTERVAL: Duration = Duration::from_mins(1);

pub(crate) struct Viewers {
    folders: Folders,
    managers: Vec<Client>,
}

impl Viewers {
    pub fn new(folders: &Folders, managers: &[Address], secret: &Secret) -> Arc<Self> {
        let connect = |address: &Address| {
            Client::new(&**address, Identity::Token(secret.daemon_token())).with_timeout(PATIENCE)
        };
        Arc::new(Self {
            folders: folders.clone(),
            managers: managers.iter().map(connect).collect(),
        })
    }
}

#[async_trait]
impl Records for Viewers {
    /// From the group-mapping plugin, by way of whichever manager is active.
    async fn groups(&self, user: &str) -> Result<Vec<String>, YarnError> {
        let mut calls = Vec::new();
        for manager in &self.managers {
            calls.push(Box::pin(manager.call::<GetGroupsForUser>(user.into())));
        }
        Ok(futures_util::future::select_ok(calls).await?.0)
    }

    /// As in YARN, a node knows nothing of queues, whose administrators read logs through a router.
    async fn look_up(&self, app: AppId) -> Result<Ownership, YarnError> {
        let folders = self.folders.clone();
        let owner = spawn_blocking(move || logs::last_owner_of(&folders, app)).await.ok().flatten();
        let owner = owner.ok_or_else(|| {
            ErrorKind::AccessDenied.because(format!("this node does not know whose {app} is"))
        })?;
        Ok(Ownership { view_acl: owner.view_acl, ..Ownership::of(&owner.user) })
    }
}

/// `yarn rmadmin` does not reach nodes, so they read their access rules again by themselves.
pub(crate) async fn follow_settings(policy: Arc<Policy>) {
    loop {
        tokio::time::sleep(RELOAD_INTERVAL).await;
        if let Err(error) = policy.reload().await {
            tracing::warn!(cause = ?error.message, "keeping the access rules last read");
        }
    }
}
