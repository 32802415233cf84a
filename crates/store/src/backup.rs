//! A copy of a deployment's records, which fits either kind of store.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use creel_config::StoreSettings;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::zookeeper::{Ensemble, copy};
use crate::{EMBEDDED_FILE, Embedded, Result, Store, StoreError, Write};

const VERSION: u32 = 1;

pub(crate) type Records = BTreeMap<String, Vec<u8>>;
pub(crate) type Namespaces = BTreeMap<String, Records>;

/// Where one daemon keeps its records: the arguments of [`open`](crate::open).
pub struct Location {
    pub settings: StoreSettings,
    pub data_dir: PathBuf,
    pub namespace: String,
}

pub struct Backup(Namespaces);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct File<N> {
    creel_backup_version: u32,
    namespaces: N,
}

impl Backup {
    /// A location on ZooKeeper gives every namespace under its root. An embedded one must be idle.
    pub async fn take(locations: &[Location]) -> Result<Self> {
        let (mut namespaces, mut roots_read) = (Namespaces::new(), Vec::new());
        for Location { settings, data_dir, namespace } in locations {
            let (file, root) =
                (data_dir.join(EMBEDDED_FILE), (&settings.zookeeper, &settings.root));
            if settings.zookeeper.is_empty() {
                if file.exists() {
                    namespaces
                        .insert(namespace.clone(), Embedded::open(&file)?.everything().await?);
                }
            } else if !roots_read.contains(&root) {
                namespaces.extend(copy::snapshot(Ensemble::new(settings)?).await?);
                roots_read.push(root);
            }
        }
        namespaces.retain(|_, records| !records.is_empty());
        Ok(Self(namespaces))
    }

    /// Each namespace, with how many records it has.
    pub fn contents(&self) -> impl Iterator<Item = (&str, usize)> {
        self.0.iter().map(|(namespace, records)| (namespace.as_str(), records.len()))
    }

    /// Each record's namespace, key and value.
    pub fn records(&self) -> impl Iterator<Item = (&str, &str, &[u8])> {
        self.0.iter().flat_map(|(namespace, records)| {
            records.iter().map(|(key, value)| (namespace.as_str(), key.as_str(), &value[..]))
        })
    }

    /// Writes a new file, whole or not at all. It is private, since submissions carry credentials.
    pub fn save(&self, path: &Path) -> Result<()> {
        let namespaces = self.0.iter().map(|(namespace, records)| {
            let texts = records.iter().map(|(key, value)| (key, String::from_utf8_lossy(value)));
            (namespace, texts.collect::<BTreeMap<_, _>>())
        });
        let file =
            File { creel_backup_version: VERSION, namespaces: BTreeMap::from_iter(namespaces) };
        let write = || -> std::io::Result<()> {
            let mut draft = NamedTempFile::new_in(std::path::absolute(path)?.with_file_name(""))?;
            draft.write_all(&serde_json::to_vec_pretty(&file)?)?;
            draft.as_file().sync_all()?;
            Ok(draft.persist_noclobber(path).map(drop)?)
        };
        write().map_err(|cause| unusable("write", path, cause))
    }

    pub fn load(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).map_err(|cause| unusable("read", path, cause))?;
        let damaged = |cause| {
            unusable("read", path, format!("it is not a whole `creel store backup` file ({cause})"))
        };
        let File::<serde::de::IgnoredAny> { creel_backup_version: found, .. } =
            serde_json::from_slice(&bytes).map_err(damaged)?;
        if found > VERSION {
            let cause =
                format!("it has format {found}, and this Creel reads {VERSION}; run a newer Creel");
            return Err(unusable("read", path, cause));
        }
        let file: File<BTreeMap<String, BTreeMap<String, String>>> =
            serde_json::from_slice(&bytes).map_err(damaged)?;
        let namespaces = file.namespaces.into_iter().map(|(namespace, records)| {
            (namespace, records.into_iter().map(|(key, text)| (key, text.into_bytes())).collect())
        });
        Ok(Self(namespaces.collect()))
    }

    /// Writes nothing unless every namespace has a place among `locations` that is empty, or that
    /// an interrupted restore has left. None can be used before all are filled.
    pub async fn restore(self, locations: &[Location]) -> Result<()> {
        let (mut fillings, mut restored) = (Vec::new(), None);
        for (namespace, records) in self.0 {
            let (target, held) = Target::find(&namespace, locations).await?;
            if held == records {
                restored = Some(target);
                continue;
            }
            if !held.is_empty() {
                return Err(target.occupied());
            }
            let writes = records.into_iter().map(|(key, value)| Write::put_bytes(key, value));
            fillings.push((target, writes.collect::<Result<Vec<_>>>()?));
        }
        if let Some(target) = restored.filter(|_| fillings.is_empty()) {
            return Err(target.occupied());
        }
        fill(fillings).await
    }
}

async fn fill(fillings: Vec<(Target, Vec<Write>)>) -> Result<()> {
    let (mut drafts, mut marked) = (Vec::new(), Vec::new());
    for (target, writes) in fillings {
        match target {
            Target::File(path) => drafts.push((draft_for(&path, writes).await?, path)),
            Target::ZooKeeper(destination, _) => {
                destination.mark().await?;
                marked.push((destination, writes));
            }
        }
    }
    for (destination, writes) in &mut marked {
        destination.fill(std::mem::take(writes)).await?;
    }
    for (destination, _) in marked {
        destination.unmark().await?;
    }
    drafts.into_iter().try_for_each(|(draft, path)| {
        draft.persist(&path).map(drop).map_err(|cause| unusable("write", &path, cause))
    })
}

enum Target {
    /// With its path.
    ZooKeeper(Box<copy::Destination>, String),
    File(PathBuf),
}

impl Target {
    /// Also gives the records that a daemon would find there.
    async fn find(namespace: &str, locations: &[Location]) -> Result<(Self, Records)> {
        let own = locations.iter().find(|location| location.namespace == namespace);
        let shared = || locations.iter().find(|location| !location.settings.zookeeper.is_empty());
        let Some(Location { settings, data_dir, .. }) = own.or_else(shared) else {
            return Err(StoreError::Unusable(format!(
                "the backup holds {namespace:?}, and none of the given settings has a store for it; \
                 add the `--config` of the daemon that it belongs to"
            )));
        };
        if settings.zookeeper.is_empty() {
            let file = data_dir.join(EMBEDDED_FILE);
            let held = match file.exists() {
                true => Embedded::open(&file)?.everything().await?,
                false => Records::new(),
            };
            return Ok((Self::File(file), held));
        }
        let found = copy::Destination::read(Ensemble::new(settings)?, namespace).await?;
        let held = if found.is_marked { Records::new() } else { found.records.clone() };
        Ok((Self::ZooKeeper(found.into(), format!("{}/{namespace}", settings.root)), held))
    }

    fn occupied(&self) -> StoreError {
        let place = match self {
            Self::ZooKeeper(_, path) => format!("{path} on ZooKeeper"),
            Self::File(path) => path.display().to_string(),
        };
        StoreError::Unusable(format!(
            "{place} already holds records; restore into an empty store, so that none is lost"
        ))
    }
}

async fn draft_for(path: &Path, writes: Vec<Write>) -> Result<NamedTempFile> {
    let folder = path.with_file_name("");
    let draft = fs::create_dir_all(&folder).and_then(|()| NamedTempFile::new_in(&folder));
    let draft = draft.map_err(|cause| unusable("write", path, cause))?;
    let store: Box<dyn Store> = Box::new(Embedded::open(draft.path())?);
    store.commit_each(writes).await?;
    Ok(draft)
}

fn unusable(verb: &str, path: &Path, cause: impl std::fmt::Display) -> StoreError {
    StoreError::Unusable(format!("cannot {verb} {}: {cause}", path.display()))
}
