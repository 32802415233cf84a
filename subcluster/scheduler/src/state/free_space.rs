//! Nodes in order of free space.

use super::quantity::larger;
use super::sorted::Sorted;
use super::{MEMORY, NodeIx, Quantity, VCORES};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Emptiest,
    Fullest,
}

/// A node's place in the index, packed so that two compare in one step. From the top: whether it
/// has only plain resources, its free memory, its free vcores, and its index inverted.
///
/// Nodes with named resources thus sort below the rest, and plain asks come to them last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Space(u128);

const NODE_BITS: u32 = 32;
const AMOUNT_BITS: u32 = 47;
const MOST: u64 = (1 << AMOUNT_BITS) - 1;

impl Space {
    pub(super) fn new(node: NodeIx, is_plain: bool, free: Quantity) -> Self {
        let below = Self::below(is_plain, coded(free[MEMORY]), coded(free[VCORES]));
        Self(below.0 | u128::from(!node.0))
    }

    /// Sorts before every node that has these amounts.
    fn below(plain: bool, memory: u64, vcores: u64) -> Self {
        let amounts = (u128::from(plain) << AMOUNT_BITS | u128::from(memory)) << AMOUNT_BITS;
        Self((amounts | u128::from(vcores)) << NODE_BITS)
    }

    fn is_plain(self) -> bool {
        self.0 >> (NODE_BITS + 2 * AMOUNT_BITS) == 1
    }

    fn memory(self) -> u64 {
        (self.0 >> (NODE_BITS + AMOUNT_BITS)) as u64 & MOST
    }

    fn vcores(self) -> u64 {
        (self.0 >> NODE_BITS) as u64 & MOST
    }

    fn node(self) -> NodeIx {
        NodeIx(!(self.0 as u32))
    }
}

/// An integer below [`MOST`] that sorts as `amount` does. A node has at most 2³⁶ of anything, and
/// whole numbers up to twice that differ in these bits.
fn coded(amount: f64) -> u64 {
    larger(0.0, amount).to_bits() >> (63 - AMOUNT_BITS)
}

/// The open nodes of one partition: usable, not reserved, and with room for the smallest container.
/// The emptiest change most, and come last.
#[derive(Debug, Default)]
pub(super) struct FreeSpace(Sorted<Space>);

impl FreeSpace {
    pub(super) fn is_empty(&self) -> bool {
        self.0.first().is_none()
    }

    /// A quick test that fails only sizes for which no node has the memory.
    #[inline]
    pub(super) fn may_hold(&self) -> impl Fn(&Quantity) -> bool + use<> {
        let most = match (self.0.first(), self.0.last()) {
            (Some(first), Some(last)) if first.is_plain() == last.is_plain() => last.memory(),
            _ => MOST,
        };
        move |size| coded(size[MEMORY]) <= most
    }

    #[inline(always)]
    pub(super) fn update(&mut self, held: &mut Option<Space>, new: Option<Space>) {
        if *held == new {
            return;
        }
        if let Some(old) = std::mem::replace(held, new) {
            self.0.remove(old);
        }
        if let Some(new) = new {
            self.0.insert(new);
        }
    }

    /// The nodes with the memory and vcores of `size` free; with `named`, only those that have
    /// named resources.
    #[inline(always)]
    pub(super) fn at_least(&self, size: Quantity, named: bool, end: End) -> Walk<'_> {
        let least = Space::below(!named, coded(size[MEMORY]), coded(size[VCORES]));
        Walk { index: self, least, last: None, end }
    }

    /// Most walks end at the emptiest node, which is found without a search.
    #[inline(always)]
    fn after(&self, last: Option<Space>, least: Space, end: End) -> Option<Space> {
        if last.is_none() && end == End::Emptiest && least.is_plain() {
            let top = self.0.last()?;
            if top >= least && top.vcores() >= least.vcores() {
                return Some(top);
            } else if top < least && self.0.first()?.is_plain() {
                return None;
            }
        }
        self.search(last, least, end)
    }

    /// Goes through the plain nodes, and then the others.
    fn search(&self, last: Option<Space>, least: Space, end: End) -> Option<Space> {
        let step = if end == End::Emptiest { Self::down } else { Self::up };
        let least_named = Space::below(false, least.memory(), least.vcores());
        match last.unwrap_or(least).is_plain() {
            true => step(self, last, least).or_else(|| step(self, None, least_named)),
            false => step(self, last, least_named),
        }
    }

    /// Both directions pass over all the nodes with equal memory and too few vcores in one step.
    fn down(&self, last: Option<Space>, least: Space) -> Option<Space> {
        let plain = least.is_plain();
        let mut above = last.unwrap_or(Space::below(plain, MOST, 0));
        loop {
            let next = self.0.below(above)?;
            if next < least {
                return None;
            } else if next.vcores() >= least.vcores() {
                return Some(next);
            }
            above = Space::below(plain, next.memory(), 0);
        }
    }

    fn up(&self, last: Option<Space>, least: Space) -> Option<Space> {
        let plain = least.is_plain();
        let mut from = last.map_or(least, |last| Space(last.0 + 1));
        loop {
            let next = self.0.at_least(from).filter(|it| it.is_plain() == plain)?;
            if next.vcores() >= least.vcores() {
                return Some(next);
            }
            from = Space::below(plain, next.memory(), least.vcores());
        }
    }
}

pub(super) struct Walk<'a> {
    index: &'a FreeSpace,
    least: Space,
    last: Option<Space>,
    end: End,
}

impl Iterator for Walk<'_> {
    type Item = NodeIx;

    #[inline(always)]
    fn next(&mut self) -> Option<NodeIx> {
        let next = self.index.after(self.last, self.least, self.end)?;
        self.last = Some(next);
        Some(next.node())
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn quantity((memory, vcores, named): (u8, u8, bool)) -> Quantity {
        Quantity::new([memory.into(), vcores.into(), named.into(), 0.0, 0.0, 0.0])
    }

    #[test]
    fn the_largest_amounts_are_told_apart() {
        let most = (1_u64 << 36) as f64;
        let amounts = [-1.0, 1.0, 2.0, most - 1.0, most, most + 1.0, f64::INFINITY].map(coded);
        assert!(amounts.is_sorted_by(|less, more| less < more) && coded(f64::INFINITY) < MOST);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn walks_agree_with_a_sorted_list(
            nodes in prop::collection::vec((0..5_u8, 0..5_u8, any::<bool>()), 0..40),
            ask in (0..5_u8, 0..5_u8, any::<bool>()),
        ) {
            let (mut index, mut fitting) = (FreeSpace::default(), Vec::new());
            for (node, free) in (0..).map(NodeIx).zip(nodes) {
                index.update(&mut None, Some(Space::new(node, !free.2, quantity(free))));
                if quantity(ask).less(quantity(free)) == Quantity::ZERO {
                    fitting.push((free.2, (free.0, free.1, Reverse(node))));
                }
            }
            let walk = |end| index.at_least(quantity(ask), ask.2, end);
            prop_assert!(fitting.is_empty() || index.may_hold()(&quantity(ask)));
            fitting.sort();
            prop_assert!(walk(End::Fullest).eq(fitting.iter().map(|(_, it)| it.2.0)));
            fitting.sort_by_key(|(named, space)| (*named, Reverse(*space)));
            prop_assert!(walk(End::Emptiest).eq(fitting.iter().map(|(_, it)| it.2.0)));
        }
    }
}
