//! Tells readers which records changed.

use std::collections::HashMap;
use std::sync::Mutex;

use creel_daemon::lock;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tokio::sync::broadcast::{self, error::RecvError};

use crate::record;

/// A reader that falls further behind gets [`Change::Missed`].
const MOST_UNREAD_CHANGES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// The record of this name was written or deleted.
    Written(String),
    /// Anything may have changed: read the whole folder again.
    Missed,
}

pub(crate) fn channel() -> broadcast::Sender<Change> {
    broadcast::Sender::new(MOST_UNREAD_CHANGES)
}

pub(crate) fn changes(sender: &broadcast::Sender<Change>) -> BoxStream<'static, Change> {
    let next = async |mut receiver: broadcast::Receiver<Change>| match receiver.recv().await {
        Ok(change) => Some((change, receiver)),
        // The reader's full read covers the backlog too.
        Err(RecvError::Lagged(_)) => Some((Change::Missed, receiver.resubscribe())),
        Err(RecvError::Closed) => None,
    };
    stream::unfold(sender.subscribe(), next).boxed()
}

/// The watches on a store that only this process writes.
#[derive(Default)]
pub(crate) struct Watches(Mutex<HashMap<String, broadcast::Sender<Change>>>);

impl Watches {
    pub fn add(&self, folder: &str) -> BoxStream<'static, Change> {
        let later = changes(lock(&self.0).entry(folder.into()).or_insert_with(channel));
        stream::iter([Change::Missed]).chain(later).boxed()
    }

    /// Once true of a key, it stays so.
    pub fn cover(&self, key: &str) -> bool {
        lock(&self.0).contains_key(record::split(key).0)
    }

    pub fn announce<'a>(&self, keys: impl IntoIterator<Item = &'a str>) {
        let folders = lock(&self.0);
        for (folder, name) in keys.into_iter().map(record::split) {
            if let Some(watchers) = folders.get(folder) {
                let _ = watchers.send(Change::Written(name.into()));
            }
        }
    }
}
