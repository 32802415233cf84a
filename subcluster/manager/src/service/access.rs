//! What the guard asks of a manager, and the calls that keep its answers and its nodes' current.

use std::sync::Arc;

use creel_access::{Ownership, Policy, Records, async_trait, queue_administrators};
use creel_model::{AppId, Token, YarnError};
use creel_protocol::Dispatcher;
use creel_protocol::calls::{
    GetGroupsForUser, RefreshAdminAcls, RefreshSuperUserGroupsConfiguration,
};

use super::Service;
use crate::uplink::Uplink;

#[async_trait]
impl Records for Service {
    /// In a federation, groups count only in calls through a router.
    async fn groups(&self, user: &str) -> Result<Vec<String>, YarnError> {
        self.gate()?.groups(user).await
    }

    async fn token_owner(&self, token: &Token) -> Result<String, YarnError> {
        self.delegations()?.owner(token).await
    }

    async fn look_up(&self, app: AppId) -> Result<Ownership, YarnError> {
        let seen = self.core.snapshot();
        let app = seen.app(app)?;
        Ok(Ownership {
            view_acl: app.view_acl.clone(),
            modify_acl: app.modify_acl.clone(),
            queue_administrators: queue_administrators(&seen.live_queues, &app.report.queue),
            ..Ownership::of(&app.report.user)
        })
    }
}

impl Service {
    pub fn with_refreshes(calls: Dispatcher<Self>, policy: &Arc<Policy>) -> Dispatcher<Self> {
        let policy = policy.clone();
        let reload = move |service: Arc<Self>, _, only| {
            let policy = policy.clone();
            async move {
                service.check_addressee(only)?;
                policy.reload().await
            }
        };
        calls
            .on::<RefreshAdminAcls, _>(reload.clone())
            .on::<RefreshSuperUserGroupsConfiguration, _>(reload)
    }

    /// Nodes have no plugins, so they ask on the tracker's port.
    pub(super) fn with_groups_for_nodes(&self, calls: Dispatcher<Self>) -> Dispatcher<Self> {
        let uplink = Uplink::new(&self.config.manager, &self.secret).map(Arc::new);
        calls.on::<GetGroupsForUser, _>(move |service, _, user| {
            let uplink = uplink.clone();
            async move {
                match uplink {
                    Some(routers) => routers.groups(user).await,
                    None => service.groups(&user).await,
                }
            }
        })
    }
}
