//! `creel plugin`: writing plugins, and releasing them.

mod build;
mod change;
mod inspect;
mod new;
mod test;

use anyhow::Result;

use super::block_on;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a small Rust project with a working policy and its test cases
    New(new::Args),
    /// Build a project, and print the path of its component
    Build(build::Args),
    /// Build a project, and run its cases.toml in the real host
    Test(test::Args),
    /// Release a plugin to every router and manager
    Deploy(change::Deploy),
    /// Make a shadow or a canary the live release
    Promote(change::Select),
    /// Take back the latest release of a kind
    Rollback(change::Select),
    /// Take a link out of the admission chain, or a plugin off its queues
    Remove(change::Select),
    /// List what runs where, and how it fares
    List(inspect::Reporting),
    /// List who changed what, and when
    History(inspect::Reporting),
    /// Show what each plugin was told about an application, and what it answered
    Explain(inspect::Explain),
}

impl Args {
    pub fn run(self) -> Result<()> {
        match self.command {
            Command::New(args) => args.run(),
            Command::Build(args) => args.run(),
            Command::Test(args) => args.run(),
            Command::Deploy(args) => block_on(args.run()),
            Command::Promote(args) => block_on(args.run("promote")),
            Command::Rollback(args) => block_on(args.run("rollback")),
            Command::Remove(args) => block_on(args.run("remove")),
            Command::List(args) => block_on(args.list()),
            Command::History(args) => block_on(args.history()),
            Command::Explain(args) => block_on(args.run()),
        }
    }
}
