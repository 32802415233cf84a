use std::ops::BitOr;

use super::{Calculator, Quantity, Wants};

/// The container sizes that apps are waiting for in one partition, each under a bit of [`Wants`].
/// A freed space thus goes straight to the first app that it would fit.
#[derive(Debug, Default)]
pub(crate) struct Shapes {
    sizes: Vec<Quantity>,
    /// The most of each resource that any of them, or the smallest container, takes.
    largest: Quantity,
    /// Those that no node has room for.
    unfit: Wants,
    /// Those for which some app has waited that may reserve a node. It needs its turn even when
    /// no node has room.
    reservable: Wants,
}

impl Shapes {
    pub(crate) fn new(calculator: &Calculator) -> Self {
        Self { largest: calculator.minimum, ..Self::default() }
    }

    /// The bit for `size`, unless all are taken.
    pub(crate) fn bit(&mut self, size: Quantity) -> Option<Wants> {
        let number = self.sizes.iter().position(|known| *known == size).or_else(|| {
            (self.sizes.len() < Wants::SHAPES).then(|| {
                self.sizes.push(size);
                self.largest = self.largest.max_each(size);
                self.sizes.len() - 1
            })
        });
        number.map(Wants::shape)
    }

    /// What the partition's nodes may have to offer. Ruling out here what fails `may_hold` spares
    /// an app the turn that would only do the same.
    #[inline]
    pub(super) fn on_offer(&mut self, may_hold: impl Fn(&Quantity) -> bool) -> Wants {
        let too_large =
            |(number, size)| if may_hold(size) { Wants::NOTHING } else { Wants::shape(number) };
        let too_large =
            self.sizes.iter().enumerate().map(too_large).fold(Wants::NOTHING, Wants::bitor);
        self.rule_out(too_large & !self.reservable);
        !(self.unfit | Wants::TO_BORROW)
    }

    pub(crate) fn note_reservable(&mut self, shape: Wants) {
        self.reservable = self.reservable | shape;
    }

    pub(crate) fn rule_out(&mut self, shape: Wants) {
        self.unfit = self.unfit | shape;
    }

    /// Takes note of a node that has this much free.
    #[inline]
    pub(crate) fn offer(&mut self, free: Quantity, calculator: &Calculator) {
        if self.unfit.is_any() {
            self.unfit = self.too_large(self.unfit, free, calculator);
        }
    }

    /// Whether every shape, and the smallest container, would fit in `room`.
    #[inline(always)]
    pub(crate) fn all_fit(&self, room: Quantity, calculator: &Calculator) -> bool {
        calculator.fits(self.largest, room)
    }

    /// The shapes among `wants` that do not fit in `room`.
    pub(crate) fn too_large(&self, wants: Wants, room: Quantity, calculator: &Calculator) -> Wants {
        let large = wants.shapes().filter(|shape| !calculator.fits(self.sizes[*shape], room));
        large.fold(Wants::NOTHING, |all, shape| all | Wants::shape(shape))
    }
}
