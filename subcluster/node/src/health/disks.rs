//! Checking that a disk takes writes and has room.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Write};
use std::time::Duration;

use creel_config::HealthSettings;
use creel_model::Mebibytes;
use nix::sys::statvfs::statvfs;
use tokio::time::{sleep, timeout};

use super::Health;
use crate::folders::Disk;

/// A busy disk can take many seconds over one write.
const PATIENCE: Duration = Duration::from_mins(2);
const YARN_MAX_PERCENT: f64 = 90.0;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Fault {
    Full(String),
    Failed(String),
    Hung,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full(how) => f.write_str(how),
            Self::Failed(cause) => write!(f, "cannot be written to ({cause})"),
            Self::Hung => write!(f, "has not answered for {PATIENCE:?}"),
        }
    }
}

#[derive(Clone, Copy)]
struct Space {
    used_percent: f64,
    free: Mebibytes,
}

/// The worst that a disk may be, and the worst that one which was too full may be.
#[derive(Clone, Copy)]
pub(super) struct Thresholds {
    usual: Space,
    recovery: Space,
}

impl Thresholds {
    /// `is_listed` says that the folder is in `local-dirs` or `log-dirs`.
    pub fn new(settings: &HealthSettings, is_listed: bool) -> Self {
        let by_default = if is_listed { YARN_MAX_PERCENT } else { 100.0 };
        let (used_percent, free) =
            (settings.max_disk_percent.unwrap_or(by_default), settings.min_free_space);
        let recovery = Space {
            used_percent: settings.recovery_disk_percent.unwrap_or(used_percent).min(used_percent),
            free: settings.recovery_free_space.max(free),
        };
        Self { usual: Space { used_percent, free }, recovery }
    }

    fn judge(self, space: Space, was_bad: bool) -> Option<Fault> {
        let Space { used_percent, free } = if was_bad { self.recovery } else { self.usual };
        if space.used_percent > used_percent {
            return Some(Fault::Full(format!("is over {used_percent}% full")));
        }
        (space.free < free).then(|| Fault::Full(format!("has under {free} free")))
    }
}

impl Health {
    pub(super) async fn watch_disk(self, index: usize, thresholds: Thresholds) {
        let disk = &self.0.folders.disks()[index];
        let note = |fault: Option<Fault>| {
            disk.set_condition(fault.is_none(), fault != Some(Fault::Hung));
            self.note(|findings| findings.disks[index] = fault);
        };
        loop {
            let folders = self.0.folders.clone();
            let mut probing = tokio::task::spawn_blocking(move || probe(&folders.disks()[index]));
            let probed = match timeout(PATIENCE, &mut probing).await {
                Ok(probed) => probed,
                Err(_) => {
                    note(Some(Fault::Hung));
                    probing.await
                }
            };
            note(match probed.map_err(io::Error::other).flatten() {
                Ok(space) => thresholds.judge(space, !disk.is_good()),
                Err(error) => Some(Fault::Failed(error.to_string())),
            });
            sleep(self.0.settings.disk_interval).await;
        }
    }
}

/// It counts as `df` does, leaving out the blocks that are kept for root.
fn probe(disk: &Disk) -> io::Result<Space> {
    disk.set_up()?;
    let trial = disk.name_in_trash();
    let written = File::create(&trial).and_then(|mut file| {
        file.write_all(b"health")?;
        file.sync_data()
    });
    fs::remove_file(&trial).ok();
    written?;
    let stats = statvfs(&disk.root)?;
    let (used, free) =
        (stats.blocks().saturating_sub(stats.blocks_free()), stats.blocks_available());
    Ok(Space {
        used_percent: 100.0 * used as f64 / (used + free).max(1) as f64,
        free: Mebibytes(free.saturating_mul(stats.fragment_size()) >> 20),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_full(
        settings: &HealthSettings,
        is_listed: bool,
        used_percent: f64,
        was_bad: bool,
    ) -> bool {
        let space = Space { used_percent, free: Mebibytes(100) };
        Thresholds::new(settings, is_listed).judge(space, was_bad).is_some()
    }

    #[test]
    fn only_listed_folders_have_a_threshold_by_default() {
        let settings = HealthSettings::default();
        let cases = [(true, 90.0), (true, 90.1), (false, 99.9)];
        let verdicts = cases.map(|(is_listed, used)| is_full(&settings, is_listed, used, false));
        assert_eq!(verdicts, [false, true, false]);
    }

    #[test]
    fn a_full_disk_recovers_only_at_its_watermark() {
        let settings = HealthSettings { recovery_disk_percent: Some(80.0), ..Default::default() };
        let cases = [(85.0, false), (85.0, true), (80.0, true)];
        let verdicts = cases.map(|(used, was_bad)| is_full(&settings, true, used, was_bad));
        assert_eq!(verdicts, [false, true, false]);

        let settings = HealthSettings { recovery_free_space: Mebibytes(101), ..settings };
        assert_eq!(
            [false, true].map(|was_bad| is_full(&settings, true, 1.0, was_bad)),
            [false, true]
        );
    }
}
