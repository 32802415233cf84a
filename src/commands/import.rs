//! `creel import`: Hadoop's XML as a `creel.toml`.

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::Result;
use creel_config::Config;

#[derive(clap::Args)]
pub struct Args {
    /// A capacity-scheduler.xml, a fair allocation file, or a yarn-site.xml with either beside it
    file: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let imported = Config::import(&self.file)?;
        imported.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
        Ok(write!(stdout(), "{}", imported.toml)?)
    }
}
