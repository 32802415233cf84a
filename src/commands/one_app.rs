//! The arguments of a command that reports on one application.

use creel_model::AppId;

use crate::target::Target;

#[derive(clap::Args)]
pub struct OneApp {
    /// An application id, as `creel apps` lists them
    pub app: AppId,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub target: Target,
}
