//! Choosing and making a container's folders.

use std::fmt;
use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use creel_daemon::Account;
use creel_model::ContainerId;
use rand::seq::SliceRandom;

use super::{Disk, Folders, PRIVATE, Purpose, disk};

pub(crate) struct Placement {
    /// The app's scratch space, on each disk that can be used.
    pub scratch: Vec<PathBuf>,
    pub work: PathBuf,
    pub logs: PathBuf,
}

/// No disk can take a container, which is no fault of its app's.
#[derive(Debug)]
pub(crate) struct NoGoodDisk(Purpose);

impl fmt::Display for NoGoodDisk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "none of the node's {} can be used; see its health report", self.0.setting())
    }
}

impl Folders {
    /// Makes a container's folders, for `account` alone. A disk that has failed since it was last
    /// checked is passed over.
    pub fn place(&self, id: ContainerId, account: &Account) -> anyhow::Result<Placement> {
        let (app, container) = (id.app().to_string(), id.to_string());
        let mut scratch = Vec::new();
        for disk in self.good_disks(Purpose::Scratch) {
            let folder = disk.area(Purpose::Scratch).join(&app);
            scratch.extend(make_for(account, &folder).map(|()| folder));
        }
        let work = scratch.first().context(NoGoodDisk(Purpose::Scratch))?.join(&container);
        let make_logs = |disk: &Disk| {
            let of_app = disk.area(Purpose::Logs).join(&app);
            let logs = of_app.join(&container);
            disk::make(&of_app, disk.mode).and_then(|()| make_for(account, &logs)).ok()?;
            Some(logs)
        };
        let logs = self.good_disks(Purpose::Logs).into_iter().find_map(make_logs);
        let logs = logs.context(NoGoodDisk(Purpose::Logs))?;
        account.act(|| {
            let hint = |path: &Path| {
                format!(
                    "the container's account cannot use {}; let all users pass through the folders \
                     above it (chmod o+x)",
                    path.display()
                )
            };
            logs.metadata().with_context(|| hint(&logs))?;
            DirBuilder::new().mode(PRIVATE).create(&work).with_context(|| hint(&work))
        })?;
        // Clients find a file by trying these in turn, and some hash its name to choose one.
        scratch.sort();
        Ok(Placement { scratch, work, logs })
    }

    /// In random order, which spreads the load.
    fn good_disks(&self, purpose: Purpose) -> Vec<&Disk> {
        let is_fit = |disk: &&Disk| disk.is_good() && disk.purposes.contains(&purpose);
        let mut disks: Vec<_> = self.disks().iter().filter(is_fit).collect();
        disks.shuffle(&mut rand::rng());
        disks
    }
}

/// Makes sure of a private folder, inside one of the node's. An app's containers may race to do so.
fn make_for(account: &Account, folder: &Path) -> io::Result<()> {
    disk::make(folder, PRIVATE)?;
    account.give_one(folder)
}
