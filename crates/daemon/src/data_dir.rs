use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use nix::unistd::gethostname;

const LOCK: &str = "lock";

/// A folder that one process has to itself for as long as this value lives.
pub struct DataDir {
    path: PathBuf,
    _lock: File,
}

impl DataDir {
    /// Creates the folder if need be.
    pub fn lock(path: &Path) -> Result<Self> {
        let unusable = || format!("cannot use {} as a data folder", path.display());
        fs::create_dir_all(path).with_context(unusable)?;
        let lock = File::options().create(true).append(true).open(path.join(LOCK));
        let lock = lock.with_context(unusable)?;
        match lock.try_lock() {
            Ok(()) => {
                fs::write(path.join(LOCK), std::process::id().to_string())
                    .with_context(unusable)?;
                Ok(Self { path: path.canonicalize().with_context(unusable)?, _lock: lock })
            }
            Err(TryLockError::WouldBlock) => bail!(
                "another Creel process is using {}; stop it, or choose another folder",
                path.display()
            ),
            Err(TryLockError::Error(error)) => Err(error).with_context(unusable),
        }
    }

    /// The id of the process that holds the folder, if one does.
    pub fn holder(path: &Path) -> Option<u32> {
        let lock = File::open(path.join(LOCK)).ok()?;
        lock.try_lock_shared().err()?;
        std::io::read_to_string(lock).ok()?.parse().ok()
    }

    /// If this process holds the folder, a name that only processes which have ended can share.
    pub fn seat(path: &Path) -> Option<String> {
        Self::holder(path).filter(|holder| *holder == std::process::id())?;
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
        let (host, lock) = (gethostname().ok()?, fs::metadata(path.join(LOCK)).ok()?);
        Some(format!("{} {} {}:{}", host.display(), boot.trim(), lock.dev(), lock.ino()))
    }

    /// The folder's absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

#[cfg(test)]
mod tests {
    use super::DataDir;

    #[test]
    fn a_folder_has_one_user_at_a_time() {
        let folder = tempfile::tempdir().unwrap();
        let first = DataDir::lock(folder.path()).unwrap();
        let refusal = DataDir::lock(folder.path()).err().unwrap();
        assert!(refusal.to_string().contains("another Creel process"), "{refusal}");
        assert_eq!(DataDir::holder(folder.path()), Some(std::process::id()));
        drop(first);
        assert_eq!(DataDir::holder(folder.path()), None);
        assert!(DataDir::lock(folder.path()).is_ok());
    }
}
