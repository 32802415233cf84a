//! `hdfs:`, `s3a:`, `http(s):` and `file:`, each used as one user and under a time limit.
//!
//! Errors are [`std::io::Error`]s. [`is_outage`] tells those that waiting may mend.

mod backend;
mod hadoop;
mod hdfs;
mod local;
mod location;
mod s3;
mod volume;
mod web;

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex};

use creel_config::FileSystemSettings;
use creel_daemon::{Account, lock};
use creel_model::ResourceUrl;
use nix::unistd::{User, geteuid};

use crate::backend::Backend;
pub use crate::backend::{Modified, Status};
pub use crate::location::{Location, Reader};
use crate::volume::{Volume, blocking};
pub use crate::volume::{is_outage, outage};

/// Past this, those not in use are forgotten.
const MOST_VOLUMES: usize = 1000;

/// On whose behalf a file system is used.
#[derive(Clone)]
pub struct Actor {
    /// The name that HDFS is given.
    pub user: String,
    /// For local files, S3's keys among them.
    pub account: Account,
}

impl Actor {
    /// With the user's own account if there is one and this process may take it on.
    pub async fn named(user: &str) -> io::Result<Self> {
        let user = user.to_owned();
        blocking(|| {
            let account = if geteuid().is_root() { Account::named(&user)? } else { None };
            Ok(Self { user, account: account.unwrap_or_default() })
        })
        .await
    }

    pub async fn this_process() -> io::Result<Self> {
        let own = blocking(|| Ok(User::from_uid(geteuid())?)).await?;
        let user = own.map_or_else(|| geteuid().to_string(), |own| own.name);
        Ok(Self { user, account: Account::default() })
    }
}

#[derive(Clone)]
pub struct FileSystems {
    settings: Arc<FileSystemSettings>,
    volumes: Arc<Mutex<HashMap<String, Arc<Volume>>>>,
}

impl FileSystems {
    pub fn new(settings: &FileSystemSettings) -> Self {
        Self { settings: settings.clone().into(), volumes: Arc::default() }
    }

    /// This touches no file system but the one that holds Hadoop's settings.
    pub async fn locate(&self, url: &ResourceUrl, actor: &Actor) -> io::Result<Location> {
        if !url.path.starts_with('/') {
            return Err(invalid("its path is relative; give the whole path"));
        }
        let (this, url, actor) = (self.clone(), url.clone(), actor.clone());
        blocking(move || {
            let (volume, backend) = this.connect(&url, &actor)?;
            Ok(Location::new(url, volume, backend))
        })
        .await
    }

    fn connect(
        &self,
        url: &ResourceUrl,
        actor: &Actor,
    ) -> io::Result<(Arc<Volume>, Arc<dyn Backend>)> {
        let scheme = url.scheme.to_lowercase();
        // Spark sends no scheme if its staging folder is given as a plain path.
        if matches!(&*scheme, "file" | "") {
            let volume = self.volume(format!("file:{}", local::mount_point(&url.path)));
            let disk = local::Disk::new(actor.account.clone(), volume.threads.clone());
            return Ok((volume, Arc::new(disk)));
        }
        let root = ResourceUrl { scheme, user_info: None, path: String::new(), ..url.clone() };
        let volume = self.volume(root.to_string());
        let backend = volume.connection(&actor.user, |outages| match &*root.scheme {
            "hdfs" => hdfs::connect(&root, &self.settings, &actor.user, outages),
            "s3a" => s3::connect(&root, &self.settings, &actor.account),
            "http" | "https" => web::connect(&root),
            other => Err(io::Error::new(ErrorKind::Unsupported, format!(
                "Creel reads hdfs:, s3a:, http:, https: and file: URLs, not {other}:; copy it to \
                 one of those"
            ))),
        })?;
        Ok((volume, backend))
    }

    fn volume(&self, name: String) -> Arc<Volume> {
        let mut volumes = lock(&self.volumes);
        if volumes.len() > MOST_VOLUMES {
            volumes.retain(|_, volume| Arc::strong_count(volume) > 1);
        }
        let new = |name: &String| Arc::new(Volume::new(name.clone(), self.settings.timeout));
        volumes.entry(name).or_insert_with_key(new).clone()
    }
}

fn invalid(why: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, why.to_string())
}
