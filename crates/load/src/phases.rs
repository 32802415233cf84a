//! A run: nodes and apps are set up once, and each phase then measures one thing.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use creel_model::NodeState;
use creel_protocol::calls::GetClusterNodes;
use futures_util::future::try_join_all;
use tokio::process::Command;

use crate::app::insist;
use crate::cluster::Cluster;
use crate::meter::Meter;
use crate::report::{Report, Restart, Saturated, Steady, Waits};
use crate::site::Load;
use crate::workload::{Server, Workload};

/// Room for the largest container.
const LEAST_VACANCY: f64 = 0.1;
/// Saturating nodes offer this many times what the server has just taken.
const OFFER: f64 = 2.0;
/// Of the steady rate, and of the apps' shares, what a server must reach to sustain the load.
const KEEPING_UP: f64 = 0.9;
const PROBE_GAP: Duration = Duration::from_millis(200);
const COUNTING_GAP: Duration = Duration::from_millis(100);
const LONGEST_COUNT: Duration = Duration::from_mins(10);

#[derive(Clone)]
pub enum Phase {
    /// A cluster with room, where containers end at a set rate and single grants are timed.
    Steady,
    /// A full cluster with a backlog, where containers end as fast as they are replaced. It leaves
    /// no room, so it comes last.
    Saturated,
    /// A shell command restarts the server under a filled cluster.
    Restart(String),
}

pub struct Bench {
    pub server: Server,
    pub workload: Workload,
    /// The server's processes, if they are on this machine.
    pub watched: Vec<i32>,
    pub warm_up: Duration,
    pub duration: Duration,
    pub progress: fn(&str),
}

impl Bench {
    /// `show` gets the report before the apps and nodes leave, which may take a while.
    pub async fn run(
        &self,
        phases: &[Phase],
        show: impl FnOnce(Report) -> Result<()>,
    ) -> Result<()> {
        let mut cluster = Cluster::inspect(self.server.clone(), self.workload.clone()).await?;
        let outcome = self.measure(&mut cluster, phases).await.and_then(show);
        cluster.leave().await;
        outcome
    }

    async fn measure(&self, cluster: &mut Cluster, phases: &[Phase]) -> Result<Report> {
        let Workload { nodes, apps, .. } = self.workload;
        (self.progress)(&format!("starting {nodes} nodes and {apps} apps"));
        cluster.populate().await?;
        self.fill(cluster).await?;
        let mut report = Report::default();
        for phase in phases {
            match phase {
                Phase::Saturated => report.saturated = Some(self.saturate(cluster).await?),
                Phase::Steady => report.steady = Some(self.hold_steady(cluster).await?),
                Phase::Restart(command) => {
                    report.restart = Some(self.restart(cluster, command).await?);
                }
            }
            let lost = cluster.site.tally.lost.load(Relaxed);
            ensure!(lost == 0, "the server ended {lost} containers itself; turn preemption off");
        }
        Ok(report)
    }

    async fn saturate(&self, cluster: &Cluster) -> Result<Saturated> {
        let site = &cluster.site;
        (self.progress)("saturating");
        let mut vacancy = LEAST_VACANCY;
        let (beat, slots) = (cluster.heartbeat(), self.workload.slots());
        let began = Instant::now();
        while began.elapsed() < self.warm_up {
            site.set_load(Load::Saturating { vacancy });
            let before = site.tally.granted.load(Relaxed);
            site.wait(beat).await?;
            let taken = (site.tally.granted.load(Relaxed) - before) as f64 / slots;
            vacancy = (OFFER * taken).clamp(vacancy, 1.0);
        }
        site.set_load(Load::Saturating { vacancy });
        let (meter, before) = (Meter::start(&self.watched)?, site.tally.completed.load(Relaxed));
        site.wait(self.duration).await?;
        let cost = meter.read()?;
        let rate = (site.tally.completed.load(Relaxed) - before) as f64 / cost.seconds;
        Ok(Saturated {
            containers_per_second: rate,
            containers_per_cpu_second: cost.server_cores.map(|cores| rate / cores),
            offered_per_second: vacancy * slots / beat.as_secs_f64(),
            live_containers: site.live_containers(),
            cost,
        })
    }

    async fn hold_steady(&self, cluster: &mut Cluster) -> Result<Steady> {
        (self.progress)("holding steady");
        let site = cluster.site.clone();
        site.set_load(Load::Steady);
        // At least until the first ends have reached their masters, and been replaced.
        time_grants(cluster, self.warm_up.max(3 * cluster.round())).await?;
        let counts = || [&site.tally.granted, &site.tally.unanswered].map(|it| it.load(Relaxed));
        let (meter, [granted, unanswered]) = (Meter::start(&self.watched)?, counts());
        let waits = time_grants(cluster, self.duration).await?;
        let (cost, live_containers) = (meter.read()?, site.live_containers());
        let rate = (counts()[0] - granted) as f64 / cost.seconds;
        Ok(Steady {
            containers_per_second: rate,
            offered_per_second: self.workload.steady_rate,
            live_containers,
            sustained: counts()[1] == unanswered
                && rate >= KEEPING_UP * self.workload.steady_rate
                && live_containers as f64 >= KEEPING_UP * self.workload.steady_containers(),
            grant: Waits::of(waits).context("no grant was timed; measure for longer")?,
            cost,
        })
    }

    async fn restart(&self, cluster: &mut Cluster, command: &str) -> Result<Restart> {
        let site = cluster.site.clone();
        // By then every node has reported every container.
        site.wait(2 * cluster.round()).await?;
        (self.progress)("restarting the server");
        let live_containers = site.live_containers();
        let all_back = site.tally.registrations.load(Relaxed) + self.workload.nodes;
        let began = Instant::now();
        let status = Command::new("sh").args(["-c", command]).status().await?;
        ensure!(status.success(), "the command that restarts the server ended with {status}");

        let missing = || all_back.saturating_sub(site.tally.registrations.load(Relaxed));
        site.wait_for("nodes to register again", missing).await?;
        let nodes_back_seconds = began.elapsed().as_secs_f64();
        loop {
            let running = || cluster.client.call::<GetClusterNodes>([NodeState::Running].into());
            let nodes = insist(&site, running).await?;
            let counted: usize = nodes.iter().map(|node| node.containers as usize).sum();
            if counted >= live_containers {
                break;
            }
            let in_time = began.elapsed() < LONGEST_COUNT;
            ensure!(in_time, "the server counts {counted} of {live_containers} containers");
            site.wait(COUNTING_GAP).await?;
        }
        let accounted_seconds = began.elapsed().as_secs_f64();
        cluster.probes[0].time_grant().await?;
        let first_grant_seconds = began.elapsed().as_secs_f64();
        site.wait(2 * cluster.round()).await?;
        ensure!(site.live_containers() == live_containers, "the restart cost containers");
        Ok(Restart { live_containers, nodes_back_seconds, accounted_seconds, first_grant_seconds })
    }

    /// Gives every app its share, and no more.
    async fn fill(&self, cluster: &Cluster) -> Result<()> {
        let site = &cluster.site;
        (self.progress)("filling");
        let shares = (0..self.workload.apps).map(|app| self.workload.share_of(app) as usize);
        let wanted: usize = shares.sum();
        let missing = || wanted.saturating_sub(site.live_containers());
        site.wait_for("containers; do the queues' limits let apps fill the cluster?", missing).await
    }
}

async fn time_grants(cluster: &mut Cluster, time: Duration) -> Result<Vec<Duration>> {
    let end = Instant::now() + time;
    let probing = cluster.probes.iter_mut().map(|probe| probe.time_grants(PROBE_GAP, end));
    let waits = try_join_all(probing).await?.concat();
    cluster.site.check().map(|()| waits)
}
