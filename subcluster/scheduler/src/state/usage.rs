use std::iter::Sum;
use std::ops::{AddAssign, Neg};

use super::Quantity;

/// What an app or a queue holds and wants in one partition, or a change in that.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Usage {
    pub(crate) containers: i64,
    pub(crate) reservations: i64,
    /// Containers still to be granted, reserved ones included.
    pub(crate) wanted: i64,
    /// Containers and reservations together.
    pub(crate) used: Quantity,
    pub(crate) pending: Quantity,
    pub(crate) reserved: Quantity,
    /// The part of `used` that ApplicationMasters hold.
    pub(crate) masters: Quantity,
}

impl Usage {
    pub(crate) fn container(size: Quantity, is_master: bool) -> Self {
        let masters = if is_master { size } else { Quantity::ZERO };
        Self { containers: 1, used: size, masters, ..Self::default() }
    }

    pub(crate) fn reservation(size: Quantity) -> Self {
        Self { reservations: 1, used: size, reserved: size, ..Self::default() }
    }

    pub(crate) fn ask(size: Quantity, count: i64) -> Self {
        Self { wanted: count, pending: size * count as f64, ..Self::default() }
    }

    /// What running containers hold.
    pub(crate) fn allocated(&self) -> Quantity {
        self.used - self.reserved
    }

    pub(crate) fn demand(&self) -> Quantity {
        self.allocated() + self.pending
    }

    /// Whether it wants a container for which no node is reserved.
    pub(crate) fn is_asking(&self) -> bool {
        self.wanted > self.reservations
    }
}

impl AddAssign<&Usage> for Usage {
    #[inline]
    fn add_assign(&mut self, change: &Usage) {
        self.containers += change.containers;
        self.reservations += change.reservations;
        self.wanted += change.wanted;
        self.used += change.used;
        self.reserved += change.reserved;
        self.masters += change.masters;
        // Absurdly large asks lose precision, and must leave nothing behind.
        self.pending =
            if self.wanted == 0 { Quantity::ZERO } else { self.pending + change.pending };
    }
}

impl Neg for Usage {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            containers: -self.containers,
            reservations: -self.reservations,
            wanted: -self.wanted,
            used: -self.used,
            pending: -self.pending,
            reserved: -self.reserved,
            masters: -self.masters,
        }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |mut sum, part| {
            sum += &part;
            sum
        })
    }
}
