//! What `creel router`, `creel manager` and `creel node` share.

use std::path::PathBuf;

use anyhow::Result;
use creel_config::Config;
use tokio_util::sync::CancellationToken;

/// Set for the roles that `creel up` starts, which then end if it is killed.
pub const STARTED_BY_UP: &str = "CREEL_STARTED_BY_UP";

#[derive(clap::Args)]
pub struct Args {
    /// The settings
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
}

impl Args {
    /// Runs a role until it fails or is told to stop.
    pub fn run(
        self,
        role: impl AsyncFnOnce(Config, CancellationToken) -> Result<()>,
    ) -> Result<()> {
        creel_daemon::init_logging();
        if std::env::var_os(STARTED_BY_UP).is_some() {
            nix::sys::prctl::set_pdeathsig(nix::sys::signal::SIGTERM)?;
        }
        let config = Config::load(&self.config)?;
        creel_model::link_with_tls(config.tls.identity().is_some());
        for warning in &config.warnings {
            tracing::warn!("{warning}");
        }
        let runtime = tokio::runtime::Runtime::new()?;
        let outcome =
            runtime.block_on(async { role(config, creel_daemon::stop_on_signal()?).await });
        // A slow disk or plugin must not hold up the exit.
        runtime.shutdown_background();
        outcome
    }
}
