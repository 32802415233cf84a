//! The node's copies of resources: each fetched once, and dropped when room is needed.
//!
//! An entry is a folder named by its key. It appears whole, by a rename, so the folders alone
//! say what the cache holds after a restart.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;
use std::{fs, io};

use anyhow::Context;
use creel_daemon::lock;
use creel_model::{AppId, LocalResource, Mebibytes, Visibility};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::sync::OwnedMutexGuard;
use walkdir::WalkDir;

use crate::folders::{Folders, ids_in};
use crate::metrics::CacheMetrics;

const MAX_ENTRIES: usize = 50_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct CacheKey(String);

impl CacheKey {
    pub fn new(resource: &LocalResource, user: &str, app: AppId) -> Self {
        let LocalResource { url, timestamp, kind, pattern, visibility, .. } = resource;
        let owner = if *visibility == Visibility::Public { "" } else { user };
        let pattern = pattern.as_deref().unwrap_or_default();
        let mut digest = Sha256::new();
        for part in [&url.to_string(), &timestamp.to_string(), kind.as_str(), pattern, owner] {
            digest.update(Sha256::digest(part));
        }
        let digest = hex::encode(&digest.finalize()[..16]);
        // Spark marks its staging files private, but no other app will ask for them.
        let is_staged = url.path.split('/').any(|folder| folder.parse().ok() == Some(app));
        match *visibility == Visibility::Application || is_staged {
            true => Self(format!("{app}.{digest}")),
            false => Self(digest),
        }
    }

    pub(super) fn app(&self) -> Option<AppId> {
        self.0.split_once('.')?.0.parse().ok()
    }
}

/// Keeps an entry in the cache for as long as it is held.
#[derive(Clone)]
pub(crate) struct Pin(Arc<Entry>);

#[derive(Default)]
struct Entry {
    folder: PathBuf,
    /// Set once the folder is there.
    bytes: OnceLock<u64>,
    turn: Arc<tokio::sync::Mutex<LastOutage>>,
    /// Live apps whose users have been found able to read the original.
    cleared: Mutex<HashSet<AppId>>,
}

/// When and how the last try failed, if its file system did not answer.
type LastOutage = Option<(Instant, String)>;

impl Pin {
    pub(super) fn folder(&self) -> &Path {
        &self.0.folder
    }

    pub(super) fn is_filled(&self) -> bool {
        self.0.bytes.get().is_some()
    }

    /// The sole right to fetch or check the original.
    pub(super) async fn turn(&self) -> OwnedMutexGuard<LastOutage> {
        self.0.turn.clone().lock_owned().await
    }

    pub(super) fn is_cleared_for(&self, app: AppId) -> bool {
        lock(&self.0.cleared).contains(&app)
    }

    pub(super) fn clear_for(&self, app: AppId) {
        lock(&self.0.cleared).insert(app);
    }
}

struct Slot {
    entry: Arc<Entry>,
    used: Instant,
}

pub(crate) struct Cache {
    folders: Folders,
    capacity_bytes: u64,
    slots: Mutex<HashMap<CacheKey, Slot>>,
    /// Held while an entry's folder comes or goes.
    renaming: Mutex<()>,
    metrics: CacheMetrics,
}

impl Cache {
    pub fn open(folders: Folders, size: Mebibytes, metrics: CacheMetrics) -> anyhow::Result<Self> {
        let names = ids_in(&folders.cache()).context("cannot read the node's cache")?;
        let cache = Self {
            folders,
            capacity_bytes: size.0.saturating_mul(1 << 20),
            slots: Mutex::default(),
            renaming: Mutex::default(),
            metrics,
        };
        for name in names {
            cache.count(&cache.pin(&CacheKey(name)).0);
        }
        Ok(cache)
    }

    pub fn pin(&self, key: &CacheKey) -> Pin {
        let mut slots = lock(&self.slots);
        let slot = slots.entry(key.clone()).or_insert_with(|| {
            let folder = self.folders.cache().join(&key.0);
            let entry = Entry { folder, ..Entry::default() };
            Slot { entry: Arc::new(entry), used: Instant::now() }
        });
        slot.used = Instant::now();
        Pin(slot.entry.clone())
    }

    /// Moves a finished copy in, in place of any that is there.
    pub(super) fn insert(&self, Pin(entry): &Pin, copy: &Path) -> io::Result<()> {
        let renaming = lock(&self.renaming);
        self.folders.discard(&entry.folder);
        fs::rename(copy, &entry.folder)?;
        drop(renaming);
        self.count(entry);
        self.trim();
        Ok(())
    }

    fn count(&self, entry: &Entry) {
        entry.bytes.get_or_init(|| {
            let bytes = bytes_in(&entry.folder);
            self.metrics.bytes.add(bytes as f64);
            bytes
        });
    }

    /// Of the entries that no container holds, drops those private to an app that is over, and
    /// then the least recently used until the cache is within its limits.
    pub fn trim(&self) {
        let apps = self.folders.local_apps();
        let _renaming = lock(&self.renaming);
        for entry in self.evict(|app| apps.binary_search(&app).is_ok()) {
            self.metrics.bytes.sub(entry.bytes.get().map_or(0.0, |bytes| *bytes as f64));
            self.folders.discard(&entry.folder);
        }
    }

    fn evict(&self, is_live: impl Fn(AppId) -> bool) -> Vec<Arc<Entry>> {
        let size = |slot: &Slot| slot.entry.bytes.get().copied();
        let mut slots = lock(&self.slots);
        slots.values().for_each(|slot| lock(&slot.entry.cleared).retain(|app| is_live(*app)));
        let mut bytes: u64 = slots.values().filter_map(size).sum();
        let mut idle: Vec<_> = slots
            .iter()
            .filter(|(_, slot)| Arc::strong_count(&slot.entry) == 1)
            .map(|(key, slot)| {
                let is_useful = size(slot).is_some() && key.app().is_none_or(&is_live);
                (is_useful, slot.used, key.clone())
            })
            .collect();
        idle.sort_by_key(|(is_useful, used, _)| (*is_useful, *used));
        let mut evicted = Vec::new();
        for (is_useful, _, key) in idle {
            if is_useful && bytes <= self.capacity_bytes && slots.len() <= MAX_ENTRIES {
                break;
            }
            if let Some(slot) = slots.remove(&key) {
                bytes -= size(&slot).unwrap_or(0);
                evicted.push(slot.entry);
            }
        }
        evicted
    }
}

fn bytes_in(folder: &Path) -> u64 {
    let items = WalkDir::new(folder).into_iter().flatten();
    items.filter_map(|item| item.metadata().ok()).map(|metadata| metadata.len()).sum()
}
