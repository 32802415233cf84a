//! Deleting folders without making anyone wait.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use nix::unistd::geteuid;
use tracing::warn;

use super::{Folders, PRIVATE};

impl Folders {
    /// Frees a folder's name at once, and its space in the background.
    pub fn discard(&self, folder: &Path) {
        let holders = self.disks().iter().filter(|disk| folder.starts_with(&disk.root));
        let disk = holders.max_by_key(|disk| disk.root.as_os_str().len());
        let trashed = disk.map_or_else(|| self.scratch(), |disk| disk.name_in_trash());
        match fs::rename(folder, &trashed) {
            Ok(()) => remove_in_background(trashed),
            Err(_) if folder.symlink_metadata().is_err() => {}
            // A full disk may have no room even for a new name.
            Err(_) => remove_in_background(folder.into()),
        }
    }
}

/// It follows no link, even one swapped in meanwhile.
pub(super) fn remove_in_background(path: PathBuf) {
    tokio::task::spawn_blocking(move || {
        let retry = |error: io::Error| match error.kind() {
            ErrorKind::NotFound => Ok(()),
            ErrorKind::NotADirectory => fs::remove_file(&path),
            _ if geteuid().is_root() => Err(error),
            _ => unlock(&path).and_then(|()| fs::remove_dir_all(&path)),
        };
        if let Err(error) = fs::remove_dir_all(&path).or_else(retry) {
            warn!(folder = %path.display(), %error, "cannot remove a folder");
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
