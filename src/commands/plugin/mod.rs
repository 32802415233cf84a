//! `creel plugin`: one module for each of its subcommands.

mod build;
mod new;
mod test;

use anyhow::Result;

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
}

impl Args {
    pub fn run(self) -> Result<()> {
        match self.command {
            Command::New(args) => args.run(),
            Command::Build(args) => args.run(),
            Command::Test(args) => args.run(),
        }
    }
}
