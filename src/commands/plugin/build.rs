use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let component = creel_plugin_authoring::build(&self.dir)?;
        Ok(writeln!(stdout(), "{}", component.display())?)
    }
}
