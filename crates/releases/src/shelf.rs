//! Components in a store, by digest, in pieces that fit a record.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use creel_daemon::now;
use creel_model::{Blob, Time};
use creel_store::{Record, Result, Store, StoreError, Write};
use serde::{Deserialize, Serialize};

use crate::{Release, Stage};

const CHUNK_BYTES: usize = 256 << 10;
/// How long a component may take to arrive and be released, before it counts as abandoned.
const UPLOAD_TIME: Duration = Duration::from_mins(30);

#[derive(Clone)]
pub struct Shelf(Arc<dyn Store>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chunk {
    digest: String,
    index: usize,
    count: usize,
    bytes: Blob,
}

impl Record for Chunk {
    const FOLDER: &str = "plugin-chunks";
    const VERSION: u32 = 1;
}

/// Written before a component's chunks, so that pruning finds even half an upload.
#[derive(Serialize, Deserialize)]
pub(crate) struct Label {
    chunks: usize,
    /// Until then it stays, although no release names it.
    held_until: Time,
}

impl Record for Label {
    const FOLDER: &str = "plugin-components";
    const VERSION: u32 = 1;
}

fn chunk_name(digest: &str, index: usize) -> String {
    format!("{digest}-{index}")
}

impl Chunk {
    pub fn split(digest: &str, component: &[u8]) -> Vec<Self> {
        let pieces = component.chunks(CHUNK_BYTES);
        let count = pieces.len();
        let chunk = |(index, bytes): (_, &[u8])| Self {
            digest: digest.into(),
            index,
            count,
            bytes: bytes.to_vec().into(),
        };
        pieces.enumerate().map(chunk).collect()
    }
}

impl Shelf {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self(store)
    }

    /// The digests of the components that `releases` run.
    pub fn needed_by(releases: &[Release]) -> BTreeSet<&str> {
        let real = releases.iter().filter(|release| release.stage != Stage::Removed);
        real.map(|release| release.digest.as_str()).collect()
    }

    /// A component's chunks must be put in order.
    pub async fn put(&self, chunk: &Chunk) -> Result<()> {
        let label = Label { chunks: chunk.count, held_until: now() + UPLOAD_TIME };
        let name = chunk_name(&chunk.digest, chunk.index);
        self.0.commit(vec![Write::put(&chunk.digest, &label)?, Write::put(&name, chunk)?]).await
    }

    /// If the component is all there, a write to commit with the first record that names it.
    /// The commit fails if the component has been pruned meanwhile, and pruning fails after it.
    pub async fn claim(&self, digest: &str) -> Result<Option<Write>> {
        let Some(label) = self.0.read_versioned::<Label>(digest).await? else { return Ok(None) };
        let last = chunk_name(digest, label.value.chunks.saturating_sub(1));
        if self.0.read::<Chunk>(&last).await?.is_none() {
            return Ok(None);
        }
        let claimed = Label { held_until: Time::default(), ..label.value };
        Ok(Some(Write::put(digest, &claimed)?.if_unchanged(label.version)))
    }

    pub async fn get(&self, digest: &str) -> Result<Option<Vec<u8>>> {
        let Some(label) = self.0.read::<Label>(digest).await? else { return Ok(None) };
        let mut component = Vec::new();
        for index in 0..label.chunks {
            match self.0.read::<Chunk>(&chunk_name(digest, index)).await? {
                Some(chunk) => component.extend_from_slice(&chunk.bytes),
                None => return Ok(None),
            }
        }
        Ok(Some(component))
    }

    /// Deletes the components that no release needs. `releases` is awaited after the shelf is
    /// read, so that one which another process adds meanwhile is safe.
    pub async fn prune(&self, releases: impl Future<Output = Result<Vec<Release>>>) -> Result<()> {
        let labels = self.0.read_all_versioned::<Label>().await?;
        let releases = releases.await?;
        let needed = Self::needed_by(&releases);
        for (digest, label) in labels {
            if needed.contains(digest.as_str()) || label.value.held_until > now() {
                continue;
            }
            let chunks = (0..label.value.chunks).map(|index| chunk_name(&digest, index));
            let mut deletes: Vec<_> = chunks.map(|name| Write::delete::<Chunk>(&name)).collect();
            deletes.push(Write::delete::<Label>(&digest).if_unchanged(label.version));
            match self.0.commit(deletes).await {
                Ok(()) | Err(StoreError::Conflict) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use creel_store::Memory;

    use super::*;

    fn shelf() -> Shelf {
        Shelf::new(Arc::new(Memory::default()))
    }

    #[tokio::test]
    async fn a_component_larger_than_a_record_is_whole_only_with_its_last_chunk() {
        let (shelf, component) = (shelf(), b"0123456".repeat(creel_store::LARGEST_RECORD / 6));
        for chunk in Chunk::split("abc", &component) {
            assert!(shelf.claim("abc").await.unwrap().is_none());
            assert!(shelf.get("abc").await.unwrap().is_none());
            shelf.put(&chunk).await.unwrap();
        }
        assert!(shelf.get("abc").await.unwrap() == Some(component));
    }

    #[tokio::test]
    async fn pruning_spares_an_upload_and_a_claim_made_meanwhile() {
        let shelf = shelf();
        let claim = async || shelf.0.commit(vec![shelf.claim("abc").await?.unwrap()]).await;
        shelf.put(&Chunk::split("abc", b"code")[0]).await.unwrap();
        shelf.prune(async { Ok(Vec::new()) }).await.unwrap();
        claim().await.unwrap();

        shelf.prune(async { claim().await.map(|()| Vec::new()) }).await.unwrap();
        let late = shelf.claim("abc").await.unwrap().unwrap();

        shelf.prune(async { Ok(Vec::new()) }).await.unwrap();
        assert!(shelf.0.list(Chunk::FOLDER).await.unwrap().is_empty());
        assert!(matches!(shelf.0.commit(vec![late]).await, Err(StoreError::Conflict)));
    }
}
