//! Paths that a container may have tampered with, and folders named by ids.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

/// Opens a plain file or folder that a container made inside its own `folder`. Anything reached
/// through a link, or that belongs to someone else, is not found.
pub(crate) fn open_own(folder: &Path, relative: impl AsRef<Path>) -> io::Result<File> {
    // This finds a thing without opening it, which a pipe or a device would notice.
    let find = |path: &Path| {
        OpenOptions::new().read(true).custom_flags(libc::O_PATH | libc::O_NOFOLLOW).open(path)
    };
    let folder = find(folder)?;
    let path = fs::read_link(path_of(&folder))?.join(relative.as_ref());
    let found = find(&path).map_err(|error| match error.raw_os_error() {
        Some(libc::ELOOP | libc::ENOTDIR) => ErrorKind::NotFound.into(),
        _ => error,
    })?;
    let (metadata, owner) = (found.metadata()?, folder.metadata()?.uid());
    let is_own = stays_inside(relative.as_ref())
        && fs::read_link(path_of(&found))? == path
        && (metadata.is_file() || metadata.is_dir())
        && metadata.uid() == owner;
    if is_own { File::open(path_of(&found)) } else { Err(ErrorKind::NotFound.into()) }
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

/// Clients leave a container's paths unquoted, and join them with commas and colons.
pub fn is_plain(path: &Path) -> bool {
    path.to_string_lossy().chars().all(|c| c.is_ascii_alphanumeric() || "/._-+@".contains(c))
}
