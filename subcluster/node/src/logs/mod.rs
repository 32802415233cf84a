//! Containers' logs: reading them safely, uploading them, and keeping them for a time.

mod aggregator;
mod diagnosis;
pub(crate) mod http;
mod owners;

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use creel_model::{AppId, ContainerId};

pub(crate) use self::aggregator::Aggregator;
pub(crate) use self::diagnosis::diagnose;
pub(crate) use self::owners::{Owner, last as last_owner_of, read as owner_of};
use crate::folders::{Folders, open_own, path_of};

const MAX_LISTED_FILES: usize = 1000;

/// A log, and its length.
pub(crate) fn open(folders: &Folders, id: ContainerId, name: &str) -> io::Result<(File, u64)> {
    if name.contains('/') {
        return Err(ErrorKind::NotFound.into());
    }
    let file = open_own(&folders.container_logs(id), name)?;
    let metadata = file.metadata()?;
    if metadata.is_file() { Ok((file, metadata.len())) } else { Err(ErrorKind::NotFound.into()) }
}

/// A container's plain files, by name.
pub(crate) fn list(folders: &Folders, id: ContainerId) -> io::Result<Vec<(String, Metadata)>> {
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

/// Zero if it has no logs here.
fn time_since_end(folders: &Folders, app: AppId) -> Duration {
    let age = |logs: PathBuf| logs.symlink_metadata().ok()?.modified().ok()?.elapsed().ok();
    folders.app_logs(app).into_iter().filter_map(age).min().unwrap_or_default()
}

/// Removes the logs of the apps that ended longer ago than `retention`, once they are uploaded.
pub(crate) fn remove_expired(folders: &Folders, retention: Duration) {
    let needed: BTreeSet<_> =
        folders.local_apps().into_iter().chain(owners::apps(folders)).collect();
    let logged = BTreeSet::from_iter(folders.logged_apps());
    owners::forget_all_but(folders, &logged);
    for app in logged {
        if !needed.contains(&app) && time_since_end(folders, app) >= retention {
            folders.app_logs(app).iter().for_each(|logs| folders.discard(logs));
        }
    }
}
