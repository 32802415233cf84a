//! Linux's control groups, versions 1 and 2 behind one face.
//!
//! A node has a cgroup of its own while it has containers, and each of them has one inside that.

mod controls;
mod discovery;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use creel_model::ContainerId;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

pub(crate) use self::discovery::{candidates, choose, wanted};
use crate::folders::ids_in;

/// For killed processes to go.
const PATIENCE: Duration = Duration::from_secs(5);
const REMOVAL_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Version {
    V1,
    V2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Controller {
    Freezer,
    CpuAccounting,
    Cpu,
    Memory,
    Pids,
}

impl Controller {
    const ALL: [Self; 5] =
        [Self::Freezer, Self::CpuAccounting, Self::Cpu, Self::Memory, Self::Pids];

    pub fn name(self) -> &'static str {
        match self {
            Self::Freezer => "freezer",
            Self::CpuAccounting => "cpuacct",
            Self::Cpu => "cpu",
            Self::Memory => "memory",
            Self::Pids => "pids",
        }
    }

    /// The name of each one that `cgroup` lacks, and what follows from that.
    pub fn missing_from(cgroup: Option<&Cgroup>) -> Vec<(&'static str, &'static str)> {
        let effects = [
            (Self::Memory, "memory is checked by polling"),
            (Self::Cpu, "CPU has no shares and no caps"),
            (Self::Pids, "process counts have no limit"),
            (Self::Freezer, "the fence uses SIGSTOP"),
        ];
        let missing = effects.into_iter().filter(|(it, _)| !cgroup.is_some_and(|own| own.has(*it)));
        missing.map(|(controller, effect)| (controller.name(), effect)).collect()
    }

    /// Every cgroup of version 2 can do these.
    fn is_built_into_v2(self) -> bool {
        matches!(self, Self::Freezer | Self::CpuAccounting)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cgroup {
    pub version: Version,
    /// For each controller that it has. Version 2 has one folder for them all.
    folders: BTreeMap<Controller, PathBuf>,
}

impl Cgroup {
    pub fn has(&self, controller: Controller) -> bool {
        self.folders.contains_key(&controller)
    }

    pub fn controllers(&self) -> impl Iterator<Item = Controller> {
        self.folders.keys().copied()
    }

    pub fn child(&self, name: impl Display) -> Self {
        let inside =
            |(controller, folder): (&_, &PathBuf)| (*controller, folder.join(name.to_string()));
        Self { version: self.version, folders: self.folders.iter().map(inside).collect() }
    }

    fn distinct_folders(&self) -> BTreeSet<&Path> {
        self.folders.values().map(PathBuf::as_path).collect()
    }

    /// Makes it, unless it exists.
    pub fn create(&self) -> io::Result<()> {
        for folder in self.distinct_folders() {
            fs::create_dir_all(folder).map_err(naming(folder))?;
        }
        let is_lent = |it: &Controller| self.version == Version::V2 && !it.is_built_into_v2();
        for controller in self.controllers().filter(is_lent) {
            if !self
                .read(controller, "cgroup.controllers")?
                .split_whitespace()
                .any(|it| it == controller.name())
            {
                self.write(
                    controller,
                    "../cgroup.subtree_control",
                    format!("+{}", controller.name()),
                )?;
            }
        }
        Ok(())
    }

    /// Moves the calling process in. It must have one thread.
    pub fn join(&self) -> io::Result<()> {
        // Moving just the calling thread spares the kernel a lock that takes milliseconds.
        let members = self.pick("tasks", "cgroup.procs");
        self.distinct_folders().into_iter().try_for_each(|folder| write(&folder.join(members), 0))
    }

    /// Sends SIGKILL to all that is in it. Frozen processes die without running again.
    pub fn kill(&self) {
        if self.version == Version::V2 && self.write(Controller::Freezer, "cgroup.kill", 1).is_ok()
        {
            return;
        }
        for folder in self.folders.values().take(1).flat_map(|folder| with_descendants(folder)) {
            let members = fs::read_to_string(folder.join("cgroup.procs")).unwrap_or_default();
            for pid in members.lines().flat_map(str::parse).filter(|pid| *pid > 0) {
                kill(Pid::from_raw(pid), Signal::SIGKILL).ok();
            }
        }
        // Version 1 holds a signal back until the thaw.
        self.set_frozen(false).ok();
    }

    /// Kills what is in it, and removes it with any that its container made inside. If the
    /// processes have yet to go, it returns false and must be called again.
    pub fn destroy(&self) -> bool {
        let is_busy = |folder: PathBuf| {
            fs::remove_dir(folder).is_err_and(|error| error.kind() == ErrorKind::ResourceBusy)
        };
        let is_in_use = self.distinct_folders().into_iter().flat_map(with_descendants).any(is_busy);
        if is_in_use {
            self.kill();
        }
        !is_in_use
    }

    /// The kernel refuses while it has children.
    pub fn remove_if_unused(&self) {
        for folder in self.distinct_folders() {
            fs::remove_dir(folder).ok();
        }
    }

    /// Clears a node's cgroup of what a supervisor and keepers that were all killed left behind.
    pub fn destroy_all_but(&self, spared: &BTreeSet<ContainerId>) {
        let found = self.distinct_folders().into_iter().flat_map(ids_in).flatten();
        let mut doomed: BTreeSet<_> = found.filter(|id| !spared.contains(id)).collect();
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            doomed.retain(|id| !self.child(id).destroy());
            if doomed.is_empty() {
                break;
            }
            std::thread::sleep(REMOVAL_INTERVAL);
        }
        if spared.is_empty() {
            self.remove_if_unused();
        }
    }

    fn pick<T>(&self, for_v1: T, for_v2: T) -> T {
        match self.version {
            Version::V1 => for_v1,
            Version::V2 => for_v2,
        }
    }

    fn file(&self, controller: Controller, name: &str) -> io::Result<PathBuf> {
        Ok(self.folders.get(&controller).ok_or(ErrorKind::Unsupported)?.join(name))
    }

    fn read(&self, controller: Controller, name: &str) -> io::Result<String> {
        fs::read_to_string(self.file(controller, name)?)
    }

    fn write(&self, controller: Controller, name: &str, value: impl Display) -> io::Result<()> {
        write(&self.file(controller, name)?, value)
    }
}

fn write(file: &Path, value: impl Display) -> io::Result<()> {
    let opened = OpenOptions::new().write(true).open(file);
    opened
        .and_then(|mut opened| opened.write_all(value.to_string().as_bytes()))
        .map_err(naming(file))
}

fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// The deepest come first.
fn with_descendants(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).contents_first(true).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_dir()).map(walkdir::DirEntry::into_path)
}
