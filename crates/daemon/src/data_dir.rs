use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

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
        let lock = File::create(path.join("lock")).with_context(unusable)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: path.canonicalize().with_context(unusable)?, _lock: lock }),
            Err(TryLockError::WouldBlock) => bail!(
                "another Creel process is using {}; stop it, or choose another folder",
                path.display()
            ),
            Err(TryLockError::Error(error)) => Err(error).with_context(unusable),
        }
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
        drop(first);
        assert!(DataDir::lock(folder.path()).is_ok());
    }
}
