use std::iter::Sum;
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg, Sub, SubAssign};

/// How many kinds of resource a cluster can have, memory and vcores included.
pub(crate) const RESOURCES: usize = 6;
pub(crate) const MEMORY: usize = 0;
pub(crate) const VCORES: usize = 1;

/// Keeps a rounding error from tipping an amount over a whole number.
const NUDGE: f64 = 1e-6;

/// An amount of each resource, in the order of [`ResourceNames`](super::ResourceNames).
///
/// The books hold whole numbers, which `f64` adds exactly. It also serves the formulas without
/// conversion, and has an infinity for "no limit".
#[derive(Clone, Copy, Debug, Default, PartialEq)]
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

    /// Looks at every resource, which is quicker than a branch for each.
    pub(crate) fn is_within(self, bound: Self) -> bool {
        (0..RESOURCES).fold(true, |all, resource| all & (self[resource] <= bound[resource]))
    }

    /// Subtracts, but not below zero.
    pub(crate) fn less(self, other: Self) -> Self {
        (self - other).max_each(Self::ZERO)
    }

    /// A step of zero rounds to a whole number.
    pub(crate) fn round_up(self, step: Self) -> Self {
        self.round(step, |steps| (steps - NUDGE).ceil())
    }

    pub(crate) fn round_down(self, step: Self) -> Self {
        self.round(step, |steps| (steps + NUDGE).floor())
    }

    fn round(self, step: Self, whole: impl Fn(f64) -> f64) -> Self {
        self.zip(step, |amount, step| {
            let step = step.max(1.0);
            if amount == 0.0 { 0.0 } else { whole(amount / step) * step }
        })
    }

    pub(crate) fn largest(self) -> f64 {
        self.0.into_iter().fold(0.0, larger)
    }

    pub(crate) fn has_named(self) -> bool {
        self.0[VCORES + 1..].iter().fold(false, |any, amount| any | (*amount > 0.0))
    }

    /// The amounts as integers, which can be the key of a map.
    pub(crate) fn whole(self) -> [u64; RESOURCES] {
        self.0.map(|amount| amount as u64)
    }
}

/// One instruction, unlike [`f64::max`].
pub(super) fn larger(kept: f64, other: f64) -> f64 {
    if other > kept { other } else { kept }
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
