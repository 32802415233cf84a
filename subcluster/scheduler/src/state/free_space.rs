//! Nodes in order of free space.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Included, Unbounded};

use super::{MEMORY, NodeIx, Quantity, VCORES};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Emptiest,
    Fullest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Space {
    /// Nodes with named resources sort below the rest, so that plain asks come to them last.
    plain: bool,
    memory: u64,
    vcores: u64,
    node: Reverse<NodeIx>,
}

impl Space {
    pub(super) fn new(node: NodeIx, capacity: Quantity, free: Quantity) -> Self {
        let (memory, vcores) = (free[MEMORY] as u64, free[VCORES] as u64);
        Self { plain: !capacity.has_named(), memory, vcores, node: Reverse(node) }
    }

    /// Sorts before every node that has these amounts.
    fn below(plain: bool, memory: u64, vcores: u64) -> Self {
        Self { plain, memory, vcores, node: Reverse(NodeIx(u32::MAX)) }
    }
}

/// The open nodes of one partition: usable, not reserved, and with room for the smallest container.
#[derive(Debug, Default)]
pub(super) struct FreeSpace(BTreeSet<Space>);

impl FreeSpace {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn update(&mut self, held: &mut Option<Space>, new: Option<Space>) {
        if *held == new {
            return;
        }
        if let Some(old) = std::mem::replace(held, new) {
            self.0.remove(&old);
        }
        self.0.extend(new);
    }

    /// The nodes with the memory and vcores of `size` free; with `named`, only those that have
    /// named resources.
    pub(super) fn at_least(
        &self,
        size: Quantity,
        named: bool,
        end: End,
    ) -> impl Iterator<Item = NodeIx> {
        let (memory, vcores) = (size[MEMORY] as u64, size[VCORES] as u64);
        [true, false].into_iter().skip(named.into()).flat_map(move |plain| {
            let least = Space::below(plain, memory, vcores);
            let mut last = None;
            std::iter::from_fn(move || {
                last = Some(match end {
                    End::Emptiest => self.next_down(least, last),
                    End::Fullest => self.next_up(least, last),
                }?);
                last.map(|space: Space| space.node.0)
            })
        })
    }

    /// Both searches pass over all the nodes with equal memory and too few vcores in one step.
    fn next_down(&self, least: Space, last: Option<Space>) -> Option<Space> {
        let mut above = last.unwrap_or(Space::below(least.plain, u64::MAX, 0));
        loop {
            let next = self.before(above).filter(|next| *next >= least)?;
            if next.vcores >= least.vcores {
                return Some(next);
            }
            above = Space::below(least.plain, next.memory, 0);
        }
    }

    /// Most searches start beyond one end of the index, and the ends are quick to reach.
    fn before(&self, limit: Space) -> Option<Space> {
        let emptiest = self.0.last()?;
        if *emptiest < limit {
            return Some(*emptiest);
        }
        self.0.first().filter(|fullest| **fullest < limit)?;
        self.0.range(..limit).next_back().copied()
    }

    fn next_up(&self, least: Space, last: Option<Space>) -> Option<Space> {
        let mut from = last.map_or(Included(least), Excluded);
        loop {
            let next =
                *self.0.range((from, Unbounded)).next().filter(|it| it.plain == least.plain)?;
            if next.vcores >= least.vcores {
                return Some(next);
            }
            from = Included(Space::below(least.plain, next.memory, least.vcores));
        }
    }
}
