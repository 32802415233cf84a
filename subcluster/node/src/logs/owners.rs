//! Whose each app is. A record is kept from an app's first container until its logs are uploaded,
//! so a restarted daemon knows what is left to do. It is then set aside for as long as the logs stay,
//! to say who may read them.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use creel_model::{AppId, Blob, ContainerId};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::folders::{Folders, ids_in};

const VERSION: u32 = 1;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Owner {
    pub user: String,
    pub view_acl: Option<String>,
    #[serde(default)]
    pub hdfs_tokens: Option<Blob>,
    /// It changes if the app comes back while its logs are being uploaded.
    pub newest_container: ContainerId,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    owner: T,
}

impl Owner {
    pub fn write(&self, folders: &Folders) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder(folders))?;
        let draft = folders.scratch();
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
        file.write_all(&serde_json::to_vec(&Versioned { version: VERSION, owner: self })?)?;
        fs::rename(draft, path(folders, self.newest_container.app()))
    }
}

pub(super) fn apps(folders: &Folders) -> Vec<AppId> {
    ids_in(&folder(folders)).unwrap_or_default()
}

/// `None` also for a record that a crash of the machine left incomplete.
pub(crate) fn read(folders: &Folders, app: AppId) -> io::Result<Option<Owner>> {
    read_at(&path(folders, app))
}

/// Whether or not its logs have been uploaded.
pub(crate) fn last(folders: &Folders, app: AppId) -> Option<Owner> {
    let paths = [path(folders, app), past_folder(folders).join(app.to_string())];
    paths.iter().find_map(|path| read_at(path).ok()?)
}

fn read_at(path: &Path) -> io::Result<Option<Owner>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes?,
    };
    match serde_json::from_slice::<Versioned<IgnoredAny>>(&bytes) {
        Ok(Versioned { version, .. }) if version > VERSION => Err(io::Error::other(format!(
            "its owner's record has format version {version}, and this release reads up to \
             {VERSION}; run the newer release that wrote it"
        ))),
        _ => Ok(serde_json::from_slice(&bytes).ok().map(|Versioned { owner, .. }| owner)),
    }
}

/// Sets an app's record aside without its tokens, unless it is no longer the one `seen`.
pub(super) fn retire(folders: &Folders, app: AppId, seen: Option<Owner>) -> io::Result<()> {
    if read(folders, app)? != seen {
        return Ok(());
    }
    if let Some(owner) = seen.filter(|owner| owner.hdfs_tokens.is_some()) {
        Owner { hdfs_tokens: None, ..owner }.write(folders)?;
    }
    DirBuilder::new().recursive(true).mode(0o700).create(past_folder(folders))?;
    fs::rename(path(folders, app), past_folder(folders).join(app.to_string()))
}

/// Removes the records set aside for apps whose logs have gone.
pub(super) fn forget_all_but(folders: &Folders, logged: &BTreeSet<AppId>) {
    let past: Vec<AppId> = ids_in(&past_folder(folders)).unwrap_or_default();
    for app in past.iter().filter(|app| !logged.contains(app)) {
        fs::remove_file(past_folder(folders).join(app.to_string())).ok();
    }
}

fn past_folder(folders: &Folders) -> PathBuf {
    folders.root().join("past-owners")
}

fn folder(folders: &Folders) -> PathBuf {
    folders.root().join("owners")
}

fn path(folders: &Folders, app: AppId) -> PathBuf {
    folder(folders).join(app.to_string())
}
