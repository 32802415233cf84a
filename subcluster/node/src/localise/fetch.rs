//! Making the local copy of one resource.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Context, bail, ensure};
use creel_model::{LocalResource, ResourceKind, Visibility};
use walkdir::WalkDir;

use super::archive::{Format, unpack_matching};

/// What the copy is called inside its cache entry.
pub(super) fn local_name(resource: &LocalResource) -> &str {
    Path::new(&resource.url.path).file_name().and_then(|name| name.to_str()).unwrap_or("resource")
}

/// Copies or unpacks `resource` into the new folder `entry`.
pub(super) fn fetch(resource: &LocalResource, entry: &Path) -> anyhow::Result<()> {
    let source = source_of(resource)?;
    check_timestamp(source, resource.timestamp)?;
    fs::create_dir(entry)?;
    let name = local_name(resource);
    let target = entry.join(name);
    match (resource.kind, Format::of(name).filter(|_| source.is_file())) {
        (ResourceKind::File, _) | (_, None) => copy(source, &target)?,
        (ResourceKind::Pattern, Some(Format::Jar)) => {
            unpack_matching(source, resource.pattern.as_deref().unwrap_or(".*"), &target)?;
            copy(source, &target.join(name))?;
        }
        (_, Some(format)) => format.unpack(source, &target).context("cannot unpack it")?,
    }
    // It may have been rewritten while it was being read.
    check_timestamp(source, resource.timestamp)?;
    Ok(seal(entry, resource.visibility)?)
}

fn source_of(resource: &LocalResource) -> anyhow::Result<&Path> {
    let url = &resource.url;
    // Spark sends no scheme if its staging folder is given as a plain path.
    ensure!(
        url.scheme.is_empty() || url.scheme.eq_ignore_ascii_case("file"),
        "this node fetches only file: URLs, not {}:; stage the file in a folder that every node \
         can read",
        url.scheme
    );
    let path = Path::new(&url.path);
    ensure!(path.is_absolute(), "its path is relative; give the whole path");
    Ok(path)
}

fn check_timestamp(source: &Path, expected: i64) -> anyhow::Result<()> {
    let modified = match source.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!(
            "it does not exist on this node; check the path, and that every node can see its folder"
        ),
        found => found.context("the node's user cannot read it")?.modified()?,
    };
    let actual = modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64;
    ensure!(
        actual == expected,
        "it has changed since the application was submitted (its timestamp is {actual}, not \
         {expected}); submit again, and leave the file alone while the application runs"
    );
    Ok(())
}

fn copy(source: &Path, target: &Path) -> anyhow::Result<()> {
    let (inside, outside) = (target.with_file_name("").canonicalize()?, source.canonicalize()?);
    ensure!(
        !inside.starts_with(outside),
        "it holds the node's own data folder; name a smaller one"
    );
    for entry in WalkDir::new(source).follow_links(true) {
        let entry = entry?;
        let copy = match entry.depth() {
            0 => target.to_owned(),
            _ => target.join(entry.path().strip_prefix(source)?),
        };
        let name = entry.path().display();
        if entry.file_type().is_dir() {
            fs::create_dir(copy)?;
        } else {
            ensure!(entry.file_type().is_file(), "{name} is neither a file nor a folder");
            fs::copy(entry.path(), copy).with_context(|| format!("cannot copy {name}"))?;
        }
    }
    Ok(())
}

/// Makes files executable, as YARN does, and read-only, since containers share them.
fn seal(entry: &Path, visibility: Visibility) -> io::Result<()> {
    let file_mode = if visibility == Visibility::Public { 0o555 } else { 0o500 };
    for item in WalkDir::new(entry) {
        let item = item?;
        if !item.path_is_symlink() {
            let mode = if item.file_type().is_dir() { file_mode | 0o200 } else { file_mode };
            fs::set_permissions(item.path(), Permissions::from_mode(mode))?;
        }
    }
    Ok(())
}
