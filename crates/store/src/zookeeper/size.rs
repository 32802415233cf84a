//! How much a namespace holds. ZooKeeper counts a znode's children but not their bytes.

use zookeeper_client::{Client, Error};

use super::layout::{Layout, unescape};
use super::reader::{children, stats};
use crate::Size;

/// A folder with more records is estimated from about this many, which their hashes pick at random.
const MOST_SAMPLED: u64 = 256;

pub(super) async fn measure(client: &Client, layout: &Layout) -> Result<Size, Error> {
    client.sync("/").await?;
    let mut size = Size::default();
    for folder in children(client, &layout.records()).await? {
        let part = measure_folder(client, layout.shards(&unescape(&folder)).collect()).await?;
        size = Size { records: size.records + part.records, bytes: size.bytes + part.bytes };
    }
    Ok(size)
}

async fn measure_folder(client: &Client, shards: Vec<String>) -> Result<Size, Error> {
    let (mut records, mut sample) = (0, Vec::new());
    for (stat, shard) in stats(client, shards.clone()).await?.into_iter().zip(shards) {
        let held = stat.map_or(0, |stat| u64::from(stat.num_children.cast_unsigned()));
        if held > 0 && records < MOST_SAMPLED {
            let names = children(client, &shard).await?.into_iter().take(MOST_SAMPLED as usize);
            sample.extend(names.map(|name| format!("{shard}/{name}")));
        }
        records += held;
    }
    let sampled = stats(client, sample).await?.into_iter().flatten();
    let lengths: Vec<_> = sampled.map(|stat| u64::from(stat.data_length.cast_unsigned())).collect();
    let bytes = (lengths.iter().sum::<u64>() * records).checked_div(lengths.len() as u64);
    Ok(Size { records, bytes: bytes.unwrap_or(0) })
}
