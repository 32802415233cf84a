//! What each kind of file system provides. Paths are absolute, and nothing here has a time limit.

use std::io::{self, ErrorKind};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;

/// Of one folder.
pub(crate) const MOST_LISTED: usize = 1_000_000;
/// The mode of new files, as of YARN's aggregated logs.
pub(crate) const FILE_MODE: u32 = 0o640;
/// `yarn logs` passes over files that end in this.
pub(crate) const DRAFT_SUFFIX: &str = ".tmp";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    pub is_folder: bool,
    /// A web server need not say.
    pub bytes: Option<u64>,
    pub modified: Modified,
    /// Its own mode lets anyone read it. So it is wherever there are no modes.
    pub is_open_to_all: bool,
}

/// A time since the Unix epoch, as finely as the file system tells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modified {
    Millis(i64),
    Seconds(i64),
    Unknown,
}

impl Modified {
    pub fn millis(self) -> Option<i64> {
        match self {
            Self::Millis(millis) => Some(millis),
            Self::Seconds(seconds) => Some(seconds.saturating_mul(1000)),
            Self::Unknown => None,
        }
    }

    pub fn could_be(self, millis: i64) -> bool {
        match self {
            Self::Millis(known) => known == millis,
            Self::Seconds(known) => known == millis / 1000,
            Self::Unknown => true,
        }
    }
}

pub(crate) fn is_open_to_all(mode: u32, is_folder: bool) -> bool {
    let needed = if is_folder { 0o005 } else { 0o004 };
    mode & needed == needed
}

pub(crate) type Chunks = BoxStream<'static, io::Result<Bytes>>;

#[async_trait]
pub(crate) trait Backend: Send + Sync {
    async fn status(&self, path: &str) -> io::Result<Status>;

    async fn read(&self, path: &str, offset: u64) -> io::Result<Chunks>;

    /// For where a file's status is told to those who may not read it. Nothing is downloaded.
    async fn check_readable(&self, _path: &str) -> io::Result<()> {
        Ok(())
    }

    /// Whether anyone may pass through every folder above `path`.
    async fn has_open_ancestors(&self, _path: &str) -> io::Result<bool> {
        Ok(true)
    }

    /// Stops one past [`MOST_LISTED`].
    async fn list(&self, _path: &str) -> io::Result<Vec<(String, Status)>> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Makes a folder and those above it. One that is there keeps its mode.
    async fn make_folder(&self, _path: &str, _mode: u32) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    async fn create(&self, _path: &str) -> io::Result<Box<dyn Draft>> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Removes a folder and all in it, following no link.
    async fn remove_folder(&self, _path: &str) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}

/// A file being written. It takes its name, in place of any other, only when it is finished.
#[async_trait]
pub(crate) trait Draft: Send {
    async fn write(&mut self, bytes: Bytes) -> io::Result<()>;
    async fn finish(&mut self) -> io::Result<()>;
}
