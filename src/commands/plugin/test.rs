use std::fs;
use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use creel_plugin_authoring::{Outcome, build, run_cases};
use creel_plugin_host::{Component, Host};

#[derive(clap::Args)]
pub struct Args {
    /// The folder with cases.toml and, if the plugin needs one, plugin.toml
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Test this component instead of building one, as for a plugin in another language
    #[arg(long, value_name = "FILE")]
    component: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        // So that what the plugin logs is shown.
        creel_daemon::init_logging();
        let path = self.component.map_or_else(|| build(&self.dir), Ok)?;
        let read = || anyhow::Ok(Component::new(fs::read(&path)?)?);
        let component = read().with_context(|| format!("cannot use {}", path.display()))?;
        let outcomes = run_cases(&Host::new()?, &component, &self.dir)?;

        let printed = outcomes.iter().try_for_each(|Outcome { name, failure }| match failure {
            None => writeln!(stdout(), "ok      {name}"),
            Some(failure) => writeln!(stdout(), "FAILED  {name}\n        {failure}"),
        });
        // A failed case sets the exit status, even if the reader has left.
        let failed = outcomes.iter().filter(|outcome| outcome.failure.is_some()).count();
        ensure!(failed == 0, "{failed} of {} cases failed", outcomes.len());
        printed?;
        Ok(writeln!(stdout(), "{0} of {0} cases passed", outcomes.len())?)
    }
}
