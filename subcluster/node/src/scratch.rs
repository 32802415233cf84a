//! The cap on each container's scratch space.
//!
//! A container is charged for its working folder, and for an equal part of what its app keeps in
//! `LOCAL_DIRS`. The app's ended containers have their parts too, since their output stays there.

use std::collections::{BTreeMap, HashSet};
use std::convert::Infallible;
use std::path::Path;
use std::time::Instant;

use creel_config::IsolationSettings;
use creel_model::{AppId, ContainerId, ContainerStatus, ExitStatus, Mebibytes};
use tokio::time::sleep;
use walkdir::WalkDir;
use walkdir::os::unix::MetadataExt;

use crate::folders::Folders;
use crate::shell::Handle;

/// Walking folders costs far more than reading a counter.
const MEASUREMENTS_PER_WALK: u32 = 10;
/// The disks get a rest this many times as long as the last walk.
const REST_PER_WALK: u32 = 4;
const BLOCK_BYTES: u64 = 512;

pub(crate) async fn enforce(
    settings: &IsolationSettings,
    folders: &Folders,
    node: &Handle,
) -> anyhow::Result<Infallible> {
    let Some(cap) = settings.max_scratch else { return std::future::pending().await };
    loop {
        let start = Instant::now();
        for app in node.with(|node| node.apps().collect::<Vec<_>>()).await? {
            let folders = folders.clone();
            let charges = tokio::task::spawn_blocking(move || charges(&folders, app)).await?;
            let over = charges.into_iter().filter(move |(_, used)| *used > cap);
            node.with(move |node| over.for_each(|(id, used)| node.stop(verdict(id, used, cap))))
                .await?;
        }
        let interval = settings.measure_interval * MEASUREMENTS_PER_WALK;
        sleep(interval.max(start.elapsed() * REST_PER_WALK)).await;
    }
}

fn verdict(id: ContainerId, used: Mebibytes, cap: Mebibytes) -> ContainerStatus {
    let why = format!(
        "The container was stopped for using {used} of scratch disk, and its limit is {cap} \
         (`node.isolation.max-scratch`). Spread the work over more containers."
    );
    ContainerStatus::complete(id, ExitStatus::OVER_DISK, why)
}

/// For each container that still has a working folder.
fn charges(folders: &Folders, app: AppId) -> Vec<(ContainerId, Mebibytes)> {
    let (mut own, mut shared, mut linked) = (BTreeMap::new(), 0, HashSet::new());
    let entries = folders.app_folders(app).into_iter().flat_map(std::fs::read_dir).flatten();
    for entry in entries.flatten() {
        let bytes = bytes_on_disk(&entry.path(), &mut linked);
        match entry.file_name().to_str().and_then(|name| name.parse::<ContainerId>().ok()) {
            Some(id) if id.app() == app => *own.entry(id).or_insert(0) += bytes,
            _ => shared += bytes,
        }
    }
    let part = shared / folders.logged_containers(app).len().max(1) as u64;
    own.into_iter().map(|(id, bytes)| (id, Mebibytes((bytes + part).div_ceil(1 << 20)))).collect()
}

/// `linked` has the files with several names that have been counted.
fn bytes_on_disk(tree: &Path, linked: &mut HashSet<(u64, u64)>) -> u64 {
    let items = WalkDir::new(tree).follow_root_links(false).into_iter().flatten();
    items
        .flat_map(|item| item.metadata())
        .filter(|it| it.is_dir() || it.nlink() == 1 || linked.insert((it.dev(), it.ino())))
        .map(|it| it.blocks() * BLOCK_BYTES)
        .sum()
}
