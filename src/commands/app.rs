//! `creel why` and `creel kill`.

use std::io::{Write, stdout};

use anyhow::Result;
use creel_api::views::{App, Why};
use creel_model::{AppId, AppState};

use crate::output::{inert, print_json};
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    /// An application id, as `creel apps` lists them
    app: AppId,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

impl Args {
    pub async fn why(self) -> Result<()> {
        let why = self.target.api()?.why(self.app).await?;
        if self.json {
            return print_json(&why);
        }
        let Why { id, subcluster, queue, state, explanation, .. } = why;
        let text = format!(
            "{id} is {state} in {queue}, on subcluster {subcluster}.\n{}",
            explanation.message
        );
        Ok(writeln!(stdout(), "{}", inert(&text))?)
    }

    pub async fn kill(self) -> Result<()> {
        let app = self.target.api()?.kill(self.app).await?;
        if self.json {
            return print_json(&app);
        }
        let App { id, state, subcluster, .. } = app;
        let outcome = match state {
            AppState::Killed => "is killed".into(),
            ended if ended.is_final() => format!("had already ended as {ended}"),
            _ => format!("will be killed as soon as subcluster {subcluster} answers"),
        };
        Ok(writeln!(stdout(), "{id} {outcome}")?)
    }
}
