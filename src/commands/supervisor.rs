use std::path::PathBuf;

use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The node's data folder
    dir: PathBuf,
}

impl Args {
    /// It forks, so no runtime may be started first.
    pub fn run(self) -> Result<()> {
        creel_node::supervise(&self.dir)
    }
}
