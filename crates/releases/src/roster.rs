//! The plugins of one kind that a daemon has ready, and the order in which they take charge.

use std::sync::Arc;

use arc_swap::ArcSwap;
use creel_config::ConfiguredPlugin;
use creel_plugin_host::Kind;
use creel_store::StoreError;

use crate::loaded::Loaded;
use crate::{Loader, Release, Shelf, Stage};

/// The live release and the last good one. Older ones stay ready only if they already are.
const RELEASES_READY: usize = 2;

/// `P` is a loaded plugin, with whatever its kind keeps beside it.
pub(crate) struct Roster<P> {
    kind: Kind,
    configured: Vec<Arc<P>>,
    seats: ArcSwap<Vec<Seat<P>>>,
}

/// A link of the admission chain, a scope of scheduling, or the whole of another kind.
pub(crate) struct Seat<P> {
    /// Newest first.
    pub live: Vec<Arc<P>>,
    pub trial: Option<Arc<P>>,
}

fn release_of<P: AsRef<Loaded>>(plugin: &Arc<P>) -> &Release {
    &P::as_ref(plugin).release
}

impl<P: AsRef<Loaded>> Seat<P> {
    pub fn everyone(&self) -> impl Iterator<Item = &Arc<P>> {
        self.trial.iter().chain(&self.live)
    }

    pub fn shadow(&self) -> Option<&Arc<P>> {
        let working = self.trial.as_ref().filter(|trial| !P::as_ref(trial).is_benched());
        working.filter(|trial| release_of(trial).stage == Stage::Shadow)
    }

    pub fn canary_of(&self, subcluster: Option<&str>) -> Option<&Arc<P>> {
        self.trial.as_ref().filter(|trial| release_of(trial).is_canary_of(subcluster))
    }
}

impl<P: AsRef<Loaded> + From<Loaded>> Roster<P> {
    pub async fn start(
        kind: Kind,
        plugins: &[ConfiguredPlugin],
        loader: &Loader,
    ) -> anyhow::Result<Self> {
        let mut configured = Vec::new();
        for plugin in plugins {
            configured.push(Arc::new(P::from(loader.configured(kind, plugin).await?)));
        }
        let seats =
            configured.iter().map(|plugin| Seat { live: vec![plugin.clone()], trial: None });
        Ok(Self { kind, seats: ArcSwap::from_pointee(seats.collect()), configured })
    }

    pub fn seats(&self) -> Arc<Vec<Seat<P>>> {
        self.seats.load_full()
    }

    /// Loads what is new in `deployed`, then swaps. Calls must not overlap.
    pub async fn follow(
        &self,
        deployed: &[Release],
        loader: &Loader,
        shelf: &Shelf,
    ) -> Result<(), StoreError> {
        let before = self.seats();
        let ready = |release: &Release| {
            let mut known = self.configured.iter().chain(before.iter().flat_map(Seat::everyone));
            known.find(|plugin| release_of(plugin) == release).cloned()
        };
        let mut releases: Vec<_> = self.configured.iter().map(release_of).collect();
        releases.extend(deployed.iter().filter(|release| release.kind == self.kind));

        let mut seats = Vec::new();
        for contenders in by_seat(releases) {
            let mut seat = Seat { live: Vec::new(), trial: None };
            for release in contenders {
                let plugin = match ready(release) {
                    Some(plugin) => plugin,
                    None if !release.is_trial() && seat.live.len() >= RELEASES_READY => continue,
                    None => Arc::new(P::from(loader.deployed(release, shelf).await?)),
                };
                match release.is_trial() {
                    true => seat.trial = Some(plugin),
                    false => seat.live.push(plugin),
                }
            }
            seats.push(seat);
        }
        self.seats.store(Arc::new(seats));
        Ok(())
    }
}

/// Seats in the order that they first appear, each with its releases newest first.
fn by_seat(mut releases: Vec<&Release>) -> Vec<Vec<&Release>> {
    let mut seats = Vec::new();
    while let Some(&first) = releases.first() {
        let seat: Vec<_> = releases.extract_if(.., |other| other.shares_seat(first)).collect();
        let newest_first = seat.into_iter().rev();
        seats.push(newest_first.take_while(|release| release.stage != Stage::Removed).collect());
    }
    seats
}
