//! `creel completions`: a shell's script for completing commands and flags.

use std::io::{Write, stdout};

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_complete::Shell;

use crate::Cli;

#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

impl Args {
    pub fn run(self) -> Result<()> {
        // The library would offer hidden subcommands, and panics if it cannot write.
        let all = Cli::command();
        let visible = all.get_subcommands().filter(|it| !it.is_hide_set()).cloned();
        let mut command =
            Command::new("creel").version(env!("CARGO_PKG_VERSION")).subcommands(visible);
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "creel", &mut script);
        Ok(stdout().write_all(&script)?)
    }
}
