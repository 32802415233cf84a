//! Reading and writing whole namespaces.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::FutureExt;
use zookeeper_client::{AddWatchMode, Client, Error, EventType};

use super::layout::{Layout, unescape};
use super::session::{Place, Session};
use super::{Ensemble, ZooKeeper, reader};
use crate::backup::{Namespaces, Records};
use crate::{Result, Store, Write, backend};

/// Each pass reads only what changed during the last, so passes shrink quickly.
const MOST_PASSES: usize = 10_000;

/// Every namespace as it stood at one moment, while daemons go on writing.
pub(crate) async fn snapshot(ensemble: Ensemble) -> Result<Namespaces> {
    let ensemble = Arc::new(ensemble);
    let (client, root) = (ensemble.connect().await?, &ensemble.settings.root);
    let copied = copy_until_still(&client, root).await.map_err(|error| ensemble.explain(error))?;
    let copied = copied
        .ok_or_else(|| backend("the records never stopped changing; try at a quieter time"))?;
    for namespace in copied.keys() {
        Place::new(ensemble.clone(), namespace).check_whole(&client).await?;
    }
    Ok(copied)
}

async fn copy_until_still(
    client: &Client,
    root: &str,
) -> std::result::Result<Option<Namespaces>, Error> {
    let mut watcher = client.watch(root, AddWatchMode::PersistentRecursive).await?;
    client.sync("/").await?;
    let mut copy = Namespaces::new();
    let subclusters = reader::children(client, &format!("{root}/subclusters")).await?;
    let subclusters = subclusters.iter().map(|name| format!("subclusters/{name}"));
    for namespace in subclusters.chain([crate::FEDERATION.into()]).collect::<Vec<_>>() {
        let records = read_namespace(client, &Layout::new(root, &namespace)).await?;
        copy.insert(namespace, records);
    }
    for _ in 0..MOST_PASSES {
        // A change's event comes before any reply that shows the change.
        let mut changed = BTreeSet::new();
        while let Some(event) = watcher.changed().now_or_never() {
            if event.event_type == EventType::Session {
                return Err(Error::ConnectionLoss);
            }
            changed.extend(locate(root, &event.path).map(|place| (event.path, place)));
        }
        if changed.is_empty() {
            return Ok(Some(copy));
        }
        let paths = changed.iter().map(|(path, _)| path.clone()).collect();
        let values = reader::values(client, paths).await?;
        for ((_, (namespace, key)), stored) in changed.into_iter().zip(values) {
            let records = copy.entry(namespace).or_default();
            match stored {
                Some(stored) => records.insert(key, stored.value),
                None => records.remove(&key),
            };
        }
    }
    Ok(None)
}

/// The namespace and key of a record's znode.
fn locate(root: &str, path: &str) -> Option<(String, String)> {
    let namespace = path.strip_prefix(root)?.strip_prefix('/')?.rsplitn(5, '/').nth(4)?;
    Some((namespace.into(), Layout::new(root, namespace).key(path)?))
}

async fn read_namespace(client: &Client, layout: &Layout) -> std::result::Result<Records, Error> {
    let mut records = Records::new();
    for folder in reader::children(client, &layout.records()).await? {
        let entries = reader::list(client, layout, &unescape(&folder)).await?;
        records.extend(entries.into_iter().map(|(key, stored)| (key, stored.value)));
    }
    Ok(records)
}

/// A namespace that a restore is to fill. While it is marked, daemons refuse it.
pub(crate) struct Destination {
    place: Place,
    client: Client,
    pub records: Records,
    /// An earlier restore left it unfinished.
    pub is_marked: bool,
}

impl Destination {
    pub async fn read(ensemble: Ensemble, namespace: &str) -> Result<Self> {
        let place = Place::new(Arc::new(ensemble), namespace);
        let explain = |error| place.ensemble.explain(error);
        let client = place.ensemble.connect().await?;
        let records = read_namespace(&client, &place.layout).await.map_err(explain)?;
        let marker = client.check_stat(&place.layout.restoring()).await.map_err(explain)?;
        Ok(Self { place, client, records, is_marked: marker.is_some() })
    }

    pub async fn mark(&self) -> Result<()> {
        self.place.ensemble.make_path(&self.client, &self.place.layout.restoring()).await
    }

    pub async fn fill(&self, writes: Vec<Write>) -> Result<()> {
        let session = Session::connected(self.place.clone(), self.client.clone(), None);
        let store: &dyn Store = &ZooKeeper::on(Arc::new(session));
        let deletes = self.records.keys().cloned().map(Write::delete_key);
        store.commit_each(deletes.chain(writes).collect()).await
    }

    pub async fn unmark(&self) -> Result<()> {
        let Place { ensemble, layout } = &self.place;
        self.client.delete(&layout.restoring(), None).await.map_err(|error| ensemble.explain(error))
    }
}
