//! `creel why`.

use std::io::{Write, stdout};

use anyhow::Result;
use creel_api::views::Why;
use creel_model::AppId;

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
    pub async fn run(self) -> Result<()> {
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
}
