//! Containers come and go too quickly to be copied into snapshots. So their readers ask the core, a
//! page at a time.

use creel_api::member::GetLogNodes;
use creel_api::search::FindContainers;
use creel_model::{AppId, AttemptId, ContainerId, ContainerReport, ErrorKind, YarnError};
use creel_protocol::Dispatcher;
use creel_protocol::calls::{GetContainerReport, GetContainers};

use super::Service;

const PER_PAGE: usize = 250;

pub(super) fn add(calls: Dispatcher<Service>) -> Dispatcher<Service> {
    calls
        .on::<GetContainers, _>(async |service, _, attempt| service.containers_of(attempt).await)
        .on::<GetContainerReport, _>(async |service, _, id| service.container(id).await)
        .on::<FindContainers, _>(async |service, _, (app, after, limit)| {
            service.containers_after(app, after, limit).await
        })
        .on::<GetLogNodes, _>(async |service, _, app| {
            service.core.snapshot().app(app)?;
            service.core.read(move |manager| manager.log_nodes(app)).await
        })
}

impl Service {
    pub(super) async fn containers_of(
        &self,
        attempt: AttemptId,
    ) -> Result<Vec<ContainerReport>, YarnError> {
        self.core.snapshot().attempt(attempt)?;
        let mut reports = self.containers_after(attempt.app, None, usize::MAX).await?;
        reports.retain(|report| report.id.attempt == attempt);
        Ok(reports)
    }

    pub(super) async fn container(&self, id: ContainerId) -> Result<ContainerReport, YarnError> {
        self.core.snapshot().attempt(id.attempt)?;
        let found = self.core.read(move |manager| manager.container_report(id)).await?;
        found.ok_or_else(|| {
            ErrorKind::ContainerNotFound.because(format!("{id} has ended, or never existed"))
        })
    }

    async fn containers_after(
        &self,
        app: AppId,
        after: Option<ContainerId>,
        limit: usize,
    ) -> Result<Vec<ContainerReport>, YarnError> {
        self.core.snapshot().app(app)?;
        let mut reports = Vec::<ContainerReport>::new();
        loop {
            let after = reports.last().map(|last| last.id).or(after.filter(|it| it.app() == app));
            let wanted = PER_PAGE.min(limit - reports.len());
            let page = self.core.read(move |manager| manager.container_reports(app, after, wanted));
            let page = page.await?;
            let is_last = page.len() < PER_PAGE;
            reports.extend(page);
            if is_last {
                return Ok(reports);
            }
        }
    }
}
