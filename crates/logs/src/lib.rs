//! Aggregated logs: one file for each app and node, where and as `yarn logs` expects it.
//!
//! Nodes upload, routers read, and one daemon removes the expired.

mod index;
mod read;
mod retention;
#[cfg(test)]
mod tests;
mod tfile;
mod upload;

use std::io::{self, ErrorKind};

use creel_config::LogAggregation;
use creel_files::{Actor, FileSystems, Location};
use creel_model::{AppId, ResourceUrl};

pub use crate::index::{Index, StoredContainer, StoredLog};
pub use crate::upload::{LocalLog, Upload};

/// YARN spreads a user's apps over this many folders.
const BUCKETS: u32 = 10_000;

#[derive(Clone)]
pub struct LogArchive {
    files: FileSystems,
    root: ResourceUrl,
    settings: LogAggregation,
}

impl LogArchive {
    /// `None` if logs are not aggregated.
    pub fn new(settings: &LogAggregation, files: &FileSystems) -> Option<Self> {
        let root = settings.folder.clone()?;
        Some(Self { files: files.clone(), root, settings: settings.clone() })
    }

    pub fn url(&self) -> &ResourceUrl {
        &self.root
    }

    /// As that user sees it.
    async fn user_folder(&self, user: &str) -> io::Result<Location> {
        self.own_folder(&Actor::named(user).await?).await
    }

    async fn own_folder(&self, actor: &Actor) -> io::Result<Location> {
        self.files.locate(&self.root.join(plain_name(&actor.user)?), actor).await
    }

    fn buckets_in(&self, user_folder: &Location) -> Location {
        user_folder.join(&format!("bucket-{}", self.settings.suffix))
    }

    fn app_in(&self, user_folder: &Location, app: AppId) -> Location {
        self.buckets_in(user_folder).join(&format!("{:04}/{app}", app.sequence % BUCKETS))
    }
}

/// A name that leads nowhere but into the folder that it is joined to.
fn plain_name(name: &str) -> io::Result<&str> {
    if matches!(name, "" | "." | "..") || name.contains('/') {
        let why = format!("{name:?} cannot name a file or folder of logs");
        return Err(io::Error::new(ErrorKind::InvalidInput, why));
    }
    Ok(name)
}

/// A folder that is not there holds nothing.
async fn entries(folder: &Location) -> io::Result<Vec<(String, creel_files::Status)>> {
    match folder.list().await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        listed => listed,
    }
}
