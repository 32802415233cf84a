//! Which federation a command talks to.

use std::path::PathBuf;

use anyhow::{Context, Result};
use creel_api::Api;

pub const DEFAULT_DIR: &str = ".creel";

#[derive(clap::Args)]
#[command(next_help_heading = "Federation")]
pub struct Target {
    /// The folder of a federation that `creel up` runs
    #[arg(long, global = true, env = "CREEL_DIR", default_value = DEFAULT_DIR)]
    dir: PathBuf,
    /// A router's HTTP address, in place of --dir
    #[arg(long, global = true, env = "CREEL_URL")]
    url: Option<String>,
    /// A file that holds the admin token, for use with --url
    #[arg(long, global = true, env = "CREEL_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The PEM certificates to trust for an https --url, in place of the machine's
    #[arg(long, global = true, env = "CREEL_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

impl Target {
    pub fn has_url(&self) -> bool {
        self.url.is_some()
    }

    pub fn api(&self) -> Result<Api> {
        let Some(url) = &self.url else { return Api::in_dir(&self.dir) };
        let read = |path: &PathBuf| {
            std::fs::read_to_string(path)
                .with_context(|| format!("cannot read the token file {}", path.display()))
        };
        let token = self.token_file.as_ref().map(read).transpose()?;
        let token = token.map(|token| token.trim_start_matches('\u{feff}').trim().into());
        Api::trusting(self.ca_file.as_deref(), url, token)
    }
}
