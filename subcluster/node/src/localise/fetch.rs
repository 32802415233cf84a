//! Making the local copy of one resource.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use creel_daemon::Account;
use creel_model::{LocalResource, ResourceKind, Visibility};
use walkdir::WalkDir;

use super::archive::{Format, unpack_matching};
use super::source::Source;

/// What the copy is called inside its cache entry.
pub(super) fn local_name(resource: &LocalResource) -> &str {
    Path::new(&resource.url.path).file_name().and_then(|name| name.to_str()).unwrap_or("resource")
}

/// Copies or unpacks `resource` into the new folder `entry`, which only `account` can then read,
/// unless it is public.
pub(super) async fn fetch(
    source: &Source,
    resource: &LocalResource,
    account: &Account,
    entry: &Path,
) -> Result<()> {
    tokio::fs::create_dir(entry).await?;
    let name = local_name(resource);
    source.download(resource, &entry.join(name)).await?;
    let is_packed = resource.kind != ResourceKind::File && !source.is_folder();
    let format = Format::of(name).filter(|_| is_packed);
    let (resource, account, entry) = (resource.clone(), account.clone(), entry.to_owned());
    let finish = move || {
        if let Some(format) = format {
            unpack(&resource, format, &entry).context("cannot unpack it")?;
        }
        Ok(seal(&entry, resource.visibility, &account)?)
    };
    tokio::task::spawn_blocking(finish).await?
}

/// Puts a folder in the place of an archive.
fn unpack(resource: &LocalResource, format: Format, entry: &Path) -> Result<()> {
    let name = local_name(resource);
    // No archive is called this, since it has no suffix.
    let (packed, target) = (entry.join("packed"), entry.join(name));
    fs::rename(&target, &packed)?;
    if (resource.kind, format) == (ResourceKind::Pattern, Format::Jar) {
        unpack_matching(&packed, resource.pattern.as_deref().unwrap_or(".*"), &target)?;
        return Ok(fs::rename(packed, target.join(name))?);
    }
    format.unpack(&packed, &target)?;
    Ok(fs::remove_file(packed)?)
}

/// Makes files executable, as YARN does, and read-only, since containers share them.
fn seal(entry: &Path, visibility: Visibility, account: &Account) -> io::Result<()> {
    let is_public = visibility == Visibility::Public;
    let file_mode = if is_public { 0o555 } else { 0o500 };
    for item in WalkDir::new(entry) {
        let item = item?;
        if !item.path_is_symlink() {
            let mode = if item.file_type().is_dir() { file_mode | 0o200 } else { file_mode };
            fs::set_permissions(item.path(), Permissions::from_mode(mode))?;
        }
    }
    if is_public { Ok(()) } else { account.give(entry) }
}
