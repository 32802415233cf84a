//! The store for simulations: no disk, thread or clock. Reads and commits are ready at once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use creel_daemon::lock;
use futures_util::FutureExt;
use futures_util::future::{self, BoxFuture};
use futures_util::stream::BoxStream;

use crate::batch::Batch;
use crate::leadership::Posts;
use crate::watch::Watches;
use crate::write::check_weights;
use crate::{
    Change, Entry, Lane, Leadership, Result, Size, Store, Version, Versioned, Write, record,
};

#[derive(Default)]
pub struct Memory {
    contents: Mutex<Contents>,
    watches: Watches,
    posts: Posts,
}

#[derive(Default)]
struct Contents {
    records: BTreeMap<String, Versioned<Vec<u8>>>,
    batches: u64,
}

impl Memory {
    fn apply(&self, commits: &[Vec<Write>]) -> Result<()> {
        check_weights(commits)?;
        let Contents { records, batches } = &mut *lock(&self.contents);
        let stored = |key: &str| Ok(records.get(key).map(|stored| stored.version));
        let batch = Batch::settle(commits.iter().map(Vec::as_slice), stored)?;
        *batches += 1;
        let version = Version(*batches);
        for (&key, value) in &batch.changes {
            match value {
                Some(value) => {
                    records.insert(key.into(), Versioned { value: value.to_vec(), version })
                }
                None => records.remove(key),
            };
        }
        self.watches.announce(batch.changes.into_keys());
        batch.outcomes.into_iter().collect()
    }
}

impl Store for Memory {
    fn get(&self, key: String) -> BoxFuture<'static, Result<Option<Versioned<Vec<u8>>>>> {
        future::ok(lock(&self.contents).records.get(&key).cloned()).boxed()
    }

    fn list(&self, folder: &str) -> BoxFuture<'static, Result<Vec<Entry>>> {
        let contents = lock(&self.contents);
        let entries = contents.records.range(record::keys_in(folder));
        future::ok(entries.map(|(key, stored)| (key.clone(), stored.clone())).collect()).boxed()
    }

    fn submit(&self, commits: Vec<Vec<Write>>, _: Lane) -> BoxFuture<'static, Result<()>> {
        future::ready(self.apply(&commits)).boxed()
    }

    fn watch(&self, folder: &str) -> BoxStream<'static, Change> {
        self.watches.add(folder)
    }

    fn lead(self: Arc<Self>, post: &str) -> BoxFuture<'static, Result<Leadership>> {
        self.posts.lead(post, self.clone())
    }

    fn size(&self) -> BoxFuture<'static, Result<Size>> {
        let records = &lock(&self.contents).records;
        let bytes = records.values().map(|stored| stored.value.len() as u64).sum();
        future::ok(Size { records: records.len() as u64, bytes }).boxed()
    }
}
