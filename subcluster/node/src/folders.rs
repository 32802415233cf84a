//! Where a node keeps things, and how it gets rid of them.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use anyhow::Context;
use creel_model::{AppId, ContainerId};
use tracing::warn;

const PRIVATE: u32 = 0o700;

#[derive(Clone)]
pub(crate) struct Folders(Arc<Path>);

impl Folders {
    pub fn at(root: impl AsRef<Path>) -> Self {
        Self(root.as_ref().into())
    }

    /// Makes whichever folders are missing, and empties the trash.
    pub fn create(root: &Path) -> anyhow::Result<Self> {
        let context = || format!("cannot set up the node's data folder {}", root.display());
        let this = Self::at(root.canonicalize().with_context(context)?);
        let (trash, supervisor) = (this.trash(), this.supervisor());
        for folder in [this.apps(), this.logs(), this.cache(), this.ledger(), trash, supervisor] {
            DirBuilder::new().recursive(true).mode(PRIVATE).create(folder).with_context(context)?;
        }
        for leftover in fs::read_dir(this.trash())?.flatten() {
            remove_in_background(leftover.path());
        }
        Ok(this)
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn supervisor(&self) -> PathBuf {
        self.0.join("supervisor")
    }

    pub fn ledger(&self) -> PathBuf {
        self.0.join("ledger")
    }

    pub fn cache(&self) -> PathBuf {
        self.0.join("cache")
    }

    pub fn trash(&self) -> PathBuf {
        self.0.join("trash")
    }

    pub fn apps(&self) -> PathBuf {
        self.0.join("apps")
    }

    /// Scratch space that outlives the app's containers and attempts.
    pub fn app(&self, id: AppId) -> PathBuf {
        self.apps().join(id.to_string())
    }

    pub fn work(&self, id: ContainerId) -> PathBuf {
        self.app(id.app()).join(id.to_string())
    }

    pub fn logs(&self) -> PathBuf {
        self.0.join("logs")
    }

    pub fn app_logs(&self, id: AppId) -> PathBuf {
        self.logs().join(id.to_string())
    }

    pub fn container_logs(&self, id: ContainerId) -> PathBuf {
        self.app_logs(id.app()).join(id.to_string())
    }

    /// A new name in the trash, so that whatever a crash leaves under it is removed.
    pub fn scratch(&self) -> PathBuf {
        self.trash().join(format!("{:032x}", rand::random::<u128>()))
    }

    /// Frees a folder's name at once, and its space in the background.
    pub fn discard(&self, folder: &Path) {
        let trashed = self.scratch();
        match fs::rename(folder, &trashed) {
            Ok(()) => remove_in_background(trashed),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            // A full disk may have no room even for a new name.
            Err(_) => remove_in_background(folder.into()),
        }
    }
}

fn remove_in_background(folder: PathBuf) {
    tokio::task::spawn_blocking(move || {
        let retry = |_| unlock(&folder).and_then(|()| fs::remove_dir_all(&folder));
        if let Err(error) = fs::remove_dir_all(&folder).or_else(retry) {
            warn!(folder = %folder.display(), %error, "cannot remove a folder");
        }
    });
}

/// Jobs leave read-only folders behind, which only root could empty as they are.
fn unlock(root: &Path) -> io::Result<()> {
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        if path.symlink_metadata()?.is_dir() {
            fs::set_permissions(&path, Permissions::from_mode(PRIVATE))?;
            pending.extend(fs::read_dir(&path)?.flatten().map(|entry| entry.path()));
        }
    }
    Ok(())
}

/// The ids that name entries of `folder`, in order.
pub(crate) fn ids_in<Id: FromStr + Ord>(folder: &Path) -> io::Result<Vec<Id>> {
    let names = fs::read_dir(folder)?.flatten().map(|entry| entry.file_name());
    let mut ids: Vec<Id> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    ids.sort();
    Ok(ids)
}

/// Whether joining `path` to a folder stays in that folder, links aside.
pub(crate) fn stays_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// A short path that leads to an open file, wherever it is.
pub(crate) fn path_of(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
