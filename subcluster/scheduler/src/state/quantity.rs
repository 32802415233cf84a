use std::fmt::{Debug, Formatter};
use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Index, IndexMut, Mul, Neg, Sub, SubAssign};

use wide::{CmpEq, CmpLe, CmpLt, CmpNe, f64x2};

/// How many kinds of resource a cluster can have, memory and vcores included.
pub(crate) const RESOURCES: usize = 6;
pub(crate) const MEMORY: usize = 0;
pub(crate) const VCORES: usize = 1;
/// Memory and vcores, which is all that most containers take.
pub(crate) const PLAIN: usize = 2;

/// Keeps a rounding error from tipping an amount over a whole number.
const NUDGE: f64 = 1e-6;

/// An amount of each resource, in the order of [`ResourceNames`](super::ResourceNames).
///
/// The books hold whole numbers, which `f64` adds exactly. It also serves the formulas without
/// conversion, and has an infinity for "no limit".
///
/// The amounts lie in pairs, each of which the processor takes in one step. The first pair is the
/// plain resources.
#[derive(Clone, Copy, Default)]
pub(crate) struct Quantity([f64x2; RESOURCES / 2]);

impl Quantity {
    pub(crate) const ZERO: Self = Self::all(0.0);
    pub(crate) const UNLIMITED: Self = Self::all(f64::INFINITY);

    pub(crate) const fn new([a, b, c, d, e, f]: [f64; RESOURCES]) -> Self {
        Self([f64x2::new([a, b]), f64x2::new([c, d]), f64x2::new([e, f])])
    }

    const fn all(amount: f64) -> Self {
        Self::new([amount; RESOURCES])
    }

    pub(crate) fn plain(memory: f64, vcores: f64) -> Self {
        Self::new([memory, vcores, 0.0, 0.0, 0.0, 0.0])
    }

    pub(crate) fn from_fn(amount: impl FnMut(usize) -> f64) -> Self {
        Self::new(std::array::from_fn(amount))
    }

    pub(crate) fn amounts(self) -> [f64; RESOURCES] {
        std::array::from_fn(|resource| self[resource])
    }

    pub(crate) fn zip(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        Self::from_fn(|resource| combine(self[resource], other[resource]))
    }

    #[inline(always)]
    fn zip_pairs(self, other: Self, combine: impl Fn(f64x2, f64x2) -> f64x2) -> Self {
        let (Self([a, b, c]), Self([x, y, z])) = (self, other);
        Self([combine(a, x), combine(b, y), combine(c, z)])
    }

    /// Processors differ in what this and the next make of NaN, so neither is given one.
    pub(crate) fn min_each(self, other: Self) -> Self {
        self.zip_pairs(other, f64x2::fast_min)
    }

    pub(crate) fn max_each(self, other: Self) -> Self {
        self.zip_pairs(other, f64x2::fast_max)
    }

    /// Adds the first `COUNT` resources of `other`, which has none of the rest.
    #[inline(always)]
    pub(crate) fn add_first<const COUNT: usize>(&mut self, other: Self) {
        (0..COUNT / 2).for_each(|pair| self.0[pair] += other.0[pair]);
    }

    /// The same for a multiple of `other`.
    #[inline(always)]
    pub(crate) fn add_times<const COUNT: usize>(&mut self, times: i64, other: Self) {
        if times != 0 {
            self.add_first::<COUNT>(other * times as f64);
        }
    }

    /// Subtracts, but not below zero.
    pub(crate) fn less(self, other: Self) -> Self {
        (self - other).max_each(Self::ZERO)
    }

    /// A step of zero rounds to a whole number.
    #[inline(always)]
    pub(crate) fn round_up(self, step: Self) -> Self {
        self.round(step, |steps| ceiling(steps - NUDGE))
    }

    pub(crate) fn round_down(self, step: Self) -> Self {
        self.round(step, |steps| 0.0 - ceiling(-steps - NUDGE))
    }

    #[inline(always)]
    fn round(self, step: Self, whole: impl Fn(f64x2) -> f64x2) -> Self {
        self.zip_pairs(step.max_each(Self::all(1.0)), |amount, step| whole(amount / step) * step)
    }

    pub(crate) fn largest(self) -> f64 {
        self.amounts().into_iter().fold(0.0, larger)
    }

    pub(crate) fn has_named(self) -> bool {
        let Self([_, some, others]) = self;
        (some | others).cmp_ne(f64x2::ZERO).any()
    }

    pub(crate) fn plain_is_within(self, bound: Self) -> bool {
        self.0[0].cmp_le(bound.0[0]).all()
    }

    pub(crate) fn named_is_within(self, bound: Self) -> bool {
        let Self([_, some, others]) = self.zip_pairs(bound, f64x2::cmp_le);
        (some & others).all()
    }

    /// The amounts as integers, which can be the key of a map.
    pub(crate) fn whole(self) -> [u64; RESOURCES] {
        self.amounts().map(|amount| amount as u64)
    }
}

/// As [`f64::ceil`] up to 2⁵¹, without the call for each number that it takes on x86-64.
#[inline(always)]
fn ceiling(numbers: f64x2) -> f64x2 {
    /// A sum this large has no room for a fraction.
    const WHOLE: f64 = (3_u64 << 51) as f64;
    let nearest = numbers + WHOLE - WHOLE;
    nearest + (nearest.cmp_lt(numbers) & f64x2::ONE)
}

/// One instruction, unlike [`f64::max`].
pub(super) fn larger(kept: f64, other: f64) -> f64 {
    if other > kept { other } else { kept }
}

impl PartialEq for Quantity {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        let Self([plain, some, others]) = self.zip_pairs(*other, f64x2::cmp_eq);
        plain.all() && (some & others).all()
    }
}

impl Debug for Quantity {
    fn fmt(&self, formatter: &mut Formatter) -> std::fmt::Result {
        self.amounts().fmt(formatter)
    }
}

impl Index<usize> for Quantity {
    type Output = f64;

    fn index(&self, resource: usize) -> &f64 {
        &self.0[resource / 2].as_array_ref()[resource % 2]
    }
}

impl IndexMut<usize> for Quantity {
    fn index_mut(&mut self, resource: usize) -> &mut f64 {
        &mut self.0[resource / 2].as_array_mut()[resource % 2]
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip_pairs(other, f64x2::add)
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip_pairs(other, f64x2::sub)
    }
}

impl Mul<f64> for Quantity {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self.zip_pairs(Self::all(factor), f64x2::mul)
    }
}

impl Div for Quantity {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        self.zip_pairs(other, f64x2::div)
    }
}

impl Neg for Quantity {
    type Output = Self;

    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl AddAssign for Quantity {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Quantity {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::ZERO, Self::add)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_resource_counts_by_itself(
            own in prop::array::uniform(prop::sample::select(&[0.0, 0.0, 0.0, 1.0, 7.0][..])),
            resource in 0..RESOURCES,
            change in prop::sample::select(&[-1.0, 0.0, f64::INFINITY][..]),
        ) {
            let (own, mut other) = (Quantity::new(own), Quantity::new(own));
            other[resource] += change;
            prop_assert_eq!(own == other, change == 0.0);
            prop_assert_eq!(own.plain_is_within(other), change >= 0.0 || resource >= PLAIN);
            prop_assert_eq!(own.named_is_within(other), change >= 0.0 || resource < PLAIN);
            prop_assert_eq!(own.has_named(), own.amounts()[PLAIN..].iter().any(|it| *it > 0.0));
            prop_assert_eq!(own.min_each(other).amounts(), own.zip(other, f64::min).amounts());
            prop_assert_eq!(own.max_each(other).amounts(), own.zip(other, f64::max).amounts());
        }

        #[test]
        fn rounding_agrees_with_the_standard_library(
            whole in prop_oneof![-9..9_i64, -1_i64 << 50..1 << 50],
            fraction in prop::sample::select(&[0.0, 1e-9, 0.25, 0.5, 0.75, 1.0 - 1e-9][..]),
            step in prop::sample::select(&[1.0, 3.0, 1024.0][..]),
        ) {
            let amount = whole as f64 + fraction;
            let (all, steps) = (Quantity::all(amount), Quantity::all(step));
            prop_assert_eq!(all.round_up(steps)[MEMORY], (amount / step - NUDGE).ceil() * step);
            prop_assert_eq!(all.round_down(steps)[MEMORY], (amount / step + NUDGE).floor() * step);
        }
    }

    #[test]
    fn no_limit_stays_no_limit_when_rounded() {
        assert_eq!(Quantity::UNLIMITED.round_up(Quantity::ZERO), Quantity::UNLIMITED);
        assert_eq!(Quantity::UNLIMITED.round_down(Quantity::ZERO), Quantity::UNLIMITED);
    }
}
