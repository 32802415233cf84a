//! Reads. Each starts with a `sync`, which holds later requests until the server has caught up.

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::try_join;
use zookeeper_client::{Client, Error, MultiReadResult, Stat};

use super::layout::Layout;
use crate::{Entry, Version, Versioned};

/// Together, at most 128 MiB of the largest records. ZooKeeper's 1 MiB limit is not on replies.
const ZNODES_PER_REQUEST: usize = 64;
const REQUESTS_IN_FLIGHT: usize = 4;

type Result<T> = std::result::Result<T, Error>;

/// The id of the last transaction to write the znode.
pub(super) fn version(stat: &Stat) -> Version {
    Version(stat.mzxid.cast_unsigned())
}

pub(super) async fn current_values(
    client: &Client,
    paths: Vec<String>,
) -> Result<Vec<Option<Versioned<Vec<u8>>>>> {
    Ok(try_join!(biased; client.sync("/"), values(client, paths))?.1)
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
    read(client, paths, |value, stat| Versioned { value, version: version(&stat) }).await
}

/// Read in the order given.
pub(super) async fn stats(client: &Client, paths: Vec<String>) -> Result<Vec<Option<Stat>>> {
    Ok(try_join!(biased; client.sync("/"), read(client, paths, |_, stat| stat))?.1)
}

pub(super) async fn children(client: &Client, path: &str) -> Result<Vec<String>> {
    match client.list_children(path).await {
        Err(Error::NoNode) => Ok(Vec::new()),
        listed => listed,
    }
}

/// A server spends far more on a request than on a znode, so each asks for many.
async fn read<T>(
    client: &Client,
    paths: Vec<String>,
    keep: fn(Vec<u8>, Stat) -> T,
) -> Result<Vec<Option<T>>> {
    let requests = stream::iter(paths).chunks(ZNODES_PER_REQUEST).map(|paths| async move {
        let mut request = client.new_multi_reader();
        paths.iter().try_for_each(|path| request.add_get_data(path))?;
        let found = request.commit().await?.into_iter().map(|result| match result {
            MultiReadResult::Data { data, stat } => Ok(Some(keep(data, stat))),
            MultiReadResult::Error { err: Error::NoNode } => Ok(None),
            MultiReadResult::Error { err } => Err(err),
            other => Err(Error::UnexpectedError(format!("a read of data gave {other:?}"))),
        });
        found.collect::<Result<Vec<_>>>()
    });
    requests.buffered(REQUESTS_IN_FLIGHT).try_concat().await
}
