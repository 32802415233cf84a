//! Containers' logs: reading them safely, and keeping them for a time.

mod diagnosis;
pub(crate) mod http;

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use creel_model::{AppId, ContainerId};
pub(crate) use diagnosis::diagnose;

use crate::folders::{Folders, open_own, path_of};

const MAX_LISTED_FILES: usize = 1000;

/// A log, and its length.
fn open(folders: &Folders, id: ContainerId, name: &str) -> io::Result<(File, u64)> {
    if name.contains('/') {
        return Err(ErrorKind::NotFound.into());
    }
    let file = open_own(&folders.container_logs(id), name)?;
    let metadata = file.metadata()?;
    if metadata.is_file() { Ok((file, metadata.len())) } else { Err(ErrorKind::NotFound.into()) }
}

/// A container's plain files, by name.
fn list(folders: &Folders, id: ContainerId) -> io::Result<Vec<(String, Metadata)>> {
    let folder = open_own(&folders.container_logs(id), "")?;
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
    let mark = |logs: &PathBuf| open_own(logs, "")?.set_modified(SystemTime::now());
    folders.app_logs(app).iter().try_for_each(mark)
}

/// Removes the logs of the apps that ended longer ago than `retention`.
pub(crate) fn remove_expired(folders: &Folders, retention: Duration) {
    let live = folders.local_apps();
    let ended = folders.logged_apps().into_iter().filter(|app| live.binary_search(app).is_err());
    for logs in ended.flat_map(|app| folders.app_logs(app)) {
        let ended = logs.symlink_metadata().and_then(|metadata| metadata.modified());
        if ended.is_ok_and(|ended| ended.elapsed().is_ok_and(|age| age >= retention)) {
            folders.discard(&logs);
        }
    }
}
