use std::iter::Sum;
use std::ops::{AddAssign, Neg};

use super::{Quantity, RESOURCES};

/// What an app or a queue holds and wants in one partition.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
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

/// So many containers, reservations and wishes of one size, come or gone.
#[derive(Clone, Copy, Default)]
pub(crate) struct Change {
    pub(crate) size: Quantity,
    pub(crate) containers: i64,
    pub(crate) reservations: i64,
    pub(crate) wanted: i64,
    pub(crate) is_master: bool,
}

impl Change {
    pub(crate) fn container(size: Quantity, is_master: bool) -> Self {
        Self { size, containers: 1, is_master, ..Self::default() }
    }

    pub(crate) fn reservation(size: Quantity) -> Self {
        Self { size, reservations: 1, ..Self::default() }
    }

    pub(crate) fn ask(size: Quantity, count: i64) -> Self {
        Self { size, wanted: count, ..Self::default() }
    }

    /// The change in [`Usage::used`], if there is one.
    #[inline]
    pub(crate) fn used(&self) -> Option<Quantity> {
        let count = self.containers + self.reservations;
        (count != 0).then(|| self.size * count as f64)
    }

    /// A reservation becomes its container, so that neither use nor demand changes.
    pub(crate) fn is_redemption(&self) -> bool {
        (self.containers, self.reservations, self.wanted) == (1, -1, -1)
    }
}

impl Neg for Change {
    type Output = Self;

    fn neg(self) -> Self {
        let (containers, reservations) = (-self.containers, -self.reservations);
        Self { containers, reservations, wanted: -self.wanted, ..self }
    }
}

impl Usage {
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

    /// Enters a change whose size has only the first `COUNT` resources.
    #[inline(always)]
    pub(crate) fn enter<const COUNT: usize>(&mut self, change: &Change) {
        let Change { size, containers, reservations, wanted, is_master } = *change;
        self.containers += containers;
        self.reservations += reservations;
        self.used.add_times::<COUNT>(containers + reservations, size);
        self.reserved.add_times::<COUNT>(reservations, size);
        if wanted != 0 {
            self.pending.add_times::<COUNT>(wanted, size);
            self.want(wanted);
        }
        if is_master {
            self.masters.add_times::<COUNT>(containers, size);
        }
    }

    #[inline(always)]
    fn want(&mut self, count: i64) {
        self.wanted += count;
        // Absurdly large asks lose precision, and must leave nothing behind.
        if self.wanted == 0 {
            self.pending = Quantity::ZERO;
        }
    }
}

impl AddAssign<&Change> for Usage {
    fn add_assign(&mut self, change: &Change) {
        self.enter::<RESOURCES>(change);
    }
}

impl AddAssign<&Usage> for Usage {
    fn add_assign(&mut self, change: &Usage) {
        self.containers += change.containers;
        self.reservations += change.reservations;
        self.used += change.used;
        self.reserved += change.reserved;
        self.masters += change.masters;
        self.pending += change.pending;
        self.want(change.wanted);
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
