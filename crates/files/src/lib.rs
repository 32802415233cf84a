//! `hdfs:`, `s3a:`, `http(s):` and `file:`, each used as one user and under a time limit.
//!
//! Errors are [`std::io::Error`]s. [`is_outage`] tells those that waiting may mend.

mod actor;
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
use creel_daemon::lock;
use creel_kerberos::Login;
use creel_model::{ResourceUrl, Time, Token};
use creel_protocol::Method;
use creel_protocol::hdfs::{CancelToken, RenewToken};

pub use crate::actor::{Actor, Rights, hdfs_tokens};
use crate::backend::Backend;
pub use crate::backend::{Modified, Status};
pub use crate::location::{Location, Reader};
use crate::volume::{Volume, blocking};
pub use crate::volume::{is_outage, outage};

/// Past this, those not in use are forgotten.
const MOST_VOLUMES: usize = 1000;

#[derive(Clone)]
pub struct FileSystems {
    settings: Arc<FileSystemSettings>,
    login: Option<Login>,
    volumes: Arc<Mutex<HashMap<String, Arc<Volume>>>>,
}

impl FileSystems {
    pub fn new(settings: &FileSystemSettings) -> Self {
        Self { settings: settings.clone().into(), login: None, volumes: Arc::default() }
    }

    /// With the daemon's own tickets, for an HDFS that uses Kerberos.
    pub fn logged_in(self, login: Option<&Login>) -> Self {
        Self { login: login.cloned(), ..self }
    }

    /// Extends an HDFS delegation token that names this daemon as its renewer, and gives its new
    /// expiry. [`ErrorKind::PermissionDenied`] is a refusal, such as for a token that has expired.
    pub async fn renew_token(&self, token: &Token) -> io::Result<Time> {
        self.call_issuer::<RenewToken>(token).await
    }

    pub async fn cancel_token(&self, token: &Token) -> io::Result<()> {
        self.call_issuer::<CancelToken>(token).await
    }

    async fn call_issuer<M: Method<Request = Token>>(
        &self,
        token: &Token,
    ) -> io::Result<M::Response> {
        let settings = self.settings.clone();
        let conf = blocking(move || hadoop::read_conf(&settings)).await?;
        hdfs::call_issuer::<M>(token, &conf, self.login.as_ref(), self.settings.timeout).await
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
        let backend = volume.connection(actor, |outages| match &*root.scheme {
            "hdfs" => hdfs::connect(&root, &self.settings, actor, self.login.as_ref(), outages),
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
