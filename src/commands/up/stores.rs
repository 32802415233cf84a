//! The stores of a folder that `creel up` uses.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use creel_config::{Address, Config};
use creel_daemon::DataDir;
use creel_store::{Backup, EMBEDDED_FILE, FEDERATION, Location, subcluster_namespace};

use super::files::write_configs;
use super::layout::Layout;
use super::processes::{Kind, Role};

pub async fn back_up(dir: &Path) -> Result<Backup> {
    let layout = Layout::read(dir)?.with_context(|| {
        format!("`creel up` has not run in {}; name its folder, or use --config", dir.display())
    })?;
    Ok(Backup::take(&locations(dir, &layout)?).await?)
}

/// With `zookeeper`, the folder runs on those servers from then on.
pub async fn restore(dir: &Path, zookeeper: &[Address], backup: Backup) -> Result<()> {
    let lock = DataDir::lock(dir)?;
    let (dir, earlier) = (lock.path(), Layout::read(lock.path())?);
    let layout = Layout::plan(dir, None, Some(0), zookeeper)?;
    write_configs(dir, &layout)?;
    match backup.restore(&locations(dir, &layout)?).await {
        Ok(()) => layout.save(dir),
        Err(error) => {
            earlier.iter().try_for_each(|earlier| write_configs(dir, earlier))?;
            Err(error.into())
        }
    }
}

/// Starting on ZooKeeper must not hide the apps in a folder's own files.
pub(super) fn check_none_is_left_behind(dir: &Path, layout: &Layout) -> Result<()> {
    let was_embedded = Layout::read(dir)?.is_some_and(|earlier| earlier.zookeeper.is_none());
    let has_file = |role: &Role| role.folder.join(EMBEDDED_FILE).exists();
    ensure!(
        layout.zookeeper.is_none() || !was_embedded || !Role::all(dir, layout).iter().any(has_file),
        "{} keeps its state in files; move it with `creel store backup FILE` and `creel store \
         restore FILE --zookeeper HOSTS`, or choose another --dir",
        dir.display()
    );
    Ok(())
}

fn locations(dir: &Path, layout: &Layout) -> Result<Vec<Location>> {
    let mut locations = Vec::new();
    for role in Role::all(dir, layout).into_iter().filter(|role| role.number == 1) {
        let namespace = match role.kind {
            Kind::Router => FEDERATION.into(),
            Kind::Manager => subcluster_namespace(Some(&role.subcluster)),
            Kind::Node => continue,
        };
        let settings = Config::load(&role.config())?.store;
        locations.push(Location { settings, data_dir: role.folder, namespace });
    }
    Ok(locations)
}
