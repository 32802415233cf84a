//! `creel conf`: the settings that the router serves to Hadoop clients.

mod folder;
mod pull;
mod show;

use anyhow::Result;
use creel_api::client_settings::{
    ClientSettings, Property, SITE_FILES, SettingsEdit, SettingsRollback,
};

use crate::target::Target;

const ROUTE: &str = "client-settings";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the settings
    Show(show::Show),
    /// Set properties in one site file
    Set {
        #[command(flatten)]
        change: Change,
        #[arg(value_name = "NAME=VALUE", value_parser = assignment, required = true)]
        properties: Vec<(String, String)>,
        /// Keep files that a client loads later from overriding them
        #[arg(long = "final")]
        is_final: bool,
    },
    /// Remove properties from one site file
    Unset {
        #[command(flatten)]
        change: Change,
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
    /// List the latest versions, and what each changed
    History(show::History),
    /// Make a new version with the settings of an earlier one
    Rollback {
        /// [default: the one before the present]
        #[arg(long, value_name = "VERSION")]
        to: Option<u64>,
    },
    /// Make a Hadoop conf folder follow the router, and refresh its last good copy
    Pull(pull::Args),
}

#[derive(clap::Args)]
struct Change {
    /// core-site, hdfs-site, mapred-site or yarn-site
    #[arg(value_parser = site_file)]
    file: String,
    /// Why, for the history
    #[arg(short = 'm', long, default_value = "", hide_default_value = true)]
    note: String,
}

fn site_file(name: &str) -> Result<String, String> {
    let file = format!("{}.xml", name.trim_end_matches(".xml"));
    SITE_FILES
        .contains(&&*file)
        .then_some(file)
        .ok_or(format!("name one of {}", SITE_FILES.join(", ")))
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) =
        text.split_once('=').ok_or("write a property and its value, as in a.b=1")?;
    Ok((name.trim().into(), value.into()))
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let target = &self.target;
        let changed: ClientSettings = match self.action {
            Action::Show(show) => return show.run(&target.api()?).await,
            Action::History(history) => return history.run(&target.api()?).await,
            Action::Pull(pull) => return pull.run(target).await,
            Action::Set { change: Change { file, note }, properties, is_final } => {
                let set = properties
                    .into_iter()
                    .map(|(name, value)| (name, Property { value, is_final }));
                let edit = SettingsEdit { file, set: set.collect(), unset: Vec::new(), note };
                target.api()?.ask(&[ROUTE], &edit).await?
            }
            Action::Unset { change: Change { file, note }, names } => {
                let edit = SettingsEdit { file, set: Default::default(), unset: names, note };
                target.api()?.ask(&[ROUTE], &edit).await?
            }
            Action::Rollback { to } => {
                target.api()?.ask(&[ROUTE, "rollback"], &SettingsRollback { to }).await?
            }
        };
        eprintln!("Clients now get version {}.", changed.version);
        Ok(())
    }
}
