use std::path::PathBuf;

use anyhow::Result;
use creel_plugin_host::Kind;

#[derive(clap::Args)]
pub struct Args {
    /// A new or empty folder
    dir: PathBuf,
    /// scheduling, routing, admission or group-mapping
    #[arg(long)]
    kind: Kind,
}

impl Args {
    pub fn run(self) -> Result<()> {
        creel_plugin_authoring::scaffold(&self.dir, self.kind)?;
        let dir = self.dir.display();
        eprintln!("Made {dir}. The policy is in src/lib.rs, and its tests are in cases.toml.");
        eprintln!("Next: creel plugin test {dir}");
        Ok(())
    }
}
