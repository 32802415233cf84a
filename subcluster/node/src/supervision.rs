//! Keeps the daemon in touch with a supervisor, and carries its news to the lifecycle.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use creel_daemon::Line;
use creel_model::{ContainerState, ContainerStatus};
use tokio::task::spawn_blocking;
use tokio::time::sleep;
use tracing::warn;

use crate::cgroup::Cgroup;
use crate::folders::Folders;
use crate::logs;
use crate::metrics::NodeMetrics;
use crate::shell::Handle;
use crate::supervisor::{Link, Report, Reports};

/// Between tries at replacing a supervisor.
const PAUSE: Duration = Duration::from_secs(1);

pub(crate) struct Supervision<'a> {
    pub folders: &'a Folders,
    pub program: &'a Path,
    pub cgroup: Option<Cgroup>,
    pub node: &'a Handle,
    /// Holds an order for as long as the supervisor does not read it.
    pub unread: Line,
}

impl Supervision<'_> {
    pub async fn connect(&self) -> Result<Reports> {
        let link = Link::establish(self.folders, self.program, &self.unread).await?;
        if let Some(cgroup) = self.cgroup.clone() {
            let live = link.containers.iter().filter(|it| it.state != ContainerState::Complete);
            let live = live.map(|status| status.id).collect();
            spawn_blocking(move || cgroup.destroy_all_but(&live)).await?;
        }
        let (orders, containers) = (link.orders, self.diagnose(link.containers).await?);
        self.node.attach(orders, containers).await?;
        Ok(link.reports)
    }

    pub async fn follow(&self, mut reports: Reports, metrics: &NodeMetrics) -> Result<Infallible> {
        loop {
            while let Some(report) = reports.recv().await {
                self.pass_on(report).await?;
            }
            warn!("the supervisor has gone; starting another");
            metrics.supervisor_losses.inc();
            reports = loop {
                match self.connect().await {
                    Ok(reports) => break reports,
                    Err(error) => warn!("{error:#}"),
                }
                sleep(PAUSE).await;
            };
        }
    }

    async fn pass_on(&self, report: Report) -> Result<()> {
        match report {
            Report::Measured(readings) => self.node.with(|node| node.measured(readings)).await?,
            Report::Ended(status) => {
                let statuses = self.diagnose(vec![status]).await?;
                self.node.with(|node| statuses.into_iter().for_each(|s| node.exited(s))).await?;
            }
        }
        Ok(())
    }

    async fn diagnose(&self, statuses: Vec<ContainerStatus>) -> Result<Vec<ContainerStatus>> {
        let folders = self.folders.clone();
        let diagnosed = statuses.into_iter().map(move |status| logs::diagnose(&folders, status));
        Ok(spawn_blocking(|| diagnosed.collect()).await?)
    }
}
