//! An ApplicationMaster's table of what it still wants.
//!
//! As in MapReduce, tasks of one size and priority share a request, whose rows count how many
//! would like each host and rack. A grant goes to the waiting task that is nearest to it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use creel_model::{Ask, Location};

use crate::workload::{Node, Tasks};

#[derive(Default)]
pub(super) struct Requests<'a> {
    /// By request id.
    requests: Vec<Request<'a>>,
    /// The rows that the scheduler has yet to hear.
    changed: BTreeSet<(usize, &'a Location)>,
}

struct Request<'a> {
    /// Its first tasks, which the rest are like.
    like: &'a Tasks,
    /// Tasks, and how many of each still wait.
    batches: Vec<(&'a Tasks, u32)>,
    rows: BTreeMap<&'a Location, Row>,
}

#[derive(Default)]
struct Row {
    count: u32,
    /// Oldest first. Batches that were served through another row linger until they come up.
    batches: VecDeque<usize>,
}

/// How near a container is to where its task wanted to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nearness {
    Node,
    Rack,
    OffRack,
}

fn rows_of(tasks: &Tasks) -> impl Iterator<Item = &Location> {
    tasks.places.iter().chain([&Location::Any])
}

impl<'a> Requests<'a> {
    pub(super) fn add(&mut self, tasks: &'a Tasks, count: u32) {
        let alike = |Request { like, .. }: &Request| {
            (like.priority, &like.size, like.strict) == (tasks.priority, &tasks.size, tasks.strict)
                && (!tasks.strict || like.places == tasks.places)
        };
        let id = self.requests.iter().position(alike).unwrap_or_else(|| {
            self.requests.push(Request { like: tasks, batches: Vec::new(), rows: BTreeMap::new() });
            self.requests.len() - 1
        });
        let Request { batches, rows, .. } = &mut self.requests[id];
        for place in rows_of(tasks) {
            let row = rows.entry(place).or_default();
            row.count += count;
            row.batches.push_back(batches.len());
            self.changed.insert((id, place));
        }
        batches.push((tasks, count));
    }

    /// Gives a container on `node` to a waiting task. The nearness is `None` if it had no wish.
    pub(super) fn assign(
        &mut self,
        id: usize,
        node: &Node,
    ) -> Option<(&'a Tasks, Option<Nearness>)> {
        let request = self.requests.get_mut(id)?;
        let (batch, nearness) = request.nearest(node)?;
        let (tasks, waiting) = &mut request.batches[batch];
        *waiting -= 1;
        for place in rows_of(tasks) {
            request.rows.entry(place).and_modify(|row| row.count -= 1);
        }
        // The scheduler has counted down the rows of the node it chose, but not the task's others.
        self.changed.extend(tasks.places.iter().map(|place| (id, place)));
        Some((tasks, (!tasks.places.is_empty()).then_some(nearness)))
    }

    /// For a new attempt, of whose wishes the scheduler knows nothing.
    pub(super) fn repeat_all(&mut self) {
        for (id, request) in self.requests.iter().enumerate() {
            self.changed.extend(request.rows.keys().map(|place| (id, *place)));
        }
    }

    pub(super) fn has_news(&self) -> bool {
        !self.changed.is_empty()
    }

    pub(super) fn take_news(&mut self) -> Vec<Ask> {
        let ask = |(id, place): (usize, &Location)| {
            let Request { like, rows, .. } = &self.requests[id];
            let names_hosts = || like.places.iter().any(|it| matches!(it, Location::Host(_)));
            Ask {
                priority: like.priority,
                request_id: id as i64,
                location: place.clone(),
                relax_locality: match place {
                    Location::Host(_) => true,
                    Location::Rack(_) => !(like.strict && names_hosts()),
                    Location::Any => !like.strict,
                },
                ..Ask::anywhere(like.size.clone(), rows[place].count)
            }
        };
        std::mem::take(&mut self.changed).into_iter().map(ask).collect()
    }
}

impl Request<'_> {
    fn nearest(&mut self, node: &Node) -> Option<(usize, Nearness)> {
        if self.rows.len() > 1 {
            if let Some(batch) = self.oldest_at(&Location::Host(node.host.clone())) {
                return Some((batch, Nearness::Node));
            }
            if let Some(batch) = self.oldest_at(&Location::Rack(node.rack.clone())) {
                return Some((batch, Nearness::Rack));
            }
        }
        Some((self.oldest_at(&Location::Any)?, Nearness::OffRack))
    }

    fn oldest_at(&mut self, place: &Location) -> Option<usize> {
        let (&place, _) = self.rows.get_key_value(place)?;
        let line = &mut self.rows.get_mut(place)?.batches;
        while line.front().is_some_and(|batch| self.batches[*batch].1 == 0) {
            line.pop_front();
        }
        line.front().copied()
    }
}
