//! Reading what Creel's nodes have uploaded.

use std::io::{self, ErrorKind};

use bytes::Bytes;
use creel_files::Location;
use creel_model::{AppId, ContainerId};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, stream};

use crate::index::{Index, foreign};
use crate::tfile::FOOTER_BYTES;
use crate::{LogArchive, entries, plain_name};

const FILES_AT_ONCE: usize = 32;
const LARGEST_INDEX: u64 = 64 << 20;

impl LogArchive {
    /// Each node's file by name, with what it holds.
    pub async fn list(
        &self,
        user: &str,
        app: AppId,
    ) -> io::Result<Vec<(String, io::Result<Index>)>> {
        let folder = self.app_in(&self.user_folder(user).await?, app);
        let mut files = entries(&folder).await?;
        files.retain(|(name, status)| !status.is_folder && !name.ends_with(".tmp"));
        let describe = move |(name, status): (String, creel_files::Status)| {
            let file = folder.join(&name);
            async move { (name, index_of(&file, status.bytes).await) }
        };
        Ok(stream::iter(files).map(describe).buffered(FILES_AT_ONCE).collect().await)
    }

    /// One log from `offset`, out of the file that [`Self::list`] calls `node_file`.
    pub async fn read(
        &self,
        user: &str,
        node_file: &str,
        (container, name): (ContainerId, &str),
        offset: u64,
    ) -> io::Result<BoxStream<'static, io::Result<Bytes>>> {
        let folder = self.app_in(&self.user_folder(user).await?, container.app());
        let file = folder.join(plain_name(node_file)?);
        let index = index_of(&file, file.status().await?.bytes).await?;
        let stored = index.containers.iter().find(|stored| stored.id == container);
        let log = stored.and_then(|stored| stored.logs.iter().find(|log| log.name == name));
        let log = log.ok_or(ErrorKind::NotFound)?;
        let skipped = offset.min(log.bytes);
        Ok(file.read(log.offset.saturating_add(skipped)).await?.take(log.bytes - skipped).boxed())
    }
}

async fn index_of(file: &Location, length: Option<u64>) -> io::Result<Index> {
    let footer = length.and_then(|length| length.checked_sub(FOOTER_BYTES)).ok_or_else(foreign)?;
    let end = earlier_offset_at(file, footer).await?.checked_sub(8).ok_or_else(foreign)?;
    let start = earlier_offset_at(file, end).await?;
    if end - start > LARGEST_INDEX {
        return Err(foreign());
    }
    Index::decode(&file.read(start).await?.gather(end - start).await?)
}

async fn earlier_offset_at(file: &Location, place: u64) -> io::Result<u64> {
    let bytes = file.read(place).await?.gather(8).await?;
    let offset = bytes.try_into().ok().map(u64::from_be_bytes);
    offset.filter(|offset| *offset <= place).ok_or_else(foreign)
}
