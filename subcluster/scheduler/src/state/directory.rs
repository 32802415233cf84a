use creel_model::AppId;
use rustc_hash::FxHashMap;

use super::{App, AppIx, Arena};

/// More than the sequence numbers that live apps are spread over.
const GUESSES: usize = 1 << 18;

/// Finds an app by its id.
pub(crate) struct Directory {
    by_id: FxHashMap<AppId, AppIx>,
    /// The latest app to have each ending of a sequence number. This is nearly always the right
    /// one, and its live part, unlike the map, stays in the processor's cache.
    guesses: Vec<u32>,
}

impl Default for Directory {
    fn default() -> Self {
        Self { by_id: FxHashMap::default(), guesses: vec![0; GUESSES] }
    }
}

impl Directory {
    pub(crate) fn insert(&mut self, id: AppId, app: AppIx) {
        self.by_id.insert(id, app);
        self.guesses[id.sequence as usize % GUESSES] = app.0;
    }

    pub(crate) fn remove(&mut self, id: AppId) {
        self.by_id.remove(&id);
    }

    /// May be another app, or none.
    pub(crate) fn guess(&self, id: AppId) -> AppIx {
        AppIx(self.guesses[id.sequence as usize % GUESSES])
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
