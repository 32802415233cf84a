//! `creel top` and `creel usage`.

use std::io::{Write, stdout};
use std::time::Duration;

use anyhow::Result;
use creel_api::cost::{Spend, Suggestion};
use creel_api::listings::{AppQuery, CostedApp, Top, Usage, UsageRow};
use creel_model::Time;
use serde::de::DeserializeOwned;

use crate::output::{print_json, print_table};
use crate::target::Target;

const MB_SECONDS_PER_GIB_HOUR: f64 = 1024.0 * 3600.0;
const SECONDS_PER_HOUR: f64 = 3600.0;

#[derive(clap::Args)]
pub struct TopArgs {
    /// What to rank by; waste is memory-time that was reserved and not used
    #[arg(long, default_value = "memory", value_parser = ["memory", "cpu", "containers", "duration", "waste"])]
    by: String,
    /// How many applications to show
    #[arg(short = 'n', long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..=1000))]
    limit: u16,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    apps: Selection,
}

#[derive(clap::Args)]
pub struct UsageArgs {
    /// What a row stands for
    #[arg(long, default_value = "user,queue", value_delimiter = ',', value_parser = ["user", "queue"])]
    by: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    apps: Selection,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Applications")]
struct Selection {
    /// Only those in these states, such as RUNNING,ACCEPTED
    #[arg(long)]
    state: Option<String>,
    /// Only this user's
    #[arg(long)]
    user: Option<String>,
    /// Only those in this queue or below it
    #[arg(long)]
    queue: Option<String>,
    /// Only those in this subcluster
    #[arg(long)]
    subcluster: Option<String>,
    /// Leave out those that ended before this: a UTC date or time, or a span such as 24h
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Time>,
    /// Only those that ended before this
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    until: Option<Time>,
    #[command(flatten)]
    target: Target,
}

impl TopArgs {
    pub async fn run(self) -> Result<()> {
        let options = [("by", self.by), ("limit", self.limit.to_string())];
        let Top { apps, missing } = self.apps.ask("top", &options).await?;
        warn_of(&missing);
        if self.json {
            return print_json(&apps);
        }
        let header = [
            "ID",
            "NAME",
            "USER",
            "QUEUE",
            "STATE",
            "TIME",
            "CONTAINERS",
            "GiB-HOURS",
            "USED",
            "VCORE-HOURS",
            "USED",
            "LARGEST",
            "SUGGESTED",
        ];
        print_table(header, apps.iter().map(app_row))?;
        if apps.iter().any(|app| app.cost.suggestion.is_some()) {
            eprintln!("The suggested size is {}.", Suggestion::rule());
        }
        Ok(())
    }
}

impl UsageArgs {
    pub async fn run(self) -> Result<()> {
        let usage: Usage = self.apps.ask("usage", &[("by", self.by.join(","))]).await?;
        warn_of(&usage.missing);
        if self.csv {
            return Ok(stdout().write_all(&usage.to_csv()?)?);
        }
        if self.json {
            return print_json(&usage.rows);
        }
        let header = ["USER", "QUEUE", "APPS", "GiB-HOURS", "USED", "VCORE-HOURS", "USED"];
        print_table(header, usage.rows.iter().map(usage_row))
    }
}

impl Selection {
    async fn ask<T: DeserializeOwned>(self, route: &str, options: &[(&str, String)]) -> Result<T> {
        let Self { state, user, queue, subcluster, since, until, target } = self;
        let query = AppQuery { text: None, state, user, queue, subcluster, since, until };
        target.api()?.search(route, &query, options).await
    }
}

fn moment(text: &str) -> Result<Time, String> {
    let midnight = format!("{text}T00:00:00");
    let instant = humantime::parse_rfc3339_weak(text).or(humantime::parse_rfc3339_weak(&midnight));
    let since_epoch = match (instant, humantime::parse_duration(text)) {
        (Ok(instant), _) => instant.duration_since(std::time::UNIX_EPOCH).unwrap_or_default(),
        (_, Ok(span)) => (creel_daemon::now() - Time(0)).saturating_sub(span),
        _ => {
            return Err(
                "write a UTC date or time such as 2030-01-31T12:00:00, or a span such as 24h"
                    .into(),
            );
        }
    };
    Ok(Time(0) + since_epoch)
}

fn warn_of(missing: &[String]) {
    for name in missing {
        eprintln!("warning: subcluster {name} is not answering, so its figures are the last known");
    }
}

fn app_row(CostedApp { app, cost }: &CostedApp) -> Vec<String> {
    let lasted = humantime::format_duration(Duration::from_secs(cost.duration_ms / 1000));
    let sizes =
        cost.suggestion.as_ref().map(|it| [it.current.to_string(), it.suggested.to_string()]);
    let described = [
        app.id.to_string(),
        app.name.clone(),
        app.user.clone(),
        app.queue.clone(),
        app.state.to_string(),
        lasted.to_string(),
        cost.containers.to_string(),
    ];
    [&described[..], &spent(cost.reserved, cost.used), &sizes.unwrap_or_default()].concat()
}

fn usage_row(UsageRow { user, queue, sum }: &UsageRow) -> Vec<String> {
    let [user, queue] = [user, queue].map(|name| name.clone().unwrap_or_else(|| "(all)".into()));
    [&[user, queue, sum.apps.to_string()][..], &spent(sum.reserved, sum.used)].concat()
}

/// Memory and then CPU: the hours reserved, and the part of them that was used.
fn spent(reserved: Spend, used: Option<Spend>) -> [String; 4] {
    let part = |of: fn(Spend) -> u64| {
        let used = used.filter(|_| of(reserved) > 0).map(of);
        used.map_or("-".into(), |used| format!("{:.0}%", 100.0 * used as f64 / of(reserved) as f64))
    };
    [
        format!("{:.3}", reserved.memory_mb_seconds as f64 / MB_SECONDS_PER_GIB_HOUR),
        part(|spend| spend.memory_mb_seconds),
        format!("{:.3}", reserved.vcore_seconds as f64 / SECONDS_PER_HOUR),
        part(|spend| spend.vcore_seconds),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_is_a_date_a_time_or_a_span() {
        assert_eq!(moment("1970-01-02"), Ok(Time(86_400_000)));
        assert_eq!(moment("1970-01-01 00:01:00"), Ok(Time(60_000)));
        assert_eq!(moment("1970-01-01T00:01:00Z"), Ok(Time(60_000)));
        assert_eq!(moment("1000years"), Ok(Time(0)));
        assert!(moment("31/01/2030").unwrap_err().contains("2030-01-31"));
    }
}
