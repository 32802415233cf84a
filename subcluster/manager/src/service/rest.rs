//! The manager behind YARN's REST API.

use std::sync::Arc;

use axum::response::Redirect;
use axum::routing::get;
use creel_api::overview::{Overview, QueuesWanted};
use creel_api::search::{Findings, NodeSearch, Survey};
use creel_model::{
    AppId, AppReport, AttemptId, AttemptReport, ContainerId, ContainerReport, NewApp, NodeReport,
    Submission, Time, Token, YarnError,
};
use creel_protocol::{Caller, DelegationId, Kill};
use creel_queues::LiveQueues;
use creel_rest::{Cluster, Settings};

use super::{Service, actor};

type Result<T> = std::result::Result<T, YarnError>;

struct Subcluster(Arc<Service>);

impl Service {
    pub fn rest_routes(self: &Arc<Self>) -> axum::Router {
        let takes_submissions = self.config.manager.rest_submission;
        let aggregates_logs = self.config.log_aggregation.folder.is_some();
        let settings = Settings { role: "manager", takes_submissions, aggregates_logs };
        // Clients find the active manager by whether this page is there.
        let front_page = get(async || Redirect::temporary("/ws/v1/cluster/info"));
        creel_rest::routes(Subcluster(self.clone()), settings).route("/cluster", front_page)
    }
}

impl Cluster for Subcluster {
    async fn overviews(&self) -> Result<Vec<Overview>> {
        Ok(vec![self.0.overview().await])
    }

    async fn live_queues(&self, wanted: QueuesWanted) -> Result<Vec<Arc<LiveQueues>>> {
        Ok(vec![self.0.live_queues(wanted).await?])
    }

    async fn nodes(&self, search: NodeSearch) -> Result<Vec<NodeReport>> {
        Ok(self.0.find_nodes(search).await?.page.into_values().collect())
    }

    async fn survey(&self, survey: Survey) -> Result<Findings<AppReport>> {
        self.0.survey(survey, None).await
    }

    async fn app(&self, id: AppId) -> Result<AppReport> {
        Ok(self.0.core.snapshot().app(id)?.report.clone())
    }

    async fn attempts(&self, id: AppId) -> Result<Vec<AttemptReport>> {
        Ok(self.0.core.snapshot().app(id)?.attempts.clone())
    }

    async fn containers(&self, attempt: AttemptId) -> Result<Vec<ContainerReport>> {
        self.0.containers_of(attempt).await
    }

    async fn container(&self, id: ContainerId) -> Result<ContainerReport> {
        self.0.container(id).await
    }

    fn tracking_url(&self, _: AppId, own: Option<&str>) -> Option<String> {
        own.map(String::from)
    }

    async fn new_app(&self) -> Result<NewApp> {
        self.0.new_app()
    }

    async fn submit(&self, user: &str, submission: Submission) -> Result<()> {
        self.0.submit(user, submission).await
    }

    async fn kill(&self, by: Caller, kill: Kill) -> Result<bool> {
        self.0.kill(actor(&by), kill).await
    }

    async fn move_app(&self, by: Caller, id: AppId, queue: String) -> Result<()> {
        self.0.check_is_standalone()?;
        self.0.move_app(actor(&by), id, queue).await
    }

    async fn set_priority(&self, _: Caller, id: AppId, priority: i32) -> Result<i32> {
        self.0.core.change(move |manager, now| manager.set_priority(id, priority, now)).await
    }

    async fn set_expiry(&self, _: Caller, id: AppId, end: Time) -> Result<Time> {
        self.0.core.change(move |manager, now| manager.set_expiry(id, end, now)).await
    }

    async fn issue_token(
        &self,
        owner: &str,
        proxy: Option<String>,
        renewer: &str,
    ) -> Result<(Token, DelegationId, Time)> {
        self.0.delegations()?.issue(owner, proxy, renewer).await
    }

    async fn renew_token(&self, user: &str, token: &Token) -> Result<Time> {
        self.0.delegations()?.renew(user, token).await
    }

    async fn cancel_token(&self, user: &str, token: &Token) -> Result<()> {
        self.0.delegations()?.cancel(user, token).await
    }
}
