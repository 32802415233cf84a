//! Where a node keeps things, and how it gets rid of them.

mod disk;
mod paths;
mod placement;
mod removal;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, ensure};
use creel_config::NodeSettings;
use creel_model::{AppId, ContainerId};

pub(crate) use self::disk::{Disk, Purpose};
pub use self::paths::is_plain;
pub(crate) use self::paths::{ids_in, open_own, path_of, stays_inside};
pub(crate) use self::placement::{NoGoodDisk, Placement};

const PRIVATE: u32 = 0o700;
/// Others may pass through to what is theirs, and may not list it.
const PASSAGE: u32 = 0o711;

/// The data folder comes first, and then each other folder in `local-dirs` and `log-dirs`.
#[derive(Clone)]
pub(crate) struct Folders(Arc<[Disk]>);

impl Folders {
    /// A data folder by itself.
    pub fn at(root: impl AsRef<Path>) -> Self {
        Self([Disk::new(root.as_ref().into(), Purpose::ALL.into(), PRIVATE)].into())
    }

    /// Makes whichever folders are missing, and empties the trash. Only the data folder has to work.
    pub fn create(
        root: &Path,
        settings: &NodeSettings,
        for_accounts: bool,
    ) -> anyhow::Result<Self> {
        let mode = if for_accounts { PASSAGE } else { PRIVATE };
        let this = Self(list_disks(root, settings, mode).into());
        // Only the node's own account can use the data folder's alias.
        for Disk { root, purposes, .. } in this.disks().iter().skip(usize::from(!for_accounts)) {
            ensure!(
                purposes.is_empty() || is_plain(root),
                "containers cannot use {root:?}, since clients put it in commands unquoted; choose \
                 a path with only letters, digits and `/._-+@`"
            );
        }
        let own = [(this.cache(), mode), (this.ledger(), PRIVATE), (this.supervisor(), PRIVATE)];
        this.0[0]
            .set_up()
            .and_then(|()| own.iter().try_for_each(|(folder, mode)| disk::make(folder, *mode)))
            .with_context(|| format!("cannot set up the node's data folder {}", root.display()))?;
        for disk in this.disks() {
            // The health check reports a failure.
            disk.set_up().ok();
            disk.tidy_after_last_daemon();
        }
        Ok(this)
    }

    pub fn disks(&self) -> &[Disk] {
        &self.0
    }

    pub fn root(&self) -> &Path {
        &self.0[0].root
    }

    pub fn supervisor(&self) -> PathBuf {
        self.root().join("supervisor")
    }

    pub fn ledger(&self) -> PathBuf {
        self.root().join("ledger")
    }

    pub fn cache(&self) -> PathBuf {
        self.root().join("cache")
    }

    /// A new name in the trash, so that whatever a crash leaves under it is removed.
    pub fn scratch(&self) -> PathBuf {
        self.0[0].name_in_trash()
    }

    /// The apps that have scratch space.
    pub fn local_apps(&self) -> Vec<AppId> {
        ids_in_each(self.areas(Purpose::Scratch))
    }

    /// The folders that hold each app's scratch space.
    pub fn app_roots(&self) -> Vec<PathBuf> {
        self.areas(Purpose::Scratch).collect()
    }

    /// Wherever an app may have scratch space, which outlives its containers and attempts.
    pub fn app_folders(&self, id: AppId) -> Vec<PathBuf> {
        self.areas(Purpose::Scratch).map(|area| area.join(id.to_string())).collect()
    }

    /// Wherever a container's working folder may be.
    pub fn work_folders(&self, id: ContainerId) -> Vec<PathBuf> {
        self.app_folders(id.app()).iter().map(|app| app.join(id.to_string())).collect()
    }

    pub fn logged_apps(&self) -> Vec<AppId> {
        ids_in_each(self.areas(Purpose::Logs))
    }

    pub fn logged_containers(&self, id: AppId) -> Vec<ContainerId> {
        ids_in_each(self.app_logs(id))
    }

    /// The folders that hold an app's logs. They belong to the node.
    pub fn app_logs(&self, id: AppId) -> Vec<PathBuf> {
        let folders = self.areas(Purpose::Logs).map(|area| area.join(id.to_string()));
        folders.filter(|folder| folder.exists()).collect()
    }

    /// It does not exist if the container has no logs here.
    pub fn container_logs(&self, id: ContainerId) -> PathBuf {
        let inside = |area: PathBuf| area.join(format!("{}/{id}", id.app()));
        let found = self.areas(Purpose::Logs).map(inside).find(|folder| folder.exists());
        found.unwrap_or_else(|| inside(self.0[0].area(Purpose::Logs)))
    }

    /// Every disk counts, since it may have served the purpose under earlier settings, but for
    /// one that has stopped answering.
    fn areas(&self, purpose: Purpose) -> impl Iterator<Item = PathBuf> {
        self.0.iter().filter(|disk| disk.answers()).map(move |disk| disk.area(purpose))
    }
}

fn list_disks(data_dir: &Path, settings: &NodeSettings, mode: u32) -> Vec<Disk> {
    let mut disks = vec![Disk::new(data_dir.into(), Vec::new(), mode)];
    for purpose in Purpose::ALL {
        let listed = purpose.folders_in(settings);
        disks[0].purposes.extend(listed.is_empty().then_some(purpose));
        for folder in listed {
            let folder = folder.canonicalize().unwrap_or_else(|_| folder.clone());
            match disks.iter_mut().find(|disk| disk.root == folder) {
                Some(disk) => disk.purposes.push(purpose),
                None => disks.push(Disk::new(folder, vec![purpose], mode)),
            }
        }
    }
    disks
}

fn ids_in_each<Id: FromStr + Ord>(folders: impl IntoIterator<Item = PathBuf>) -> Vec<Id> {
    let ids = folders.into_iter().flat_map(|folder| ids_in(&folder).unwrap_or_default());
    ids.collect::<BTreeSet<_>>().into_iter().collect()
}
