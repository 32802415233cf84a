//! A Hadoop conf folder whose site files all change at one instant.
//!
//! Each site file is a link through `.pulled/current`, which is itself a link to a folder that is
//! never changed once it is complete.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use creel_api::client_settings::SITE_FILES;

/// Each pulled file says this.
pub const MARK: &str = "from `creel conf pull`";
const PULLED: &str = ".pulled";
const CURRENT: &str = "current";
const COPY_PREFIX: &str = "copy-";

pub struct Folder {
    path: PathBuf,
    pulled: PathBuf,
    _lock: File,
}

impl Folder {
    /// Waits for any other pull into it.
    pub fn lock(path: &Path) -> Result<Self> {
        let pulled = path.join(PULLED);
        if !pulled.exists() {
            fs::create_dir_all(&pulled)?;
            let_all_read(&pulled, 0o755)?;
        }
        let lock = File::create(pulled.join("lock"))?;
        lock.lock()?;
        Ok(Self { path: path.into(), pulled, _lock: lock })
    }

    /// `text_of` is given a site file's name, and that of its local file if there is one.
    pub fn replace(&self, text_of: impl Fn(&str, Option<&str>) -> Result<String>) -> Result<()> {
        let copy = tempfile::Builder::new().prefix(COPY_PREFIX).tempdir_in(&self.pulled)?;
        let_all_read(copy.path(), 0o755)?;
        for name in SITE_FILES {
            let text = text_of(name, self.keep_local(name)?.as_deref())?;
            let path = copy.path().join(name);
            let mut file = File::create(&path)?;
            let_all_read(&path, 0o644)?;
            file.write_all(text.as_bytes())?;
            file.sync_all()?;
        }
        File::open(copy.path())?.sync_all()?;
        let copy = PathBuf::from(copy.keep().file_name().unwrap_or_default());
        let previous = fs::read_link(self.pulled.join(CURRENT)).unwrap_or_default();
        self.link(&self.pulled.join(CURRENT), &copy)?;
        for name in SITE_FILES.into_iter().filter(|name| !self.is_pulled(name)) {
            self.link(&self.path.join(name), &way_to(name))?;
        }
        // A client may be on its way through the previous copy.
        self.remove_copies_but([&copy, &previous])
    }

    fn is_pulled(&self, name: &str) -> bool {
        fs::read_link(self.path.join(name)).is_ok_and(|target| target == way_to(name))
    }

    /// Gives a site file that no pull wrote a second name, so that it outlives the first.
    fn keep_local(&self, name: &str) -> Result<Option<String>> {
        let local_name = name.replace(".xml", ".local.xml");
        let (own, local) = (self.path.join(name), self.path.join(&local_name));
        let loses_nothing = if !own.exists() {
            true
        } else if self.is_pulled(name) {
            // `cp` writes through a link.
            String::from_utf8_lossy(&fs::read(&own)?).contains(MARK)
        } else if local.exists() {
            fs::read(&own)? == fs::read(&local)?
        } else {
            fs::hard_link(&own, &local)?;
            true
        };
        ensure!(
            loses_nothing,
            "{name} was replaced since the last pull; move what it adds into {local_name}, and \
             remove it"
        );
        Ok(local.exists().then_some(local_name))
    }

    fn link(&self, path: &Path, target: &Path) -> Result<()> {
        let make = |draft: &Path| symlink(target, draft);
        Ok(tempfile::Builder::new().make_in(&self.pulled, make)?.persist(path)?)
    }

    fn remove_copies_but(&self, kept: [&Path; 2]) -> Result<()> {
        for entry in fs::read_dir(&self.pulled)? {
            let name = entry?.file_name();
            if name.to_string_lossy().starts_with(COPY_PREFIX) && !kept.contains(&Path::new(&name))
            {
                fs::remove_dir_all(self.pulled.join(name))?;
            }
        }
        Ok(())
    }
}

/// Whatever the umask: a client that cannot read a site file silently uses Hadoop's defaults.
fn let_all_read(path: &Path, mode: u32) -> std::io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// Relative, so that the folder can be copied or moved.
fn way_to(name: &str) -> PathBuf {
    [PULLED, CURRENT, name].iter().collect()
}
