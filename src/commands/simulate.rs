//! `creel simulate`: the real scheduler on a virtual clock.

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use creel_model::Mebibytes;
use creel_simulator::{
    Choices, ClusterShape, Progress, Report, Scenario, Setup, notes, page, tables,
};
use serde::Serialize;

use crate::output::{inert, print_json, print_table};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    /// A scenario in TOML, a SWIM trace, or a trace in SLS JSON
    scenario: PathBuf,
    /// Report the state at this time, such as 90s or 2h [default: when every app has ended]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    until: Option<Duration>,
    /// A queue file to use in place of the scenario's; give two to compare them
    #[arg(long, value_name = "FILE")]
    queues: Vec<PathBuf>,
    /// A bundled scheduling policy or a component; give two to compare them
    #[arg(long, value_name = "NAME|FILE")]
    policy: Vec<PathBuf>,
    /// The policy's settings; give two to compare them. Of two policies, one file is for the second
    #[arg(long, value_name = "FILE")]
    policy_config: Vec<PathBuf>,
    /// Grow or shrink the cluster to this many nodes
    #[arg(long, value_name = "N")]
    nodes: Option<usize>,
    /// Give every node this much memory
    #[arg(long, value_name = "SIZE")]
    node_memory: Option<Mebibytes>,
    /// Give every node this many vcores
    #[arg(long, value_name = "N")]
    node_vcores: Option<u64>,
    /// Also write a page with charts of each queue's usage
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Comparison<'a> {
    runs: &'a [Report],
}

impl Args {
    pub fn run(self) -> Result<()> {
        let (nodes, memory, vcores) = (self.nodes, self.node_memory, self.node_vcores);
        let scenario = Scenario::load(&self.scenario, &ClusterShape { nodes, memory, vcores })?;
        let choices = Choices {
            queues: self.queues,
            policies: self.policy,
            policy_configs: self.policy_config,
        };
        let setups = Setup::prepare(&scenario, &choices)?;
        let runs = setups.iter().map(|setup| {
            creel_simulator::simulate(&scenario, setup, self.until, progress_printer(setup.name()))
        });
        let reports: Vec<Report> = runs.collect::<Result<_>>()?;
        // The page goes first, and its failure last, so that neither output costs the other.
        let written = self.html.map_or(Ok(()), |path| {
            let title = self.scenario.file_name().unwrap_or_default().to_string_lossy();
            std::fs::write(&path, page(&title, &reports).to_string())
                .with_context(|| format!("cannot write {}", path.display()))
        });
        let printed = match (self.json, &reports[..]) {
            (true, [report]) => print_json(report),
            (true, runs) => print_json(&Comparison { runs }),
            (false, _) => print_tables(&reports),
        };
        written.and(printed)
    }
}

fn progress_printer(name: &str) -> impl FnMut(Progress) {
    let mut last = Instant::now();
    move |Progress { simulated, ended_apps, apps }| {
        if last.elapsed() >= PROGRESS_INTERVAL {
            last = Instant::now();
            let time = humantime::format_duration(Duration::from_secs(simulated.as_secs()));
            eprintln!("{}: {ended_apps} of {apps} apps have ended, at {time}", inert(name));
        }
    }
}

fn print_tables(reports: &[Report]) -> Result<()> {
    for (index, table) in tables(reports).into_iter().enumerate() {
        writeln!(stdout(), "{}{}", if index == 0 { "" } else { "\n" }, table.title)?;
        print_table(table.header, table.rows)?;
    }
    notes(reports)
        .into_iter()
        .try_for_each(|note| Ok(writeln!(stdout(), "\nNote: {}", inert(note))?))
}
