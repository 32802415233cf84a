//! Every live container, by app. One table of a million would stop the core each time that it grew.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::ops::Index;

use creel_model::{AppId, ContainerId};
use rustc_hash::FxHashMap;

use super::container::LiveContainer;

#[derive(Default)]
pub(super) struct LiveContainers {
    /// None is empty.
    by_app: FxHashMap<AppId, BTreeMap<ContainerId, Box<LiveContainer>>>,
    count: usize,
}

impl LiveContainers {
    pub fn len(&self) -> usize {
        self.count
    }

    pub fn count_of(&self, app: AppId) -> usize {
        self.by_app.get(&app).map_or(0, BTreeMap::len)
    }

    pub fn contains(&self, id: ContainerId) -> bool {
        self.get(id).is_some()
    }

    pub fn get(&self, id: ContainerId) -> Option<&LiveContainer> {
        Some(self.by_app.get(&id.app())?.get(&id)?)
    }

    pub fn get_mut(&mut self, id: ContainerId) -> Option<&mut LiveContainer> {
        Some(self.by_app.get_mut(&id.app())?.get_mut(&id)?)
    }

    /// In order of id.
    pub fn of(&self, app: AppId) -> impl Iterator<Item = &LiveContainer> {
        self.after(app, None)
    }

    pub fn ids_of(&self, app: AppId) -> impl Iterator<Item = ContainerId> {
        self.by_app.get(&app).into_iter().flat_map(BTreeMap::keys).copied()
    }

    pub fn after(
        &self,
        app: AppId,
        last: Option<ContainerId>,
    ) -> impl Iterator<Item = &LiveContainer> {
        let later = (last.map_or(Unbounded, Excluded), Unbounded);
        let held = self.by_app.get(&app).into_iter().flat_map(move |held| held.range(later));
        held.map(|(_, container)| &**container)
    }

    pub fn insert(&mut self, container: LiveContainer) {
        let id = container.grant.id;
        let replaced = self.by_app.entry(id.app()).or_default().insert(id, Box::new(container));
        self.count += usize::from(replaced.is_none());
    }

    pub fn remove(&mut self, id: ContainerId) -> Option<Box<LiveContainer>> {
        let held = self.by_app.get_mut(&id.app())?;
        let container = held.remove(&id)?;
        if held.is_empty() {
            self.by_app.remove(&id.app());
        }
        self.count -= 1;
        Some(container)
    }
}

impl Index<ContainerId> for LiveContainers {
    type Output = LiveContainer;

    fn index(&self, id: ContainerId) -> &LiveContainer {
        self.get(id).expect("a live container")
    }
}
