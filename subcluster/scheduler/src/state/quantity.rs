use std::iter::Sum;
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg, Sub, SubAssign};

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
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(16))]
pub(crate) struct Quantity(pub(crate) [f64; RESOURCES]);

impl Quantity {
    pub(crate) const ZERO: Self = Self([0.0; RESOURCES]);
    pub(crate) const UNLIMITED: Self = Self([f64::INFINITY; RESOURCES]);

    pub(crate) fn from_fn(amount: impl FnMut(usize) -> f64) -> Self {
        Self(std::array::from_fn(amount))
    }

    pub(crate) fn zip(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        Self::from_fn(|resource| combine(self[resource], other[resource]))
    }

    pub(crate) fn min_each(self, other: Self) -> Self {
        self.zip(other, |a, b| if a < b { a } else { b })
    }

    pub(crate) fn max_each(self, other: Self) -> Self {
        self.zip(other, |a, b| larger(b, a))
    }

    /// Adds the first `COUNT` resources of `other`, which has none of the rest.
    #[inline(always)]
    pub(crate) fn add_first<const COUNT: usize>(&mut self, other: Self) {
        (0..COUNT).for_each(|resource| self[resource] += other[resource]);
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
    pub(crate) fn round_up(self, step: Self) -> Self {
        self.round(step, |steps| ceiling(steps - NUDGE))
    }

    pub(crate) fn round_down(self, step: Self) -> Self {
        self.round(step, |steps| 0.0 - ceiling(-steps - NUDGE))
    }

    fn round(self, step: Self, whole: impl Fn(f64) -> f64) -> Self {
        self.zip(step, |amount, step| {
            let step = larger(1.0, step);
            whole(amount / step) * step
        })
    }

    pub(crate) fn largest(self) -> f64 {
        self.0.into_iter().fold(0.0, larger)
    }

    /// Without the named resources, which the compiler then need not work out.
    #[inline(always)]
    pub(crate) fn plain(self) -> Self {
        Self::from_fn(|resource| if resource < PLAIN { self[resource] } else { 0.0 })
    }

    pub(crate) fn has_named(self) -> bool {
        // One test for all, which is quicker than a branch for each.
        f64::from_bits(self.0[PLAIN..].iter().fold(0, |any, amount| any | amount.to_bits())) != 0.0
    }

    /// The amounts as integers, which can be the key of a map.
    pub(crate) fn whole(self) -> [u64; RESOURCES] {
        self.0.map(|amount| amount as u64)
    }
}

/// As [`f64::ceil`] up to 2⁵¹, without the call for each number that it takes on x86-64.
fn ceiling(number: f64) -> f64 {
    /// A sum this large has no room for a fraction.
    const WHOLE: f64 = (3_u64 << 51) as f64;
    let nearest = number + WHOLE - WHOLE;
    nearest + if nearest < number { 1.0 } else { 0.0 }
}

/// One instruction, unlike [`f64::max`].
pub(super) fn larger(kept: f64, other: f64) -> f64 {
    if other > kept { other } else { kept }
}

impl PartialEq for Quantity {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        // Most sizes differ in memory. Those that do not are compared with no further branch.
        self[MEMORY] == other[MEMORY]
            && (0..RESOURCES).fold(true, |all, resource| all & (self[resource] == other[resource]))
    }
}

impl Index<usize> for Quantity {
    type Output = f64;

    fn index(&self, resource: usize) -> &f64 {
        &self.0[resource]
    }
}

impl IndexMut<usize> for Quantity {
    fn index_mut(&mut self, resource: usize) -> &mut f64 {
        &mut self.0[resource]
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, f64::add)
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, f64::sub)
    }
}

impl Mul<f64> for Quantity {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self::from_fn(|resource| self[resource] * factor)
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
        fn rounding_agrees_with_the_standard_library(
            whole in prop_oneof![-9..9_i64, -1_i64 << 50..1 << 50],
            fraction in prop::sample::select(&[0.0, 1e-9, 0.25, 0.5, 0.75, 1.0 - 1e-9][..]),
            step in prop::sample::select(&[1.0, 3.0, 1024.0][..]),
        ) {
            let amount = whole as f64 + fraction;
            let (all, steps) = (Quantity([amount; RESOURCES]), Quantity([step; RESOURCES]));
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
