//! Containers' logs: reading them safely, and keeping them for a time.

mod diagnosis;
pub(crate) mod http;

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use creel_model::{AppId, ContainerId};
pub(crate) use diagnosis::diagnose;

use crate::folders::{Folders, ids_in, path_of};

const MAX_LISTED_FILES: usize = 1000;

/// Opens a path that a container controls. It must involve no link, and the call never blocks.
fn open_exactly(path: &Path) -> io::Result<File> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let file = OpenOptions::new().read(true).custom_flags(flags).open(path)?;
    let is_exact = fs::read_link(path_of(&file))? == path;
    if is_exact { Ok(file) } else { Err(ErrorKind::NotFound.into()) }
}

/// A log, and its length.
fn open(folders: &Folders, id: ContainerId, name: &str) -> io::Result<(File, u64)> {
    if name.contains('/') {
        return Err(ErrorKind::NotFound.into());
    }
    let file = open_exactly(&folders.container_logs(id).join(name))?;
    let metadata = file.metadata()?;
    if metadata.is_file() { Ok((file, metadata.len())) } else { Err(ErrorKind::NotFound.into()) }
}

/// A container's plain files, by name.
fn list(folders: &Folders, id: ContainerId) -> io::Result<Vec<(String, Metadata)>> {
    let folder = open_exactly(&folders.container_logs(id))?;
    let mut files: Vec<_> = fs::read_dir(path_of(&folder))?
        .flatten()
        .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.metadata().ok()?)))
        .filter(|(_, metadata)| metadata.is_file())
        .take(MAX_LISTED_FILES)
        .collect();
    files.sort_by(|(a, _), (b, _)| a.cmp(b));
    Ok(files)
}

/// Marks now as the time that the app ended, in its log folder's modification time.
pub(crate) fn begin_retention(folders: &Folders, app: AppId) -> io::Result<()> {
    open_exactly(&folders.app_logs(app))?.set_modified(SystemTime::now())
}

/// Removes the logs of the apps that ended longer ago than `retention`.
pub(crate) fn remove_expired(folders: &Folders, retention: Duration) {
    for app in ids_in(&folders.logs()).unwrap_or_default() {
        let logs = folders.app_logs(app);
        let ended = logs.symlink_metadata().and_then(|metadata| metadata.modified());
        let is_old = ended.is_ok_and(|ended| ended.elapsed().is_ok_and(|age| age >= retention));
        if is_old && !folders.app(app).exists() {
            folders.discard(&logs);
        }
    }
}
