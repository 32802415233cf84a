//! `creel bench`

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::value_parser;
use creel_load::{Bench, Phase, Report, Server, Workload};
use humantime::parse_duration;
use serde_json::Value;

use crate::output::{print_json, print_table};

/// About 100 million containers a day, on 2,500 nodes.
const STEADY_RATE_PER_NODE: f64 = 0.463;

static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);

#[derive(clap::Subcommand)]
pub enum Args {
    /// Measure grants on a cluster that has no nodes of its own
    Grants(Grants),
    /// Time a restart of such a cluster's server, until it has counted every container and grants
    Restart {
        /// A shell command that kills the server and starts it again
        #[arg(long, value_name = "CMD")]
        with: String,
        #[command(flatten)]
        site: Site,
    },
    /// Time submissions until their ApplicationMasters run. Nodes need this program at this path
    Launch(Launch),
    /// Be the ApplicationMaster of `creel bench launch`
    #[command(hide = true)]
    Master { address: String },
}

#[derive(clap::Args)]
pub struct Grants {
    /// Only this load [default: both]
    #[arg(long, value_parser = ["saturated", "steady"])]
    only: Option<String>,
    /// How long each load is measured for
    #[arg(long, value_name = "TIME", default_value = "20s", value_parser = positive_time)]
    duration: Duration,
    /// How long each load runs before that
    #[arg(long, value_name = "TIME", default_value = "20s", value_parser = parse_duration)]
    warm_up: Duration,
    /// Containers that end each second under the steady load [default: 40,000 a day for each node]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    rate: Option<u32>,
    /// The server's processes on this machine, whose CPU time and memory are reported
    #[arg(long, value_name = "PID,...", value_delimiter = ',')]
    watch: Vec<i32>,
    #[command(flatten)]
    site: Site,
}

#[derive(clap::Args)]
pub struct Site {
    /// Nodes of 96 GiB, which hold about 40 containers each
    #[arg(long, value_name = "N", default_value_t = 2500, value_parser = value_parser!(u32).range(1..=200_000))]
    nodes: u32,
    /// Applications, spread over the server's queues
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = value_parser!(u32).range(4..=100_000))]
    apps: u32,
    /// Between two calls of one ApplicationMaster
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = positive_time)]
    poll: Duration,
    /// Where nodes call
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8031")]
    tracker: String,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct Launch {
    /// How many applications are timed
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50, value_parser = value_parser!(u16).range(1..))]
    count: u16,
    /// How many go before them
    #[arg(long, value_name = "N", default_value_t = 50)]
    warm_up: u16,
    /// The queue's path or short name
    #[arg(long, default_value = "default")]
    queue: String,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
struct Target {
    /// Where clients call
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8032")]
    address: String,
    /// Where ApplicationMasters call [default: --address]
    #[arg(long, value_name = "HOST:PORT")]
    scheduler: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub async fn run(self) -> Result<()> {
        creel_daemon::allow_many_open_files()?;
        match self {
            Self::Grants(args) => args.run().await,
            Self::Restart { with, site } => {
                site.bench().run(&[Phase::Restart(with)], |report| site.target.show(report)).await
            }
            Self::Launch(args) => args.run().await,
            Self::Master { address } => creel_load::run_master(&address).await,
        }
    }
}

impl Grants {
    async fn run(self) -> Result<()> {
        let Self { only, duration, warm_up, rate, watch, site } = self;
        let mut bench = Bench { watched: watch, warm_up, duration, ..site.bench() };
        bench.workload.steady_rate = rate.map_or(bench.workload.steady_rate, f64::from);
        let phases: &[Phase] = match only.as_deref() {
            None => &[Phase::Steady, Phase::Saturated],
            Some("saturated") => &[Phase::Saturated],
            Some(_) => &[Phase::Steady],
        };
        bench.run(phases, |report| site.target.show(report)).await
    }
}

impl Site {
    fn bench(&self) -> Bench {
        Bench {
            server: Server {
                clients: self.target.address.clone(),
                masters: self.target.scheduler().into(),
                tracker: self.tracker.clone(),
            },
            workload: Workload {
                nodes: self.nodes as usize,
                apps: self.apps as usize,
                poll: self.poll,
                steady_rate: STEADY_RATE_PER_NODE * f64::from(self.nodes),
            },
            watched: Vec::new(),
            warm_up: Duration::ZERO,
            duration: Duration::ZERO,
            progress: |step| eprintln!("{:4}s  {step}", STARTED.elapsed().as_secs()),
        }
    }
}

impl Launch {
    async fn run(self) -> Result<()> {
        let Self { count, warm_up, queue, target } = self;
        let program = std::env::current_exe()?.into();
        let master = [program, "bench".into(), "master".into(), target.scheduler().into()];
        let apps = [warm_up, count].map(usize::from);
        target.show(creel_load::launch(&target.address, &queue, &master, apps).await?)
    }
}

impl Target {
    fn scheduler(&self) -> &str {
        self.scheduler.as_deref().unwrap_or(&self.address)
    }

    fn show(&self, report: Report) -> Result<()> {
        match self.json {
            true => print_json(&report),
            false => print_table(["FIGURE", "VALUE"], rows("", &serde_json::to_value(report)?)),
        }
    }
}

fn rows(name: &str, figures: &Value) -> Vec<[String; 2]> {
    let row = |text| vec![[name.trim().replace('_', " "), text]];
    match figures {
        Value::Object(parts) => {
            parts.iter().flat_map(|(part, value)| rows(&format!("{name} {part}"), value)).collect()
        }
        Value::Null => Vec::new(),
        _ if figures.is_f64() => row(format!("{:.2}", figures.as_f64().unwrap_or_default())),
        _ => row(figures.to_string()),
    }
}

fn positive_time(text: &str) -> Result<Duration, String> {
    let time = parse_duration(text).map_err(|error| error.to_string())?;
    match (Duration::from_millis(1)..=Duration::from_hours(24)).contains(&time) {
        true => Ok(time),
        false => Err("write a time between 1ms and 24h".into()),
    }
}
