//! `creel failover`.

use anyhow::Result;
use creel_api::views::FailoverHold;

use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand, PartialEq)]
enum Action {
    /// Leave apps where they are if their subcluster is lost, as during maintenance
    Hold,
    /// Move them again, including those of a subcluster that is lost now
    Resume,
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let held = self.action == Action::Hold;
        self.target.api()?.post(&["failover"], &FailoverHold { held }).await?;
        eprintln!("Failover is {}.", if held { "held" } else { "automatic" });
        Ok(())
    }
}
