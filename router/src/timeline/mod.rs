//! The record of failovers and changes. Noting one never waits and never fails: the entry is kept
//! in memory until the store has taken it.

mod breakers;
mod entry;
mod events;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use creel_daemon::{Line, Metrics, PlaceInLine, lock};
use creel_model::YarnError;
use creel_store::Store;
use tokio::sync::Notify;

pub(crate) use self::entry::{Entries, Entry};
use self::events::Run;
use crate::Router;
use crate::mirror::{replacing, unavailable};

/// Between writes, so that a failover of thousands of apps costs the store a few.
const PAUSE: Duration = Duration::from_millis(500);

pub(crate) struct Timeline {
    store: Arc<dyn Store>,
    unsaved: Mutex<Unsaved>,
    backlog: Line,
    /// By kind and subcluster.
    runs: Mutex<BTreeMap<(&'static str, String), Run>>,
    news: Notify,
}

#[derive(Default)]
struct Unsaved {
    entries: Entries,
    /// They go in one write, so they take one place.
    place: Option<PlaceInLine>,
}

impl Timeline {
    pub fn new(store: Arc<dyn Store>, metrics: &Metrics) -> Self {
        let backlog = metrics.line("timeline");
        Self {
            store,
            unsaved: Mutex::default(),
            backlog,
            runs: Mutex::default(),
            news: Notify::new(),
        }
    }

    fn note(&self, entry: Entry) {
        let mut unsaved = lock(&self.unsaved);
        unsaved.entries.put(entry);
        unsaved.place.get_or_insert_with(|| self.backlog.join());
        self.news.notify_one();
    }

    /// Oldest first, with those that this router has yet to save.
    async fn entries(&self) -> Result<Vec<Entry>, YarnError> {
        let unsaved = lock(&self.unsaved).entries.clone();
        let stored = self.store.read::<Entries>(Entries::NAME).await.map_err(unavailable)?;
        let mut entries = stored.unwrap_or_default();
        unsaved.0.into_iter().for_each(|entry| entries.put(entry));
        Ok(entries.0)
    }

    /// Never ends.
    pub async fn keep_saving(&self) {
        loop {
            self.news.notified().await;
            if let Err(error) = self.save().await {
                tracing::debug!(cause = ?error.message, "will save the timeline later");
                self.news.notify_one();
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn save(&self) -> Result<(), YarnError> {
        let batch = lock(&self.unsaved).entries.0.clone();
        let seen = self.store.read_versioned::<Entries>(Entries::NAME).await;
        let seen = seen.map_err(unavailable)?;
        let mut entries = seen.as_ref().map(|seen| seen.value.clone()).unwrap_or_default();
        batch.iter().for_each(|entry| entries.put(entry.clone()));
        let write = replacing(seen.as_ref(), Entries::NAME, &entries)?;
        self.store.commit(vec![write]).await.map_err(unavailable)?;
        let mut unsaved = lock(&self.unsaved);
        unsaved.entries.0.retain(|entry| !batch.contains(entry));
        unsaved.place = (!unsaved.entries.0.is_empty()).then(|| self.backlog.join());
        Ok(())
    }
}

impl Router {
    /// Newest first. Plugin releases come from their own history, which is stored with each change.
    pub(crate) async fn failovers_and_changes(&self) -> Result<Vec<Entry>, YarnError> {
        let mut entries = self.timeline.entries().await?;
        entries.extend(self.plugins.history().await?.iter().map(events::release));
        entries.sort_by_key(|entry| entry.at);
        entries.reverse();
        Ok(entries)
    }
}

#[cfg(test)]
mod tests {
    use creel_model::AppId;
    use creel_store::{Memory, Record};
    use serde::{Deserialize, Serialize};

    use super::*;

    async fn messages(store: &Arc<dyn Store>) -> Vec<String> {
        let entries = Timeline::new(store.clone(), &Metrics::default()).entries().await.unwrap();
        entries.into_iter().map(|entry| entry.message).collect()
    }

    #[tokio::test]
    async fn routers_share_one_timeline_and_a_run_of_moves_is_one_entry() {
        let store: Arc<dyn Store> = Arc::new(Memory::default());
        let [one, other] = [(); 2].map(|()| Timeline::new(store.clone(), &Metrics::default()));
        let app: AppId = "application_1_0001".parse().unwrap();
        other.held(true, "ada");
        other.save().await.unwrap();
        for to in ["west", "north", "west", "west"] {
            one.moved(app, "east", to);
            one.save().await.unwrap();
        }
        let expected =
            ["Failover was put on hold", "4 apps moved from east: 1 to north, 3 to west"];
        assert_eq!(messages(&store).await, expected);
    }

    #[tokio::test]
    async fn entries_wait_for_a_store_that_cannot_take_them() {
        #[derive(Serialize, Deserialize)]
        struct Newer;
        impl Record for Newer {
            const FOLDER: &str = Entries::FOLDER;
            const VERSION: u32 = Entries::VERSION + 1;
        }
        let store: Arc<dyn Store> = Arc::new(Memory::default());
        store.put(Entries::NAME, &Newer).await.unwrap();
        let timeline = Timeline::new(store.clone(), &Metrics::default());
        timeline.lost("east");
        assert!(timeline.save().await.unwrap_err().message.contains("run a newer Creel"));

        store.put(Entries::NAME, &Entries::default()).await.unwrap();
        timeline.save().await.unwrap();
        assert_eq!(messages(&store).await, ["Subcluster east was lost: its lease ran out"]);
        assert!(lock(&timeline.unsaved).place.is_none());
    }
}
