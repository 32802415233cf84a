//! What the guard asks of a router, and `yarn rmadmin`'s refresh of the rules for all daemons.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use creel_access::{Ownership, Policy, Records, async_trait, queue_administrators};
use creel_api::overview::{GetLiveQueues, QueuesWanted};
use creel_model::{AppId, AppReport, Token, YarnError};
use creel_protocol::calls::{RefreshAdminAcls, RefreshSuperUserGroupsConfiguration};
use creel_protocol::{Call, Dispatcher, Method};
use creel_queues::{Acl, LiveQueues, lineage};
use creel_store::Record;
use serde::{Deserialize, Serialize};

use crate::Router;
use crate::member::Member;
use crate::mirror::Mirror;
use crate::refresh::check_then_apply;

const LOOK_INTERVAL: Duration = Duration::from_millis(250);

#[async_trait]
impl Records for Router {
    async fn groups(&self, user: &str) -> Result<Vec<String>, YarnError> {
        self.plugins.gate.groups(user).await
    }

    async fn token_owner(&self, token: &Token) -> Result<String, YarnError> {
        self.delegations.owner(token).await
    }

    fn remembered(&self, app: AppId) -> Option<Ownership> {
        let home = &self.homes.cached(&app.to_string())?.value;
        let (view_acl, modify_acl) = (home.view_acl.clone(), home.modify_acl.clone());
        Some(Ownership { view_acl, modify_acl, ..Ownership::of(&home.report.user) })
    }

    async fn look_up(&self, app: AppId) -> Result<Ownership, YarnError> {
        let (subcluster, report) = self.best_known(app).await?;
        let mut ownership = Ownership::of(&report.user);
        if let Some(home) = self.home(app).await? {
            ownership.view_acl.clone_from(&home.value.view_acl);
            ownership.modify_acl.clone_from(&home.value.modify_acl);
        }
        // Hadoop does not tell its queues' ACLs.
        if let Some(member) = self.member(&subcluster).ok().filter(|member| !member.is_stock()) {
            match member.call::<GetLiveQueues>(lineages(&[&report])).await {
                Ok(queues) => {
                    ownership.queue_administrators = queue_administrators(&queues, &report.queue)
                }
                Err(error) => ownership.doubt = Some(error),
            }
        }
        Ok(ownership)
    }

    async fn look_up_listed(&self, apps: &[&AppReport]) -> Vec<Ownership> {
        let answers = self.ask::<GetLiveQueues>(None, lineages(apps)).await;
        let queues = answers.map(|answers| answers.found).unwrap_or_default();
        let ownership = |app: &&AppReport| Ownership {
            queue_administrators: self.administrators_at_home(app, &queues),
            ..self.remembered(app.id).unwrap_or_else(|| Ownership::of(&app.user))
        };
        apps.iter().map(ownership).collect()
    }
}

/// The apps' queues, and those above them.
fn lineages(apps: &[&AppReport]) -> QueuesWanted {
    let leaves: BTreeSet<_> = apps.iter().map(|app| app.queue.as_str()).collect();
    QueuesWanted::Only(leaves.into_iter().flat_map(lineage).map(String::from).collect())
}

impl Router {
    fn administrators_at_home(
        &self,
        app: &AppReport,
        queues: &BTreeMap<String, Arc<LiveQueues>>,
    ) -> Acl {
        let home = self.homes.cached(&app.id.to_string());
        let at_home = home.and_then(|home| queues.get(&home.value.subcluster));
        at_home.map_or(Acl::NOBODY, |queues| queue_administrators(queues, &app.queue))
    }
}

/// How many refreshes there have been. Each router reads its own settings again when it rises.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Refreshes(u64);

impl Record for Refreshes {
    const FOLDER: &str = "access-refreshes";
    const VERSION: u32 = 1;
}

pub(crate) struct Refresher {
    policy: Arc<Policy>,
    count: Mirror<Refreshes>,
}

impl Refresher {
    const NAME: &str = "federation";

    pub async fn load(router: &Router, policy: Arc<Policy>) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self { policy, count: Mirror::load(router.store.clone()).await? }))
    }

    pub fn add_calls(self: &Arc<Self>, calls: Dispatcher<Router>) -> Dispatcher<Router> {
        let (one, other) = (self.clone(), self.clone());
        calls
            .on::<RefreshAdminAcls, _>(move |router, call, only| {
                one.clone().refresh::<RefreshAdminAcls>(router, call, only)
            })
            .on::<RefreshSuperUserGroupsConfiguration, _>(move |router, call, only| {
                other.clone().refresh::<RefreshSuperUserGroupsConfiguration>(router, call, only)
            })
    }

    /// The routers go first, since a subcluster that is away must not hold up a revocation.
    async fn refresh<M: Method<Request = Option<String>, Response = ()>>(
        self: Arc<Self>,
        router: Arc<Router>,
        call: Call,
        only: Option<String>,
    ) -> Result<(), YarnError> {
        let members = router.managed(only)?;
        self.policy.reload().await?;
        self.count.update(Self::NAME.into(), |count| count.get_or_insert_default().0 += 1).await?;
        let apply = |member| Member::relay::<M>(member, &call.caller, None);
        check_then_apply("rule", &members, |_| async { Ok(()) }, apply, |_| ()).await
    }

    /// Never ends.
    pub async fn follow(self: Arc<Self>) {
        let count = || self.count.cached(Self::NAME).map(|stored| stored.value.0);
        let reloading = async {
            let mut seen = count();
            loop {
                tokio::time::sleep(LOOK_INTERVAL).await;
                let now = count();
                if std::mem::replace(&mut seen, now) != now
                    && let Err(error) = self.policy.reload().await
                {
                    tracing::error!(cause = ?error.message, "keeping the old access rules");
                }
            }
        };
        tokio::join!(self.count.follow(), reloading);
    }
}
