//! One module for each subcommand.

mod check;
mod import;
mod supervisor;

use anyhow::Result;

use crate::role;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a router
    Router(role::Args),
    /// Run a subcluster's ResourceManager
    Manager(role::Args),
    /// Run a NodeManager
    Node(role::Args),
    /// Check a creel.toml, a queue file or a yarn-site.xml, and show its queues
    Check(check::Args),
    /// Print Hadoop's XML settings as a creel.toml
    Import(import::Args),
    /// Hold a node's containers; `creel node` starts this itself
    #[command(hide = true)]
    Supervisor(supervisor::Args),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Router(args) => {
                args.run(async |_, _| anyhow::bail!("the router is not built yet"))
            }
            Self::Manager(args) => {
                args.run(async |_, _| anyhow::bail!("the manager is not built yet"))
            }
            Self::Node(args) => args.run(creel_node::run),
            Self::Check(args) => args.run(),
            Self::Import(args) => args.run(),
            Self::Supervisor(args) => args.run(),
        }
    }
}

/// Runs a short-lived command on one thread, which starts faster than a pool.
#[allow(dead_code)]
fn block_on(command: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(command)
}
