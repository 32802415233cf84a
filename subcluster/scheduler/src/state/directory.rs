use creel_model::{AppId, ContainerId};
use rustc_hash::FxHashMap;

use super::holdings::Whereabouts;
use super::{App, AppIx, Arena};

/// More than the sequence numbers that live apps are spread over.
const GUESSES: usize = 1 << 18;

/// Finds an app by its id.
pub(crate) struct Directory {
    by_id: FxHashMap<AppId, AppIx>,
    /// The latest app to have each ending of a sequence number. This is nearly always the right
    /// one, and its live part, unlike the map, stays in the processor's cache.
    guesses: Vec<u32>,
    /// Likewise, the [`Whereabouts`] of its containers, so that one can be fetched beside the app.
    /// As plain zeros, the unused part takes no memory.
    tables: Vec<usize>,
}

impl Default for Directory {
    fn default() -> Self {
        Self { by_id: FxHashMap::default(), guesses: vec![0; GUESSES], tables: vec![0; GUESSES] }
    }
}

impl Directory {
    pub(crate) fn insert(&mut self, id: AppId, app: AppIx) {
        self.by_id.insert(id, app);
        self.guesses[ending(id)] = app.0;
    }

    pub(crate) fn remove(&mut self, id: AppId) {
        self.by_id.remove(&id);
    }

    pub(crate) fn note_table(&mut self, id: AppId, table: Whereabouts) {
        self.tables[ending(id)] = table.0;
    }

    /// Sends for what are most likely the container's record and its app's.
    #[inline(always)]
    pub(crate) fn prefetch(&self, id: ContainerId, apps: &Arena<AppIx, App>) {
        Whereabouts(self.tables[ending(id.app())]).prefetch(id);
        apps.prefetch(self.guess(id.app()));
    }

    /// May be another app, or none.
    fn guess(&self, id: AppId) -> AppIx {
        AppIx(self.guesses[ending(id)])
    }

    #[inline]
    pub(crate) fn find(&self, id: AppId, apps: &Arena<AppIx, App>) -> Option<AppIx> {
        let guess = self.guess(id);
        match apps.get(guess) {
            Some(app) if app.id == id => Some(guess),
            _ => self.by_id.get(&id).copied(),
        }
    }
}

fn ending(id: AppId) -> usize {
    id.sequence as usize % GUESSES
}
