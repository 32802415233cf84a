//! `creel debug`: what an incident review needs, in one file.

mod bundle;
mod gathering;

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::output::inert;
use crate::target::Target;

#[derive(clap::Subcommand)]
pub enum Args {
    /// Gather the federation's state, metrics, settings and recent logs, without secrets
    Bundle {
        /// The archive to write [default: creel-debug-TIME.tar.gz]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        #[command(flatten)]
        target: Target,
    },
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let Self::Bundle { output, target } = self;
        let taken = SystemTime::now();
        let time = humantime::format_rfc3339_seconds(taken).to_string();
        let name = format!("creel-debug-{}", time.replace([':', '-'], ""));
        let path = output.unwrap_or_else(|| format!("{name}.tar.gz").into());

        let bundle = gathering::gather(&target.api()?).await?;
        for (part, cause) in bundle.missing() {
            eprintln!("warning: no {}", inert(&format!("{part}: {cause}")));
        }
        let written = bundle.write(&path, &name, taken);
        written.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(writeln!(stdout(), "{}", path.display())?)
    }
}
