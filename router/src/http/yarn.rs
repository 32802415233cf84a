//! The federation behind YARN's REST API, as one cluster.

use std::sync::Arc;

use creel_api::member::Status;
use creel_api::overview::{GetLiveQueues, GetOverview, Overview, QueuesWanted};
use creel_api::search::{Findings, NodeSearch, Survey};
use creel_model::{
    AppId, AppReport, AttemptId, AttemptReport, ContainerId, ContainerReport, NewApp, NodeReport,
    Submission, Time, Token, YarnError,
};
use creel_protocol::calls::{
    GetContainerReport, GetContainers, UpdateApplicationPriority, UpdateApplicationTimeouts,
};
use creel_protocol::{Caller, DelegationId, Kill};
use creel_queues::LiveQueues;
use creel_rest::Cluster;

use crate::Router;
use crate::search::Partial;

type Result<T> = std::result::Result<T, YarnError>;

pub(super) struct Federation(pub Arc<Router>);

impl Cluster for Federation {
    /// A subcluster that is away keeps its part in the counters, so that they do not fall.
    async fn overviews(&self) -> Result<Vec<Overview>> {
        let Partial { found, missing } = self.0.ask::<GetOverview>(None, ()).await?;
        let counters = missing.iter().map(|name| {
            let queue_totals = self
                .0
                .members
                .get(name)
                .map(|member| member.contact().status.queue_totals.clone())
                .unwrap_or_default();
            Overview { status: Status { queue_totals, ..Status::default() }, ..Overview::default() }
        });
        Ok(found.into_values().chain(counters).collect())
    }

    async fn live_queues(&self, wanted: QueuesWanted) -> Result<Vec<Arc<LiveQueues>>> {
        let mut parts = Vec::from_iter(self.0.ask::<GetLiveQueues>(None, wanted).await?.found);
        // The first to have a queue gives its settings, and a stock member's are not known.
        parts.sort_by_key(|(name, _)| self.0.member(name).is_ok_and(|member| member.is_stock()));
        Ok(parts.into_iter().map(|(_, queues)| queues).collect())
    }

    async fn nodes(&self, search: NodeSearch) -> Result<Vec<NodeReport>> {
        let nodes = self.0.find_nodes(search, None).await?.found.page;
        Ok(nodes.into_values().map(|(_, node)| node).collect())
    }

    async fn survey(&self, survey: Survey) -> Result<Findings<AppReport>> {
        let Findings { page, sums } = self.0.survey(survey, None).await?.found;
        Ok(Findings { page: page.map(|(_, app)| app), sums })
    }

    async fn app(&self, id: AppId) -> Result<AppReport> {
        Ok(self.0.best_known(id).await?.1)
    }

    async fn attempts(&self, id: AppId) -> Result<Vec<AttemptReport>> {
        Ok(self.0.attempts(id).await?.into_iter().map(|(_, attempt)| attempt).collect())
    }

    async fn containers(&self, attempt: AttemptId) -> Result<Vec<ContainerReport>> {
        self.0.relay_home::<GetContainers>(&Caller::Daemon, attempt.app, attempt).await
    }

    async fn container(&self, id: ContainerId) -> Result<ContainerReport> {
        self.0.relay_home::<GetContainerReport>(&Caller::Daemon, id.app(), id).await
    }

    fn tracking_url(&self, id: AppId, _: Option<&str>) -> Option<String> {
        Some(self.0.tracking_link(id))
    }

    async fn new_app(&self) -> Result<NewApp> {
        self.0.new_app()
    }

    async fn submit(&self, user: &str, submission: Submission) -> Result<()> {
        self.0.submit(user, None, submission).await
    }

    async fn kill(&self, by: Caller, kill: Kill) -> Result<bool> {
        self.0.kill(&by, kill).await
    }

    async fn move_app(&self, by: Caller, id: AppId, queue: String) -> Result<()> {
        self.0.change_queue(&by, id, queue).await
    }

    async fn set_priority(&self, by: Caller, id: AppId, priority: i32) -> Result<i32> {
        self.0.relay_home::<UpdateApplicationPriority>(&by, id, (id, priority)).await
    }

    async fn set_expiry(&self, by: Caller, id: AppId, end: Time) -> Result<Time> {
        self.0.relay_home::<UpdateApplicationTimeouts>(&by, id, (id, end)).await
    }

    async fn issue_token(
        &self,
        owner: &str,
        proxy: Option<String>,
        renewer: &str,
    ) -> Result<(Token, DelegationId, Time)> {
        self.0.delegations.issue(owner, proxy, renewer).await
    }

    async fn renew_token(&self, user: &str, token: &Token) -> Result<Time> {
        self.0.delegations.renew(user, token).await
    }

    async fn cancel_token(&self, user: &str, token: &Token) -> Result<()> {
        self.0.delegations.cancel(user, token).await
    }
}
