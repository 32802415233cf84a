//! The reserved nodes of one partition.

use std::collections::VecDeque;

use super::{AppIx, MEMORY, NodeIx, Quantity, QueueIx, Reservation, UserIx};

/// Nodes by the size that they are reserved for, and then by age.
#[derive(Default)]
pub(crate) struct Reserved {
    /// In order of size. None is empty.
    lines: Vec<Line>,
}

struct Line {
    size: Quantity,
    /// By the reservation's number. One that ends leaves a gap, though never at the front.
    places: VecDeque<(u64, Option<Parties>)>,
    gaps: usize,
}

/// The records that the end of a reservation touches.
#[derive(Clone, Copy)]
pub(crate) struct Parties {
    pub(crate) node: NodeIx,
    pub(crate) app: AppIx,
    pub(crate) leaf: QueueIx,
    pub(crate) user: UserIx,
}

impl Reserved {
    pub(crate) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Each size, with the numbers and nodes of its reservations, oldest first.
    pub(crate) fn by_size(
        &self,
    ) -> impl Iterator<Item = (Quantity, impl Iterator<Item = (u64, NodeIx)>)> {
        let taken = |(number, node): &(u64, Option<Parties>)| Some((*number, (*node)?.node));
        self.lines.iter().map(move |line| (line.size, line.places.iter().filter_map(taken)))
    }

    /// The oldest of those whose size has at most `memory`, and `fits`.
    #[inline]
    pub(crate) fn oldest(
        &self,
        memory: f64,
        fits: impl Fn(Quantity) -> bool,
    ) -> Option<(u64, NodeIx)> {
        let small = self.lines.iter().take_while(|line| line.size[MEMORY] <= memory);
        let fronts = small.filter(|line| fits(line.size)).map(|line| &line.places[0]);
        let (number, place) = fronts.min_by_key(|(number, _)| *number)?;
        Some((*number, (*place)?.node))
    }

    fn line_of(&self, size: Quantity) -> Option<usize> {
        self.lines.iter().position(|line| line.size == size)
    }

    /// `reservation` is younger than all the others.
    pub(crate) fn push(&mut self, reservation: &Reservation, parties: Parties) {
        let size = reservation.size;
        let line = self.line_of(size).unwrap_or_else(|| {
            let line = self.lines.partition_point(|line| line.size.amounts() < size.amounts());
            self.lines.insert(line, Line { size, places: VecDeque::new(), gaps: 0 });
            line
        });
        self.lines[line].places.push_back((reservation.number, Some(parties)));
    }

    /// Tells whose is now the oldest of that size.
    pub(crate) fn remove(&mut self, reservation: &Reservation) -> Option<Parties> {
        let index = self.line_of(reservation.size).expect("a reservation has a line");
        let line = &mut self.lines[index];
        if line.places.pop_front_if(|(number, _)| *number == reservation.number).is_none() {
            let place = line.places.partition_point(|(number, _)| *number < reservation.number);
            line.places[place].1 = None;
            line.gaps += 1;
        }
        while line.places.pop_front_if(|(_, node)| node.is_none()).is_some() {
            line.gaps -= 1;
        }
        let oldest = line.places.front().and_then(|place| place.1);
        if line.places.is_empty() {
            self.lines.remove(index);
        } else if line.gaps > line.places.len() / 2 {
            line.places.retain(|(_, node)| node.is_some());
            line.gaps = 0;
        }
        oldest
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::state::RequestKey;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn agrees_with_a_sorted_list(nodes in prop::collection::vec(0..30_u32, 0..200)) {
            let (mut reserved, mut held) = (Reserved::default(), Vec::new());
            for (number, node) in (0..).zip(nodes.into_iter().map(NodeIx)) {
                if let Some(place) = held.iter().position(|(_, other)| *other == node) {
                    reserved.remove(&held.remove(place).0);
                } else {
                    let size = Quantity::from_fn(|_| f64::from(node.0 % 3));
                    let (app, request) = (AppIx(0), RequestKey::Master);
                    let reservation = Reservation { app, request, size, number };
                    let parties = Parties { node, app, leaf: QueueIx(0), user: UserIx(0) };
                    reserved.push(&reservation, parties);
                    held.push((reservation, node));
                }
                held.sort_by_key(|(reservation, node)| (node.0 % 3, reservation.number));
                let listed = reserved.by_size().flat_map(|(_, line)| line);
                prop_assert!(listed.eq(held.iter().map(|(it, node)| (it.number, *node))));
                let small = held.iter().filter(|(_, node)| node.0 % 3 < 2);
                let oldest = small.map(|(it, node)| (it.number, *node)).min();
                prop_assert_eq!(reserved.oldest(1.0, |_| true), oldest);
                prop_assert_eq!(reserved.oldest(2.0, |size| size[MEMORY] < 2.0), oldest);
                prop_assert_eq!(reserved.is_empty(), held.is_empty());
            }
        }
    }
}
