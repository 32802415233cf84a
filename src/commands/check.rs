//! `creel check`: loads settings as a manager would, without a cluster.

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::Result;
use comfy_table::{Table, presets};
use creel_config::Config;
use creel_queues::{QueueConfig, SchedulerKind};
use serde::Serialize;

#[derive(clap::Args)]
pub struct Args {
    /// A creel.toml, capacity-scheduler.xml, fair allocation file or yarn-site.xml
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    scheduler: SchedulerKind,
    queues: Vec<Row>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Row {
    path: String,
    leaf: bool,
    guaranteed_share: Option<f64>,
    maximum_share: Option<f64>,
    weight: Option<f64>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let (queues, warnings) = validate(&Config::load(&self.file)?)?;
        let report = Report { scheduler: queues.scheduler, queues: rows(&queues), warnings };
        if self.json {
            return Ok(writeln!(stdout(), "{}", serde_json::to_string_pretty(&report)?)?);
        }
        report.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
        let table = table(&report.queues);
        Ok(writeln!(stdout(), "Valid, for the {} scheduler.\n\n{table}", report.scheduler.name())?)
    }
}

/// Gives the queues, and all warnings.
pub fn validate(config: &Config) -> Result<(QueueConfig, Vec<String>)> {
    creel_access::Keyring::check(&config.security)?;
    let loaded = config.load_queues()?;
    let (_, missing_lists) = config.membership.read_what_exists()?;
    Ok((loaded.config, [config.warnings.clone(), loaded.warnings, missing_lists].concat()))
}

fn rows(config: &QueueConfig) -> Vec<Row> {
    let shares = config.fixed_shares();
    let rows = config.queues().map(|queue| Row {
        path: queue.path.clone(),
        leaf: queue.leaf,
        guaranteed_share: shares[&queue.path].guaranteed,
        maximum_share: shares[&queue.path].maximum,
        weight: match config.scheduler {
            SchedulerKind::Fair => Some(queue.weight),
            _ => queue.capacity_weight(),
        },
    });
    rows.collect()
}

fn table(rows: &[Row]) -> String {
    let cell = |value: Option<String>| value.unwrap_or("-".into());
    let percent =
        |share: Option<f64>| cell(share.map(|it| format!("{}%", (it * 1e6).round() / 1e4)));
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header([
        "QUEUE",
        "KIND",
        "GUARANTEED",
        "MAXIMUM",
        "WEIGHT",
    ]);
    table.add_rows(rows.iter().map(|row| {
        let kind = if row.leaf { "leaf" } else { "parent" };
        [
            row.path.clone(),
            kind.into(),
            percent(row.guaranteed_share),
            percent(row.maximum_share),
            cell(row.weight.map(|it| it.to_string())),
        ]
    }));
    table.column_iter_mut().for_each(|column| {
        column.set_padding((0, 2));
    });
    table.trim_fmt()
}
