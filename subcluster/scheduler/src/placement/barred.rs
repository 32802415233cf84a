//! Apps that fit nowhere, and that the fair scheduler bars from reserving a node.
//!
//! On a full cluster that is most of them. Their shapes tell when one fits, so they need no retry
//! until the terms on which their leaf reserves have changed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::reservation::ReservingTerms;
use crate::Scheduler;
use crate::state::{AppIx, PartitionIx, QueueIx, Wants};

#[derive(Default)]
pub(crate) struct Barred {
    by_leaf: FxHashMap<(QueueIx, PartitionIx), Group>,
    apps: usize,
    /// Rises when terms may have changed, or apps have left. Until then, adding an app again would
    /// change nothing.
    edition: u64,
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

    pub(crate) fn note_new_terms(&mut self) {
        self.edition += 1;
    }

    fn add(&mut self, app: AppIx, leaf: QueueIx, at: PartitionIx, terms: ReservingTerms) {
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
        self.edition += u64::from(!apps.is_empty());
        apps
    }
}

impl Scheduler {
    pub(super) fn bar(&mut self, app: AppIx, at: PartitionIx) {
        let edition = self.alarms.barred.edition;
        if std::mem::replace(&mut self.apps[app].lanes[at].barred_in, edition) == edition {
            return;
        }
        let leaf = self.apps[app].queue;
        let terms = self.reserving_terms(leaf, at);
        self.alarms.barred.add(app, leaf, at, terms);
    }

    /// Spares a woken app the visit that would only tell it to wait for its one shape.
    pub(super) fn bar_unvisited(&mut self, index: AppIx, at: PartitionIx) {
        let app = &self.apps[index];
        if app.requests.len() == 1
            && app.asking
            && !app.is_gang
            && app.lanes[at].waits_for == Wants::EITHER
            && let Some(request) = app.requests.first().filter(|it| it.partition == at)
            && !self.may_reserve(app, request)
            && let Some(shape) = self.cluster.partitions[at].shapes.bit(request.size)
        {
            self.apps[index].lanes[at].waits_for = shape | Wants::TO_BORROW;
            self.bar(index, at);
        }
    }
}
