//! Whether the role can write to its folders, and has room there.

use std::path::Path;

use creel_daemon::own_account_name;
use creel_model::Mebibytes;
use nix::sys::statvfs::statvfs;
use nix::unistd::{AccessFlags, access};

use super::{Host, Role};
use crate::commands::doctor::finding::{Verdict, failure, ok, warning};

/// Below this, a store or a download soon fails.
const LEAST_FREE: Mebibytes = Mebibytes(256);
/// A node's default for `max-disk-percent`.
const NEARLY_FULL_PERCENT: f64 = 90.0;

/// systemd makes what is in it.
const UNITS_FOLDER: &str = "/var/lib/creel";

/// Each with its setting.
pub(super) fn of(host: &Host) -> Vec<(String, &Path)> {
    let mut folders = vec![(format!("{}.data-dir", host.role), host.data_dir())];
    if host.role == Role::Node {
        let node = &host.config.node;
        for (key, list) in
            [("node.local-dirs", &node.local_dirs), ("node.log-dirs", &node.log_dirs)]
        {
            folders.extend(list.iter().map(|folder| (key.into(), &**folder)));
        }
    }
    folders
}

pub(super) fn check(host: &Host) -> Vec<Verdict> {
    let health = Some(&host.config.node.health).filter(|_| host.role == Role::Node);
    let most_percent = health.and_then(|it| it.max_disk_percent).unwrap_or(NEARLY_FULL_PERCENT);
    let least_free = health.map_or(LEAST_FREE, |it| it.min_free_space.max(LEAST_FREE));
    let judge = |(key, folder): (String, &Path)| {
        let (shown, account) = (folder.display(), own_account_name());
        let make_room = format!("free some space, or set `{key}` to a folder on another disk");
        match room_in(folder) {
            Err(_) if folder.starts_with(UNITS_FOLDER) && !folder.exists() => {
                warning(format!("{shown} is not there yet"), "start the unit, which makes it")
            }
            Err(cause) => failure(
                format!("{account} cannot write to {shown}: {cause}"),
                format!(
                    "make that folder for the daemon's account and run this as it, or change `{key}`"
                ),
            ),
            Ok((free, _)) if free < least_free => {
                failure(format!("{shown} has only {free} free"), make_room)
            }
            Ok((_, percent)) if percent > most_percent => {
                warning(format!("the disk of {shown} is {percent:.0}% full"), make_room)
            }
            Ok((free, _)) => ok(format!(
                "{account} can write to {shown}, which has {:.1} GiB free",
                free.0 as f64 / 1024.0
            )),
        }
    };
    of(host).into_iter().map(judge).collect()
}

/// The free space, and the percentage in use as `df` counts it. A daemon makes a missing folder.
fn room_in(folder: &Path) -> std::io::Result<(Mebibytes, f64)> {
    let nearest = folder.ancestors().find(|it| it.exists()).unwrap_or(folder);
    // The dot fails on what is no folder.
    access(&nearest.join("."), AccessFlags::W_OK | AccessFlags::X_OK)?;
    let disk = statvfs(nearest)?;
    let (used, free) = (disk.blocks() - disk.blocks_free(), disk.blocks_available());
    let percent = 100.0 * used as f64 / (used + free).max(1) as f64;
    Ok((Mebibytes((free * disk.fragment_size()) >> 20), percent))
}
