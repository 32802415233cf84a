//! What `creel router`, `creel manager` and `creel node` share.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use creel_config::Config;
use tokio::runtime::Builder;

/// Set for the roles that `creel up` starts, which then end if it is killed.
pub const STARTED_BY_UP: &str = "CREEL_STARTED_BY_UP";
/// Threads for blocking work take turns, so with a longer life a trickle of work would keep all that
/// any burst has made, at nearly a mebibyte each.
const SPARE_THREAD_LIFE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Role {
    Router,
    Manager,
    Node,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Router => "router",
            Self::Manager => "manager",
            Self::Node => "node",
        })
    }
}

impl Role {
    /// Those that have a table in the settings.
    pub fn named_in(config: &Config) -> Result<Vec<Self>> {
        let written: toml::Table = config.redacted.parse()?;
        let roles = Self::value_variants().iter().copied();
        Ok(roles.filter(|role| written.contains_key(&role.to_string())).collect())
    }

    async fn serve(self, config: Config) -> Result<()> {
        let stop = creel_daemon::stop_on_signal()?;
        match self {
            Self::Router => creel_router::run(config, stop).await,
            Self::Manager => creel_manager::run(config, stop).await,
            Self::Node => creel_node::run(config, stop).await,
        }
    }
}

#[derive(clap::Args)]
pub struct Args {
    /// The settings
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
}

impl Args {
    /// Runs a role until it fails or is told to stop.
    pub fn run(self, role: Role) -> Result<()> {
        creel_daemon::init_logging();
        if std::env::var_os(STARTED_BY_UP).is_some() {
            nix::sys::prctl::set_pdeathsig(nix::sys::signal::SIGTERM)?;
        }
        let config = Config::load(&self.config)?;
        creel_model::link_with_tls(config.tls.identity().is_some());
        for warning in &config.warnings {
            tracing::warn!("{warning}");
        }
        if let [other] = Role::named_in(&config)?[..]
            && other != role
        {
            tracing::warn!(
                file = ?config.path,
                "these settings are a {other}'s, so this {role} runs on defaults; check `--config`"
            );
        }
        let runtime = Builder::new_multi_thread()
            .enable_all()
            .thread_keep_alive(SPARE_THREAD_LIFE)
            .build()?;
        let outcome = runtime.block_on(role.serve(config));
        // A slow disk or plugin must not hold up the exit.
        runtime.shutdown_background();
        outcome
    }
}
