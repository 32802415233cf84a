//! A stock cluster's apps.
//!
//! Hadoop cannot give an app up, so one that moves is killed there with a note. From then on it is
//! "not found", as on a Creel manager, and its client never learns of the kill.

use std::sync::Arc;
use std::time::Duration;

use creel_api::find_queue;
use creel_daemon::now;
use creel_model::{
    AppFilter, AppId, AppReport, AppState, AttemptReport, ContainerReport, ErrorKind, Explanation,
    MasterPlace, YarnError,
};
use creel_protocol::calls::{
    ForceKillApplication, GetApplicationAttempts, GetApplicationReport, GetApplications,
    GetContainerReport, GetContainers,
};
use creel_protocol::{Caller, Kill};

use super::answers::Active;
use super::figures::FRESH;

const MOVED: &str = "Creel's router has taken this application away from this cluster.";
/// Nodes hear of a kill at their next heartbeat, a second later, and then use SIGTERM first.
const CONTAINERS_GONE: Duration = Duration::from_secs(3);

pub(super) fn has_moved(report: &AppReport) -> bool {
    report.state == AppState::Killed && report.diagnostics.contains(MOVED)
}

impl Active<'_> {
    pub(super) async fn report(&self, caller: &Caller, id: AppId) -> Result<AppReport, YarnError> {
        let report = self.manager.line.call::<GetApplicationReport>(caller, id).await?;
        if has_moved(&report) {
            return Err(
                ErrorKind::AppNotFound.because(format!("{id} has left {}", self.subcluster))
            );
        }
        Ok(self.with_queue_path(report))
    }

    /// Hadoop fails on a queue that it does not have, and keeps any apps within a limit, not the
    /// newest. So those parts of a filter are applied here.
    pub(super) async fn apps(
        &self,
        caller: &Caller,
        filter: &AppFilter,
    ) -> Result<Vec<AppReport>, YarnError> {
        let wider = AppFilter { queues: [].into(), limit: None, ..filter.clone() };
        let mut apps = self.manager.line.call::<GetApplications>(caller, wider).await?;
        apps.retain(|app| !has_moved(app));
        apps.sort_by_key(|app| std::cmp::Reverse(app.id));
        let apps = apps.into_iter().map(|app| self.with_queue_path(app));
        Ok(apps
            .filter(|app| filter.matches(app))
            .take(filter.limit.unwrap_or(usize::MAX))
            .collect())
    }

    pub(super) async fn all_apps(&self) -> Result<Arc<Vec<AppReport>>, YarnError> {
        self.manager.all_apps.get(FRESH, self.apps(&Caller::Daemon, &AppFilter::default())).await
    }

    /// Before Hadoop 3.4, the capacity scheduler's reports have a queue's short name.
    pub(super) fn with_queue_path(&self, mut report: AppReport) -> AppReport {
        if !report.queue.starts_with("root.")
            && let Some(queue) = find_queue(&self.status.queues, &report.queue)
        {
            report.queue.clone_from(&queue.path);
        }
        report
    }

    /// `yarn logs -am` needs each master's node, which Hadoop tells only while the container lives.
    pub(super) async fn attempts(
        &self,
        caller: &Caller,
        id: AppId,
    ) -> Result<Vec<AttemptReport>, YarnError> {
        let line = &self.manager.line;
        let mut attempts = line.call::<GetApplicationAttempts>(caller, id).await?;
        attempts.sort_by_key(|attempt| attempt.id);
        if let Some(last) = attempts.last_mut()
            && let Some(container) = last.master_container
            && let Ok(master) = line.call::<GetContainerReport>(caller, container).await
        {
            let ContainerReport { node, node_http, size, created: granted, .. } = master;
            last.master_place = Some(MasterPlace { container, node, node_http, size, granted });
        }
        Ok(attempts)
    }

    /// Those that are live, in order of id.
    pub(super) async fn containers(&self, id: AppId) -> Result<Vec<ContainerReport>, YarnError> {
        let report = self.report(&Caller::Daemon, id).await?;
        let Some(attempt) = report.attempt.filter(|_| !report.state.is_final()) else {
            return Ok(Vec::new());
        };
        let mut containers = self.manager.line.ask::<GetContainers>(attempt).await?;
        containers.sort_by_key(|container| container.id);
        Ok(containers)
    }

    pub(super) async fn kill(&self, caller: &Caller, kill: Kill) -> Result<bool, YarnError> {
        self.report(&Caller::Daemon, kill.app).await?;
        self.manager.line.call::<ForceKillApplication>(caller, kill).await
    }

    /// Whether the app may start elsewhere. One that has ended by itself may not.
    pub(super) async fn evict(&self, app: AppId) -> Result<bool, YarnError> {
        let line = &self.manager.line;
        match line.ask::<GetApplicationReport>(app).await {
            Err(error) if error.kind == ErrorKind::AppNotFound => Ok(true),
            Err(error) => Err(error),
            Ok(report) if report.state.is_final() => {
                let is_long_ago = report.finished.is_some_and(|end| now() - end >= CONTAINERS_GONE);
                Ok(has_moved(&report) && is_long_ago)
            }
            Ok(_) => {
                let kill = Kill { app, diagnostics: Some(MOVED.into()) };
                line.ask::<ForceKillApplication>(kill).await.map(|_| false)
            }
        }
    }

    pub(super) async fn explain(&self, id: AppId) -> Result<Explanation, YarnError> {
        let AppReport { state, diagnostics, .. } = self.report(&Caller::Daemon, id).await?;
        let name = self.subcluster;
        let message = match state {
            AppState::Running => format!(
                "It runs on {name}, a Hadoop cluster, which does not say whether it waits for more \
                 containers. That ResourceManager's scheduler page does."
            ),
            _ => format!("It waits on {name}, a Hadoop cluster, which says: {diagnostics}"),
        };
        let reason = "hadoop-subcluster".into();
        Ok(Explanation { reason, message, setting: None, suggested_value: None })
    }
}
