//! `creel doctor`: what is wrong with a host or a federation, and how to mend it. It changes nothing.

mod deployment;
mod finding;
mod host;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use self::finding::{Finding, Level};
use crate::output::print_json;
use crate::role::Role;
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    /// Check this host, for the role with these settings. The federation is then checked only if
    /// there is a --url
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The role, if the settings have tables for several or for none
    #[arg(long, requires = "config")]
    role: Option<Role>,
    /// Also log in with the keytab, at the KDC that krb5.conf names, to see if its keys are current
    #[arg(long, requires = "config")]
    kdc: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let runtime = tokio::runtime::Runtime::new()?;
        let findings = runtime.block_on(self.examine());
        // A check may still hang on a disk or on DNS.
        runtime.shutdown_background();
        if self.json { print_json(&findings) } else { finding::print(&findings) }?;
        let failures = findings.iter().filter(|it| it.verdict.level == Level::Failure).count();
        ensure!(failures == 0, "findings that failed: {failures} of {}", findings.len());
        Ok(())
    }

    async fn examine(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        if let Some(file) = &self.config {
            findings.extend(host::examine(file.clone(), self.role, self.kdc).await);
        }
        if self.config.is_none() || self.target.has_url() {
            findings.extend(deployment::examine(&self.target).await);
        }
        findings
    }
}
