use super::{Calculator, Quantity, Wants};

/// The container sizes that apps are waiting for in one partition, each under a bit of [`Wants`].
/// A freed space thus goes straight to the first app that it would fit.
#[derive(Debug, Default)]
pub(crate) struct Shapes {
    sizes: Vec<Quantity>,
    /// The most of each resource that any of them takes.
    largest: Quantity,
    /// Those that no node has room for.
    unfit: Wants,
}

impl Shapes {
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

    /// What the partition's nodes may have to offer.
    pub(crate) fn on_offer(&self) -> Wants {
        !(self.unfit | Wants::TO_BORROW)
    }

    pub(crate) fn rule_out(&mut self, shape: Wants) {
        self.unfit = self.unfit | shape;
    }

    /// Takes note of a node that has this much free.
    pub(crate) fn offer(&mut self, free: Quantity, calculator: &Calculator) {
        self.unfit = self.unfit & self.too_large(self.unfit, free, calculator);
    }

    /// Whether every shape, and the smallest container, would fit in `room`.
    #[inline]
    pub(crate) fn all_fit(&self, room: Quantity, calculator: &Calculator) -> bool {
        calculator.fits(self.largest.max_each(calculator.minimum), room)
    }

    /// The shapes among `wants` that do not fit in `room`.
    pub(crate) fn too_large(&self, wants: Wants, room: Quantity, calculator: &Calculator) -> Wants {
        let large = wants.shapes().filter(|shape| !calculator.fits(self.sizes[*shape], room));
        large.fold(Wants::NOTHING, |all, shape| all | Wants::shape(shape))
    }
}
