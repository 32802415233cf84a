//! Gives a container its copy of a resource: from the cache if its user may read the original,
//! and else by one fetch, however many want it.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use creel_files::{Actor, FileSystems, is_outage, outage};
use creel_model::{AppId, LocalResource, Mebibytes, Visibility};
use nix::unistd::geteuid;

use super::cache::{Cache, CacheKey, Pin};
use super::fetch::{fetch, local_name};
use super::source::Source;
use crate::folders::Folders;
use crate::metrics::CacheMetrics;

#[derive(Clone)]
pub(crate) struct Localiser {
    pub cache: Arc<Cache>,
    files: FileSystems,
    folders: Folders,
    metrics: CacheMetrics,
}

/// One container's need of one resource.
#[derive(Clone)]
pub(crate) struct Want {
    pub app: AppId,
    pub actor: Actor,
    pub key: CacheKey,
    pub resource: LocalResource,
}

/// The cause of `error`, if that is a file system that did not answer.
pub(crate) fn outage_in(error: &anyhow::Error) -> Option<&io::Error> {
    error.downcast_ref().filter(|cause| is_outage(cause))
}

impl Localiser {
    pub fn open(
        folders: &Folders,
        files: &FileSystems,
        cache_size: Mebibytes,
        metrics: &CacheMetrics,
    ) -> Result<Self> {
        let cache = Cache::open(folders.clone(), cache_size, metrics.clone())?.into();
        Ok(Self { cache, files: files.clone(), folders: folders.clone(), metrics: metrics.clone() })
    }

    /// The path of the local copy, good while its key is pinned. A fetch runs to its end even
    /// if the caller gives up.
    pub async fn localise(&self, want: Want) -> Result<PathBuf> {
        let (pin, asked) = (self.cache.pin(&want.key), Instant::now());
        let copy = pin.folder().join(local_name(&want.resource));
        let turn = match pin.is_cleared_for(want.app) {
            true => None,
            false => Some(pin.turn().await).filter(|_| !pin.is_cleared_for(want.app)),
        };
        let Some(mut last_outage) = turn else {
            self.metrics.hits.inc();
            return Ok(copy);
        };
        // All who waited on one try share its failure, in place of each timing out in turn.
        if let Some((_, cause)) = last_outage.as_ref().filter(|(at, _)| *at > asked) {
            return Err(outage(cause).into());
        }
        let this = self.clone();
        let clearing = tokio::spawn(async move {
            let outcome = this.clear(&pin, &want).await;
            let cause = outcome.as_ref().err().and_then(outage_in);
            *last_outage = cause.map(|cause| (Instant::now(), cause.to_string()));
            outcome
        });
        clearing.await?.map(|()| copy)
    }

    async fn clear(&self, pin: &Pin, want: &Want) -> Result<()> {
        let Want { app, actor, key, resource } = want;
        let url = &resource.url;
        ensure!(
            !matches!(&*url.scheme, "file" | "") || !self.folders.root().starts_with(&url.path),
            "it holds the node's own data folder; name a smaller one"
        );
        let root = self.files.locate(url, actor).await?;
        if !is_usable(pin, want).await {
            let _turn = self.metrics.line.during(root.turn_to_download()).await?;
            self.fill(pin, &Source::survey(root, resource.visibility).await?, want).await?;
        } else {
            // An app's own copy was fetched with its user's rights, and the original may be gone.
            if key.app().is_none() {
                Source::survey(root, resource.visibility).await?.check_readable().await?;
            }
            self.metrics.hits.inc();
        }
        pin.clear_for(*app);
        Ok(())
    }

    async fn fill(&self, pin: &Pin, source: &Source, want: &Want) -> Result<()> {
        let scratch = self.folders.scratch();
        let fetched = fetch(source, &want.resource, &want.actor.account, &scratch).await;
        let (cache, folders, pin) = (self.cache.clone(), self.folders.clone(), pin.clone());
        let keep = move || {
            let kept = fetched.and_then(|()| Ok(cache.insert(&pin, &scratch)?));
            kept.inspect_err(|_| folders.discard(&scratch))
        };
        tokio::task::spawn_blocking(keep).await??;
        self.metrics.fetches.inc();
        Ok(())
    }
}

/// A private copy belongs to another account if `node.isolation.run-as` has changed since.
async fn is_usable(pin: &Pin, Want { actor, resource, .. }: &Want) -> bool {
    let owner = actor.account.uid().unwrap_or(geteuid().as_raw());
    let is_open = |entry: std::fs::Metadata| {
        resource.visibility == Visibility::Public || entry.uid() == owner
    };
    pin.is_filled() && tokio::fs::metadata(pin.folder()).await.is_ok_and(is_open)
}
