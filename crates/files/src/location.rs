//! A file or folder, as one user sees it.

use std::io::{self, ErrorKind};
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use creel_model::ResourceUrl;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use tokio::sync::OwnedSemaphorePermit;

use crate::backend::{Backend, Chunks, MOST_LISTED, Status};
use crate::invalid;
use crate::volume::Volume;

/// Each step of each call is under `file-systems.timeout`.
#[derive(Clone)]
pub struct Location {
    url: ResourceUrl,
    volume: Arc<Volume>,
    backend: Arc<dyn Backend>,
}

impl Location {
    pub(crate) fn new(url: ResourceUrl, volume: Arc<Volume>, backend: Arc<dyn Backend>) -> Self {
        Self { url, volume, backend }
    }

    pub fn url(&self) -> &ResourceUrl {
        &self.url
    }

    #[must_use]
    pub fn join(&self, relative: &str) -> Self {
        Self { url: self.url.join(relative), ..self.clone() }
    }

    /// Bounds the downloads from its file system, for as long as the result is held.
    pub async fn turn_to_download(&self) -> io::Result<OwnedSemaphorePermit> {
        self.volume.turn_to_download().await
    }

    pub async fn status(&self) -> io::Result<Status> {
        self.volume.call(self.backend.status(&self.url.path)).await
    }

    /// For a file whose status the user has been told.
    pub async fn check_readable(&self) -> io::Result<()> {
        self.volume.call(self.backend.check_readable(&self.url.path)).await
    }

    /// Whether anyone may pass through every folder above it.
    pub async fn has_open_ancestors(&self) -> io::Result<bool> {
        self.volume.call(self.backend.has_open_ancestors(&self.url.path)).await
    }

    /// What a folder holds, by name.
    pub async fn list(&self) -> io::Result<Vec<(String, Status)>> {
        let mut entries = self.volume.call(self.backend.list(&self.url.path)).await?;
        if entries.len() > MOST_LISTED {
            return Err(invalid(format!("{} holds more than {MOST_LISTED} entries", self.url)));
        }
        // A server chooses these names, and callers join them to paths.
        entries.retain(|(name, _)| !matches!(&**name, "" | "." | "..") && !name.contains('/'));
        entries.sort_by(|(a, _), (b, _)| a.cmp(b));
        Ok(entries)
    }

    pub async fn read(&self, offset: u64) -> io::Result<Reader> {
        let chunks = self.volume.call(self.backend.read(&self.url.path, offset)).await?;
        Ok(Reader { volume: self.volume.clone(), chunks })
    }

    /// Makes a folder and those above it. One that is there keeps its mode.
    pub async fn make_folder(&self, mode: u32) -> io::Result<()> {
        self.volume.call(self.backend.make_folder(&self.url.path, mode)).await
    }

    /// The file appears whole, in place of any other of its name, or not at all.
    pub async fn write(&self, content: impl Stream<Item = io::Result<Bytes>>) -> io::Result<()> {
        let mut draft = self.volume.call(self.backend.create(&self.url.path)).await?;
        let mut content = pin!(content);
        while let Some(bytes) = content.try_next().await? {
            self.volume.call(draft.write(bytes)).await?;
        }
        self.volume.call(draft.finish()).await
    }

    /// Removes a folder and all in it. One that has gone already is no error.
    pub async fn remove_folder(&self) -> io::Result<()> {
        match self.volume.call(self.backend.remove_folder(&self.url.path)).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }
}

pub struct Reader {
    volume: Arc<Volume>,
    chunks: Chunks,
}

impl Reader {
    pub async fn next(&mut self) -> io::Result<Option<Bytes>> {
        self.volume.call(self.chunks.try_next()).await
    }

    /// The next `length` bytes. It is an error if the file ends sooner.
    pub fn take(self, length: u64) -> impl Stream<Item = io::Result<Bytes>> + Send + Unpin {
        let step = |(mut reader, left): (Self, u64)| async move {
            if left == 0 {
                return Ok(None);
            }
            let mut chunk = reader.next().await?.ok_or(ErrorKind::UnexpectedEof)?;
            chunk.truncate(left.try_into().unwrap_or(usize::MAX));
            let left = left - chunk.len() as u64;
            Ok(Some((chunk, (reader, left))))
        };
        stream::try_unfold((self, length), step).boxed()
    }

    /// [`Self::take`], in memory.
    pub async fn gather(self, length: u64) -> io::Result<Vec<u8>> {
        self.take(length).map_ok(Vec::from).try_concat().await
    }
}
