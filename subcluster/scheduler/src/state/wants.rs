use std::ops::{BitAnd, BitOr, Not};

/// The chances that would be of use to an app, or to some app below a queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Wants(pub(super) u64);

impl Wants {
    pub(crate) const NOTHING: Self = Self(0);
    pub(crate) const ALL: Self = Self(!0);
    /// Any free space at all: it has not looked since it last changed.
    pub(crate) const ANY_SPACE: Self = Self(1 << 0);
    /// Idle nodes with a shared label, whatever its limits.
    pub(crate) const TO_BORROW: Self = Self(1 << 1);
    pub(crate) const EITHER: Self = Self(Self::ANY_SPACE.0 | Self::TO_BORROW.0);
    /// How many container sizes can be waited for by name.
    pub(crate) const SHAPES: usize = 62;

    /// Room for one size of container.
    pub(crate) fn shape(number: usize) -> Self {
        Self(1 << (number + 2))
    }

    pub(crate) fn shapes(self) -> impl Iterator<Item = usize> {
        let mut left = self.0 >> 2;
        std::iter::from_fn(move || {
            let lowest = (left != 0).then(|| left.trailing_zeros())?;
            left &= left - 1;
            Some(lowest as usize)
        })
    }

    pub(crate) fn is_any(self) -> bool {
        self != Self::NOTHING
    }

    pub(crate) fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Wants {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Wants {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for Wants {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}
