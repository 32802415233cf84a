//! One of a node's folders, which usually has a disk to itself.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use creel_config::NodeSettings;

use super::removal::remove_in_background;
use super::{PASSAGE, PRIVATE};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Scratch,
    Logs,
}

impl Purpose {
    pub const ALL: [Self; 2] = [Self::Scratch, Self::Logs];

    pub fn folders_in(self, settings: &NodeSettings) -> &[PathBuf] {
        match self {
            Self::Scratch => &settings.local_dirs,
            Self::Logs => &settings.log_dirs,
        }
    }

    /// The setting that lists the folders for it.
    pub fn setting(self) -> &'static str {
        match self {
            Self::Scratch => "local-dirs",
            Self::Logs => "log-dirs",
        }
    }
}

pub(crate) struct Disk {
    pub root: PathBuf,
    pub purposes: Vec<Purpose>,
    /// Of the folders on the way to a container's own.
    pub(super) mode: u32,
    good: AtomicBool,
    answers: AtomicBool,
}

impl Disk {
    pub(super) fn new(root: PathBuf, purposes: Vec<Purpose>, mode: u32) -> Self {
        Self { root, purposes, mode, good: true.into(), answers: true.into() }
    }

    /// Only a good disk gets new containers.
    pub fn is_good(&self) -> bool {
        self.good.load(Relaxed)
    }

    /// If not, whoever touches it may hang.
    pub fn answers(&self) -> bool {
        self.answers.load(Relaxed)
    }

    pub fn set_condition(&self, is_good: bool, answers: bool) {
        self.good.store(is_good, Relaxed);
        self.answers.store(answers, Relaxed);
    }

    pub(super) fn area(&self, purpose: Purpose) -> PathBuf {
        self.root.join(match purpose {
            Purpose::Scratch => "apps",
            Purpose::Logs => "logs",
        })
    }

    fn trash(&self) -> PathBuf {
        self.root.join("trash")
    }

    pub fn name_in_trash(&self) -> PathBuf {
        self.trash().join(format!("{:032x}", rand::random::<u128>()))
    }

    /// Makes whichever of its folders are missing, as on a disk that has been replaced.
    pub fn set_up(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(PASSAGE).create(&self.root)?;
        make(&self.trash(), PRIVATE)?;
        self.purposes.iter().try_for_each(|purpose| make(&self.area(*purpose), self.mode))
    }

    /// Empties the trash, and closes the app folders that were safe only inside a private one.
    pub(super) fn tidy_after_last_daemon(&self) {
        let entries = |folder| fs::read_dir(folder).into_iter().flatten().flatten();
        entries(self.trash()).for_each(|leftover| remove_in_background(leftover.path()));
        for app in Purpose::ALL.into_iter().flat_map(|purpose| entries(self.area(purpose))) {
            if app.metadata().is_ok_and(|app| app.is_dir() && app.mode() & 0o044 != 0) {
                fs::set_permissions(app.path(), Permissions::from_mode(PRIVATE)).ok();
            }
        }
    }
}

/// Makes sure of a folder and its mode, whatever the umask.
pub(super) fn make(folder: &Path, mode: u32) -> io::Result<()> {
    match DirBuilder::new().mode(mode).create(folder) {
        Err(error) if !folder.is_dir() => Err(error),
        _ => fs::set_permissions(folder, Permissions::from_mode(mode)),
    }
}
