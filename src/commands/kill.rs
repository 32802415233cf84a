//! `creel kill`.

use std::io::{Write, stdout};

use anyhow::{Result, ensure};
use clap::ArgGroup;
use creel_api::Api;
use creel_api::views::App;
use creel_model::{AppId, AppState};
use futures_util::{StreamExt, stream};

use crate::output::{inert, print_json};
use crate::target::Target;

const KILLS_AT_ONCE: usize = 32;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("which").required(true).multiple(true)))]
pub struct Args {
    /// An application id, as `creel apps` lists them
    #[arg(group = "which", conflicts_with_all = ["user", "queue"])]
    app: Option<AppId>,
    /// Every live application of this user
    #[arg(long, group = "which")]
    user: Option<String>,
    /// Every live application in this queue, or under it
    #[arg(long, group = "which")]
    queue: Option<String>,
    /// Say what would be killed, and kill nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let api = self.target.api()?;
        let mut apps = self.choose(&api).await?;
        let mut failures = Vec::new();
        if !self.dry_run {
            let kills = stream::iter(std::mem::take(&mut apps)).map(|app| api.kill(app.id));
            for killed in kills.buffered(KILLS_AT_ONCE).collect::<Vec<_>>().await {
                killed.map_or_else(|error| failures.push(error.to_string()), |app| apps.push(app));
            }
        }
        match (self.json, self.app, apps.first()) {
            (true, Some(_), Some(only)) => print_json(only)?,
            (true, ..) => print_json(&apps)?,
            (false, None, None) if failures.is_empty() => eprintln!("No live application matches."),
            (false, ..) => apps
                .iter()
                .try_for_each(|app| writeln!(stdout(), "{} {}", app.id, self.fate(app)))?,
        }
        ensure!(failures.is_empty(), failures.join("\n"));
        Ok(())
    }

    async fn choose(&self, api: &Api) -> Result<Vec<App>> {
        if let Some(id) = self.app {
            return Ok(vec![api.app(id).await?]);
        }
        let is_under = |app: &App, queue: &String| {
            let path = format!("{}.", app.queue);
            [format!("{queue}."), format!("root.{queue}.")]
                .iter()
                .any(|wanted| path.starts_with(wanted))
        };
        let mut apps = api.apps().await?;
        apps.retain(|app| {
            !app.state.is_final()
                && self.user.as_ref().is_none_or(|user| app.user == *user)
                && self.queue.as_ref().is_none_or(|queue| is_under(app, queue))
        });
        Ok(apps)
    }

    fn fate(&self, App { state, subcluster, name, user, queue, .. }: &App) -> String {
        match state {
            AppState::Killed => "is killed".into(),
            ended if ended.is_final() => format!("had already ended as {ended}"),
            _ if self.dry_run => inert(&format!("would be killed: {name:?} of {user} in {queue}")),
            _ => format!("will be killed as soon as subcluster {subcluster} answers"),
        }
    }
}
