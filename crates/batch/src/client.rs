//! Submits a job, and follows it to its end.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use creel_api::{Api, current_user};
use creel_model::{AppId, AppReport, AppState, ErrorKind, FinalStatus, Resource};
use creel_protocol::calls::{
    ForceKillApplication, GetApplicationReport, GetNewApplication, SubmitApplication,
};
use creel_protocol::{Client, Identity, Kill};
use tokio::io::AsyncWrite;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::Job;
use crate::output::Output;
use crate::pace::{pause, persist};

/// How long a submission or a kill is retried while the cluster says "not now".
const CALL_PATIENCE: Duration = Duration::from_secs(10);
/// How long a job is followed with no report. YARN's clients wait as long.
const FOLLOW_PATIENCE: Duration = Duration::from_mins(15);
/// Listing logs calls every node of the job, so it is done less often than fetching a report.
const LOG_INTERVAL: Duration = Duration::from_millis(100);
/// A wait is explained once it has lasted this long, and again when the reason changes.
const FIRST_NOTICE: Duration = Duration::from_secs(2);
const NOTICE_INTERVAL: Duration = Duration::from_secs(15);

/// A job that the cluster has accepted. It runs on whether or not it is followed.
pub struct Submitted {
    pub id: AppId,
    tasks: u32,
    api: Api,
    rpc: Client,
}

pub async fn submit(api: &Api, job: &Job) -> Result<Submitted> {
    let (router, spare_routers) = api.rpc_addresses().await?;
    let principal = std::env::var("CREEL_ROUTER_PRINCIPAL").unwrap_or("*/_HOST".into());
    let identity = Identity::at_terminal(current_user(), principal);
    let rpc = Client::any_of(&router, spare_routers.clone(), identity);
    let new = persist(CALL_PATIENCE, || rpc.call::<GetNewApplication>(())).await?;
    // Before any node has joined, there is no maximum to go by.
    ensure!(
        job.size.fits_in(&new.maximum_allocation) || new.maximum_allocation == Resource::default(),
        "a task of {} is above the maximum allocation, {}; ask for less, or raise the maximum or \
         add a larger node",
        job.size,
        new.maximum_allocation
    );
    let submission = job.submission(new.id, router, spare_routers)?;
    persist(CALL_PATIENCE, || rpc.call::<SubmitApplication>(submission.clone())).await?;
    Ok(Submitted { id: new.id, tasks: job.tasks, api: api.clone(), rpc })
}

impl Submitted {
    /// Copies the tasks' output until the job ends, and fails unless it succeeded.
    /// Kills the job on `stop`, or when its output can no longer be written.
    pub async fn follow(
        &self,
        stdout: &mut (impl AsyncWrite + Unpin + Send),
        stderr: &mut (impl AsyncWrite + Unpin + Send),
        stop: &CancellationToken,
    ) -> Result<()> {
        let mut output = Output::new(stdout, stderr, self.tasks);
        let cause = match stop.run_until_cancelled(self.watch(&mut output)).await {
            Some(Ok(report)) => return verdict(&report),
            Some(Err(error)) if !error.is::<std::io::Error>() => return Err(error),
            Some(Err(unwritable)) => unwritable,
            None => anyhow!("interrupted"),
        };
        let id = self.id;
        self.kill().await.with_context(|| format!("{id} may still run; try `creel kill {id}`"))?;
        Err(cause.context(format!("killed {id}")))
    }

    async fn watch(&self, output: &mut Output<'_>) -> Result<AppReport> {
        let [mut heard, mut changed, mut copied] = [Instant::now(); 3];
        let mut state = AppState::New;
        let mut notices = Notices::new();
        loop {
            let news = match self.rpc.call::<GetApplicationReport>(self.id).await {
                Ok(report) if report.state.is_final() => return self.wind_up(output, report).await,
                Ok(report) => {
                    heard = Instant::now();
                    if std::mem::replace(&mut state, report.state) != state {
                        changed = heard;
                    }
                    report.diagnostics
                }
                Err(error)
                    if error.kind == ErrorKind::Unavailable
                        && heard.elapsed() < FOLLOW_PATIENCE =>
                {
                    format!("{error}; trying again")
                }
                Err(error) => bail!("lost track of {}: {error}", self.id),
            };
            if let Some(notice) = notices.consider(news) {
                output.note(&format!("{}: {notice}", self.id)).await?;
            }
            if copied.elapsed() >= LOG_INTERVAL {
                if output.copy(&self.api, self.id, false).await?.anything {
                    changed = Instant::now();
                }
                copied = Instant::now();
            }
            pause(changed).await;
        }
    }

    async fn wind_up(&self, output: &mut Output<'_>, report: AppReport) -> Result<AppReport> {
        for problem in output.copy(&self.api, self.id, true).await?.problems {
            output.note(&format!("some output may be missing: {problem}")).await?;
        }
        Ok(report)
    }

    async fn kill(&self) -> Result<()> {
        let kill =
            Kill { app: self.id, diagnostics: Some("Its `creel run` was interrupted.".into()) };
        let started = Instant::now();
        let killing = async {
            while !persist(CALL_PATIENCE, || self.rpc.call::<ForceKillApplication>(kill.clone()))
                .await?
            {
                pause(started).await;
            }
            Ok(())
        };
        timeout(CALL_PATIENCE, killing).await.context("the kill was not confirmed")?
    }
}

fn verdict(report: &AppReport) -> Result<()> {
    let how = match report.final_status {
        FinalStatus::Succeeded => return Ok(()),
        FinalStatus::Killed => "was killed",
        _ => "failed",
    };
    bail!("{} {how}: {}", report.id, report.diagnostics.trim_end())
}

/// Decides which of a job's diagnostics are worth a line.
struct Notices {
    shown: String,
    due: Instant,
}

impl Notices {
    fn new() -> Self {
        Self { shown: String::new(), due: Instant::now() + FIRST_NOTICE }
    }

    fn consider(&mut self, news: String) -> Option<&str> {
        let now = Instant::now();
        if news.is_empty() {
            self.due = self.due.max(now + FIRST_NOTICE);
        }
        if now < self.due || news == self.shown {
            return None;
        }
        (self.shown, self.due) = (news, now + NOTICE_INTERVAL);
        Some(&self.shown)
    }
}
