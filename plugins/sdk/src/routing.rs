//! Choose where an app runs.

use std::cmp::Ordering;

use crate::bindings::routing::exports::creel::plugin::routing::Guest;
pub use crate::bindings::routing::exports::creel::plugin::routing::{QueueStanding, Subcluster};
use crate::{App, Instance, Resources, Settings};

pub trait Routing: Settings {
    /// The names of the subclusters that may take the app, best first. One that is left out does
    /// not get it. `now` is in milliseconds since the Unix epoch.
    fn rank(&mut self, now: u64, app: &App, subclusters: &[Subcluster]) -> Vec<String>;
}

/// Ranks subclusters by `key`, smallest first, and leaves out those for which it gives `None`.
///
/// Whatever their keys, subclusters go last if they are unhealthy, have no nodes, lack the app's
/// label or lack its queue, in that order of badness.
pub fn best_first<K: PartialOrd>(
    app: &App,
    subclusters: &[Subcluster],
    mut key: impl FnMut(&Subcluster) -> Option<K>,
) -> Vec<String> {
    let mut ranked: Vec<(_, &Subcluster)> = Vec::new();
    for subcluster in subclusters {
        let Some(key) = key(subcluster) else { continue };
        let key = (subcluster.handicaps(app), key);
        let place =
            ranked.partition_point(|(other, _)| key.partial_cmp(other) != Some(Ordering::Less));
        ranked.insert(place, (key, subcluster));
    }
    ranked.into_iter().map(|(_, subcluster)| subcluster.name.clone()).collect()
}

impl Subcluster {
    /// Used and pending resources as a fraction of what there is, in the scarcest resource, for
    /// the subcluster or for the app's queue, whichever is fuller. Above 1, work is waiting.
    pub fn load(&self) -> f64 {
        let queue = self.queue.as_ref();
        let queue = queue.map_or(0.0, |it| fullness(&it.used, &it.pending, &it.maximum));
        fullness(&self.used, &self.pending, &self.capacity).max(queue)
    }

    /// A number between 0 and 1 that looks random, but depends only on `text` and on this
    /// subcluster's name. Ranking by it is rendezvous hashing: when a subcluster comes or goes,
    /// only its own share of the texts moves.
    pub fn draw(&self, text: &str) -> f64 {
        // FNV-1a, then MurmurHash3's finaliser, since FNV alone mixes the last bytes poorly.
        let bytes = text.bytes().chain([0xff]).chain(self.name.bytes());
        let mut hash = bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
        });
        for multiplier in [0xff51_afd7_ed55_8ccd, 0xc4ce_b9fe_1a85_ec53, 1] {
            hash = (hash ^ (hash >> 33)).wrapping_mul(multiplier);
        }
        ((hash >> 12) as f64 + 0.5) / (1_u64 << 52) as f64
    }

    fn handicaps(&self, app: &App) -> [bool; 4] {
        let lacks_label = app.label.as_ref().is_some_and(|label| !self.labels.contains(label));
        [!self.healthy, self.nodes == 0, lacks_label, self.queue.is_none()]
    }
}

fn fullness(used: &Resources, pending: &Resources, total: &Resources) -> f64 {
    let named = total.named.iter();
    named
        .map(|(name, total)| (used.amount_of(name), pending.amount_of(name), *total))
        .chain([(used.memory_mb, pending.memory_mb, total.memory_mb)])
        .chain([(used.vcores, pending.vcores, total.vcores)])
        .filter(|(_, _, total)| *total > 0)
        .map(|(used, pending, total)| (used as f64 + pending as f64) / total as f64)
        .fold(0.0, f64::max)
}

impl<P: Routing> Guest for Instance<P> {
    fn rank(now: u64, app: App, subclusters: Vec<Subcluster>) -> Vec<String> {
        Self::with(|policy| policy.rank(now, &app, &subclusters))
    }
}
