//! `creel store`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use creel_config::{Address, Config};
use creel_model::VERSION;
use creel_store::{Backup, FEDERATION, Format, Location, subcluster_namespace};

use super::up::stores;
use crate::output::inert;
use crate::target::DEFAULT_DIR;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The folder of a federation that `creel up` runs
    #[arg(long, global = true, env = "CREEL_DIR", default_value = DEFAULT_DIR)]
    dir: PathBuf,
    /// A router's or manager's settings, in place of --dir; repeat it for each embedded store
    #[arg(long, global = true, value_name = "FILE")]
    config: Vec<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Copy every record to a new file. Daemons on ZooKeeper may go on running
    Backup { file: PathBuf },
    /// Say whether this release can read every record of a backup
    Check { file: PathBuf },
    /// Fill an empty store from a backup, while its daemons are stopped
    Restore {
        file: PathBuf,
        /// Move the --dir folder to these ZooKeeper servers
        #[arg(
            long,
            value_name = "HOST:PORT,...",
            value_delimiter = ',',
            conflicts_with = "config"
        )]
        zookeeper: Vec<Address>,
    },
}

impl Args {
    pub async fn run(self) -> Result<()> {
        match &self.action {
            Action::Backup { file } => {
                let backup = match self.config.is_empty() {
                    true => stores::back_up(&self.dir).await?,
                    false => Backup::take(&self.locations()?).await?,
                };
                ensure!(backup.contents().next().is_some(), "that store has no records to back up");
                backup.save(file)?;
                eprintln!("Saved {} to {}.", describe(&backup), file.display());
            }
            Action::Check { file } => check(&Backup::load(file)?)?,
            Action::Restore { file, zookeeper } => {
                let backup = Backup::load(file)?;
                let contents = describe(&backup);
                match self.config.is_empty() {
                    true => stores::restore(&self.dir, zookeeper, backup).await?,
                    false => backup.restore(&self.locations()?).await?,
                }
                eprintln!("Restored {contents}.");
            }
        }
        Ok(())
    }

    /// One file may serve both a router and a manager.
    fn locations(&self) -> Result<Vec<Location>> {
        let mut locations = Vec::new();
        for path in &self.config {
            let Config { store, router, manager, subclusters, .. } = Config::load(path)?;
            let at =
                |data_dir, namespace| Location { settings: store.clone(), data_dir, namespace };
            let routes = subclusters.values().any(|subcluster| !subcluster.managers.is_empty());
            if routes {
                locations.push(at(router.data_dir, FEDERATION.into()));
            }
            if !routes || manager.subcluster.is_some() {
                let namespace = subcluster_namespace(manager.subcluster.as_deref());
                locations.push(at(manager.data_dir, namespace));
            }
        }
        Ok(locations)
    }
}

fn check(backup: &Backup) -> Result<()> {
    let formats = [creel_router::formats(), creel_manager::formats()].concat();
    let mut faults = 0;
    for (namespace, key, stored) in backup.records() {
        if let Err(fault) = Format::reread(&formats, key, stored) {
            eprintln!("{}", inert(&format!("{namespace}: {fault}")));
            faults += 1;
        }
    }
    ensure!(faults == 0, "Creel {VERSION} cannot read {faults} of the backup's records");
    eprintln!("Creel {VERSION} can read {}.", describe(backup));
    Ok(())
}

fn describe(backup: &Backup) -> String {
    let parts =
        backup.contents().map(|(namespace, count)| format!("{namespace} ({count} records)"));
    parts.collect::<Vec<_>>().join(", ")
}
