//! Reads. Each starts with a `sync`, which holds later requests until the server has caught up.

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::try_join;
use zookeeper_client::{Client, Error, Stat};

use super::layout::Layout;
use crate::{Entry, Version, Versioned};

/// Enough to keep a server busy, and well under the 1,000 at which it throttles everyone.
const MOST_READS_IN_FLIGHT: usize = 256;

type Result<T> = std::result::Result<T, Error>;

/// The id of the last transaction to write the znode.
pub(super) fn version(stat: &Stat) -> Version {
    Version(stat.mzxid.cast_unsigned())
}

pub(super) async fn get(client: &Client, path: &str) -> Result<Option<Versioned<Vec<u8>>>> {
    Ok(try_join!(client.sync("/"), data(client.get_data(path)))?.1)
}

pub(super) async fn list(client: &Client, layout: &Layout, folder: &str) -> Result<Vec<Entry>> {
    client.sync("/").await?;
    let shards = layout.shards(folder).map(async |shard| {
        let names = children(client, &shard).await?;
        Ok::<Vec<_>, Error>(names.iter().map(|name| format!("{shard}/{name}")).collect())
    });
    let paths = try_join_all(shards).await?.concat();
    let values = values(client, paths.clone()).await?;
    let entries = paths.iter().zip(values);
    let mut entries: Vec<_> =
        entries.filter_map(|(path, value)| Some((layout.key(path)?, value?))).collect();
    entries.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    Ok(entries)
}

pub(super) async fn values(
    client: &Client,
    paths: Vec<String>,
) -> Result<Vec<Option<Versioned<Vec<u8>>>>> {
    let reads = stream::iter(paths).map(|path| data(client.get_data(&path)));
    reads.buffered(MOST_READS_IN_FLIGHT).try_collect().await
}

/// Read in the order given.
pub(super) async fn stats(client: &Client, paths: Vec<String>) -> Result<Vec<Option<Stat>>> {
    let reads = stream::iter(paths).map(|path| async move { client.check_stat(&path).await });
    Ok(try_join!(biased; client.sync("/"), reads.buffered(MOST_READS_IN_FLIGHT).try_collect())?.1)
}

pub(super) async fn children(client: &Client, path: &str) -> Result<Vec<String>> {
    match client.list_children(path).await {
        Err(Error::NoNode) => Ok(Vec::new()),
        listed => listed,
    }
}

async fn data(
    read: impl Future<Output = Result<(Vec<u8>, Stat)>>,
) -> Result<Option<Versioned<Vec<u8>>>> {
    match read.await {
        Ok((value, stat)) => Ok(Some(Versioned { value, version: version(&stat) })),
        Err(Error::NoNode) => Ok(None),
        Err(error) => Err(error),
    }
}
