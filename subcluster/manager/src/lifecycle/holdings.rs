//! The containers on one node. Each heartbeat lists them all again, so they lie side by side.

use creel_model::ContainerId;

/// Sorted, each with whether its node has reported it.
#[derive(Default)]
pub(super) struct Holdings(Vec<(ContainerId, bool)>);

/// How a node's list of running containers differs from the manager's.
pub(super) struct Differences {
    /// Reported before, and not now.
    pub vanished: Vec<ContainerId>,
    /// Reported for the first time, or not counted at all.
    pub new: Vec<ContainerId>,
}

impl Holdings {
    pub fn set(&mut self, id: ContainerId, is_reported: bool) {
        match self.find(id) {
            Ok(at) => self.0[at].1 = is_reported,
            Err(at) => self.0.insert(at, (id, is_reported)),
        }
    }

    pub fn remove(&mut self, id: ContainerId) {
        if let Ok(at) = self.find(id) {
            self.0.remove(at);
        }
    }

    pub fn contains(&self, id: ContainerId) -> bool {
        self.find(id).is_ok()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = ContainerId> {
        self.0.iter().map(|(id, _)| *id)
    }

    pub fn compare(&self, running: &[ContainerId]) -> Differences {
        let mut missed: Vec<_> = self.0.iter().map(|(_, is_reported)| *is_reported).collect();
        let mut new = Vec::new();
        for id in running {
            match self.find(*id) {
                Ok(at) if self.0[at].1 => missed[at] = false,
                _ => new.push(*id),
            }
        }
        let vanished = self.iter().zip(missed).filter_map(|(id, missed)| missed.then_some(id));
        Differences { vanished: vanished.collect(), new }
    }

    fn find(&self, id: ContainerId) -> Result<usize, usize> {
        self.0.binary_search_by_key(&id, |(held, _)| *held)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_reported_before_can_vanish() {
        let id = |number| format!("container_1_0001_01_{number}").parse().unwrap();
        let [steady, gone, starting, unstarted, stranger] = [5, 4, 3, 2, 1].map(id);
        let mut held = Holdings::default();
        [steady, gone].into_iter().for_each(|id| held.set(id, true));
        [starting, unstarted].into_iter().for_each(|id| held.set(id, false));
        let Differences { vanished, new } = held.compare(&[steady, starting, stranger]);
        assert_eq!((vanished, new), (vec![gone], vec![starting, stranger]));
    }
}
