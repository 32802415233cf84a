//! Apps that fit nowhere, and that the fair scheduler bars from reserving a node.
//!
//! On a full cluster that is most of them. Their shapes tell when one fits, so they need no retry
//! until the terms on which their leaf reserves have changed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::reservation::ReservingTerms;
use crate::state::{AppIx, PartitionIx, QueueIx};

#[derive(Default)]
pub(super) struct Barred {
    by_leaf: FxHashMap<(QueueIx, PartitionIx), Group>,
    apps: usize,
}

struct Group {
    /// `None` if they were not all barred on the same terms.
    terms: Option<ReservingTerms>,
    /// Some may have been served, or have ended, since.
    apps: FxHashSet<AppIx>,
}

impl Barred {
    pub(super) fn len(&self) -> usize {
        self.apps
    }

    pub(super) fn add(
        &mut self,
        app: AppIx,
        leaf: QueueIx,
        at: PartitionIx,
        terms: ReservingTerms,
    ) {
        let new = || Group { terms: Some(terms), apps: FxHashSet::default() };
        let group = self.by_leaf.entry((leaf, at)).or_insert_with(new);
        group.terms = group.terms.filter(|known| *known == terms);
        self.apps += usize::from(group.apps.insert(app));
    }

    /// Takes out the apps whose terms are not the `current` ones.
    pub(super) fn take_changed(
        &mut self,
        current: impl Fn(QueueIx, PartitionIx) -> Option<ReservingTerms>,
    ) -> Vec<AppIx> {
        let changed = self.by_leaf.extract_if(|&(leaf, at), group| {
            group.terms.is_none() || group.terms != current(leaf, at)
        });
        let apps: Vec<_> = changed.flat_map(|(_, group)| group.apps).collect();
        self.apps -= apps.len();
        apps
    }
}
