//! Finding out where a node can make cgroups, and with which controllers.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::bail;
use creel_config::{CgroupMode, IsolationSettings};
use nix::unistd::{AccessFlags, access};
use procfs::process::Process;
use sha2::{Digest, Sha256};
use tracing::warn;

use super::{Cgroup, Controller, Version};

/// In version 2 a cgroup that holds processes can lend no controllers. So a daemon that is started
/// in a cgroup of this name makes its own beside it.
const DAEMON_LEAF: &str = "creel-daemon";
/// The cgroup of the systemd unit that holds containers, so that the daemon's can be restarted.
const CONTAINERS_UNIT: &str = "system.slice/creel-containers.service";

/// The cgroup for the node whose data folder is `data_dir`, if it can have one.
pub(crate) fn choose(
    settings: &IsolationSettings,
    data_dir: &Path,
) -> anyhow::Result<Option<Cgroup>> {
    let works = |cgroup: &Cgroup| {
        let trial = cgroup.create().inspect_err(|cause| warn!(%cause, "cannot make a cgroup"));
        cgroup.remove_if_unused();
        trial.is_ok()
    };
    match wanted(settings, data_dir).find(works) {
        None if matches!(settings.cgroups, CgroupMode::V1 | CgroupMode::V2) => bail!(
            "this process cannot make cgroups of the version that `node.isolation.cgroups` asks \
             for; run it as root on a machine that mounts them, or set that to \"auto\""
        ),
        chosen => Ok(chosen),
    }
}

/// The candidates that the settings allow.
pub(crate) fn wanted(
    settings: &IsolationSettings,
    data_dir: &Path,
) -> impl Iterator<Item = Cgroup> {
    let mode = settings.cgroups;
    candidates(settings.cgroup_parent.as_deref(), data_dir).into_iter().filter(move |cgroup| {
        mode == CgroupMode::Auto || mode == cgroup.pick(CgroupMode::V1, CgroupMode::V2)
    })
}

/// The one with the most controllers comes first, and version 2 wins a tie.
pub(crate) fn candidates(parent: Option<&Path>, data_dir: &Path) -> Vec<Cgroup> {
    let digest = Sha256::digest(data_dir.as_os_str().as_encoded_bytes());
    let name = format!("creel-{}", hex::encode(&digest[..6]));
    let mut found = vec![version_2(parent), version_1(parent)];
    found.retain(|base| !base.folders.is_empty());
    found.sort_by_key(|base| std::cmp::Reverse(base.folders.len()));
    found.iter().map(|base| base.child(&name)).collect()
}

fn version_1(parent: Option<&Path>) -> Cgroup {
    let locate = |controller: Controller| {
        let Mount { top, own } = Mount::of(Some(controller))?;
        let base = appointed(&top, parent).unwrap_or(own);
        is_writable(nearest_existing(&base)).then_some((controller, base))
    };
    Cgroup {
        version: Version::V1,
        folders: Controller::ALL.into_iter().filter_map(locate).collect(),
    }
}

fn version_2(parent: Option<&Path>) -> Cgroup {
    let base = Mount::of(None).and_then(|Mount { top, own }| {
        let base = match appointed(&top, parent) {
            Some(base) => base,
            None if own.ends_with(DAEMON_LEAF) => own.parent()?.into(),
            None => own.clone(),
        };
        // Moving a process takes a right to the nearest cgroup that holds both of its places.
        let shared = base.ancestors().find(|folder| own.starts_with(folder))?;
        let is_usable =
            is_writable(&shared.join("cgroup.procs")) && is_writable(nearest_existing(&base));
        is_usable.then_some(base)
    });
    let offers = base.iter().flat_map(|base| {
        let lendable = lendable_controllers(base);
        let has = move |it: &Controller| {
            it.is_built_into_v2() || lendable.split_whitespace().any(|name| name == it.name())
        };
        Controller::ALL.into_iter().filter(has).map(|controller| (controller, base.clone()))
    });
    Cgroup { version: Version::V2, folders: offers.collect() }
}

fn lendable_controllers(base: &Path) -> String {
    let read = |file: PathBuf| fs::read_to_string(file).unwrap_or_default();
    if !base.exists() {
        return read(base.with_file_name("cgroup.subtree_control"));
    }
    let is_top = !base.join("cgroup.type").exists();
    let may_lend = is_top || read(base.join("cgroup.procs")).is_empty();
    if may_lend { read(base.join("cgroup.controllers")) } else { String::new() }
}

/// A mounted hierarchy.
struct Mount {
    top: PathBuf,
    /// The folder of this process's cgroup.
    own: PathBuf,
}

impl Mount {
    /// A controller's hierarchy of version 1, or else the one of version 2.
    fn of(controller: Option<Controller>) -> Option<Self> {
        let (me, name) = (Process::myself().ok()?, controller.map(Controller::name));
        let own = me.cgroups().ok()?.into_iter().find(|cgroup| match name {
            Some(name) => cgroup.controllers.iter().any(|own| own == name),
            None => cgroup.hierarchy == 0,
        })?;
        me.mountinfo().ok()?.into_iter().find_map(|mount| {
            let is_match = match name {
                Some(name) => mount.fs_type == "cgroup" && mount.super_options.contains_key(name),
                None => mount.fs_type == "cgroup2",
            };
            // Inside a container, the mount may show only a part of the hierarchy.
            let inside = Path::new(&own.pathname).strip_prefix(&mount.root).ok()?;
            let own = mount.mount_point.join(inside);
            (is_match && own.exists()).then_some(Self { own, top: mount.mount_point })
        })
    }
}

/// Where the settings, or else systemd, want containers' cgroups in the hierarchy at `top`.
fn appointed(top: &Path, parent: Option<&Path>) -> Option<PathBuf> {
    match parent {
        Some(parent) => Some(top.join(parent.strip_prefix("/").unwrap_or(parent))),
        None => Some(top.join(CONTAINERS_UNIT)).filter(|unit| is_writable(unit)),
    }
}

fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|folder| folder.exists()).unwrap_or(path)
}

fn is_writable(path: &Path) -> bool {
    access(path, AccessFlags::W_OK).is_ok()
}
