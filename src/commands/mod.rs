//! One module for each subcommand.

mod bench;
mod check;
mod completions;
mod conf;
mod debug;
mod doctor;
mod failover;
mod import;
mod init;
mod kill;
mod list;
mod logs;
mod one_app;
mod plugin;
mod run;
mod simulate;
mod store;
mod subcluster;
mod supervisor;
mod top;
mod trace;
mod up;
mod versions;
mod why;

use anyhow::Result;

use crate::role::{self, Role};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a whole federation on this machine
    Up(up::Args),
    /// Run a command in containers, and print its output
    Run(run::Args),
    /// List applications, ended ones included
    Apps(list::Args),
    /// List each subcluster's queues
    Queues(list::Args),
    /// List nodes
    Nodes(list::Args),
    /// List subclusters
    Subclusters(list::Args),
    /// List the release that each daemon runs
    Versions(list::Args),
    /// List the largest applications, with what they reserved and what they used
    Top(top::TopArgs),
    /// Sum usage by user and queue
    Usage(top::UsageArgs),
    /// Print an application's logs
    Logs(logs::Args),
    /// Say what holds an application back, and what would change that
    Why(one_app::OneApp),
    /// Kill an application, or all those of a user or a queue
    Kill(kill::Args),
    /// Add, label or remove a subcluster, take it out of service, or put it back
    Subcluster(subcluster::Args),
    /// Change the settings that Hadoop clients take from the router, or pull them
    Conf(conf::Args),
    /// Hold or resume automatic failover
    Failover(failover::Args),
    /// Back up the records of routers and managers, or restore them
    Store(store::Args),
    /// Gather what an incident review needs
    #[command(subcommand)]
    Debug(debug::Args),
    /// Write the settings and secrets of a production site
    Init(init::Args),
    /// Check a host, or a running federation, and say what to fix
    Doctor(doctor::Args),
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
    /// Run the scheduler on a virtual clock, from a scenario or a trace
    Simulate(simulate::Args),
    /// Measure Creel, or Hadoop's ResourceManager, under simulated nodes and applications
    #[command(subcommand)]
    Bench(bench::Args),
    /// Turn a federation's history into a trace
    #[command(subcommand)]
    Trace(trace::Args),
    /// Write, test and release policy plugins
    Plugin(plugin::Args),
    /// Print a shell's script for completing commands
    Completions(completions::Args),
    /// Hold a node's containers; `creel node` starts this itself
    #[command(hide = true)]
    Supervisor(supervisor::Args),
    /// Be the ApplicationMaster of a `creel run` job
    #[command(hide = true)]
    BatchMaster,
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Up(args) => block_on(args.run()),
            Self::Run(args) => block_on(run::run(args)),
            Self::Apps(args) => block_on(args.apps()),
            Self::Queues(args) => block_on(args.queues()),
            Self::Nodes(args) => block_on(args.nodes()),
            Self::Subclusters(args) => block_on(args.subclusters()),
            Self::Versions(args) => block_on(versions::run(args)),
            Self::Top(args) => block_on(args.run()),
            Self::Usage(args) => block_on(args.run()),
            Self::Logs(args) => block_on(args.run()),
            Self::Why(args) => block_on(why::run(args)),
            Self::Kill(args) => block_on(args.run()),
            Self::Subcluster(args) => block_on(args.run()),
            Self::Conf(args) => block_on(args.run()),
            Self::Failover(args) => block_on(args.run()),
            Self::Store(args) => block_on(args.run()),
            Self::Debug(args) => block_on(args.run()),
            Self::Init(args) => args.run(),
            Self::Doctor(args) => args.run(),
            Self::Router(args) => args.run(Role::Router),
            Self::Manager(args) => args.run(Role::Manager),
            Self::Node(args) => args.run(Role::Node),
            Self::Check(args) => args.run(),
            Self::Import(args) => args.run(),
            Self::Simulate(args) => args.run(),
            Self::Bench(args) => block_on(args.run()),
            Self::Trace(args) => block_on(args.run()),
            Self::Plugin(args) => args.run(),
            Self::Completions(args) => args.run(),
            Self::Supervisor(args) => args.run(),
            Self::BatchMaster => block_on(creel_batch::run_master()),
        }
    }
}

/// Runs a short-lived command on one thread, which starts faster than a pool.
fn block_on(command: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(command)
}
