//! How amounts are named, fitted and compared.

use std::cmp::Ordering;

use creel_model::{ErrorKind, Resource, YarnError};
use creel_policy::scheduling::Share;
use creel_queues::{Ceiling, QueueConfig};

use super::quantity::larger;
use super::{MEMORY, PLAIN, Quantity, RESOURCES, VCORES};

/// Gives each kind of resource its place in a [`Quantity`].
#[derive(Clone, Debug)]
pub(crate) struct ResourceNames(Vec<String>);

impl Default for ResourceNames {
    fn default() -> Self {
        Self(vec![Resource::MEMORY.into(), Resource::VCORES.into()])
    }
}

impl ResourceNames {
    pub(crate) fn all(&self) -> &[String] {
        &self.0
    }

    pub(crate) fn knows(&self, name: &str) -> bool {
        self.0.iter().any(|known| known == name)
    }

    fn has_named(&self) -> bool {
        self.0.len() > PLAIN
    }

    /// These names together with `more`, if there is room for them.
    pub(crate) fn with<'a>(
        &self,
        more: impl IntoIterator<Item = &'a String>,
    ) -> Result<Self, YarnError> {
        let mut names = self.clone();
        for name in more {
            if !names.knows(name) {
                names.0.push(name.clone());
            }
            if names.0.len() > RESOURCES {
                return Err(ErrorKind::Refused.because(format!(
                    "A cluster has at most {RESOURCES} types of resource, so there is no room \
                     for {name} beside {}; leave one out",
                    names.0[..RESOURCES].join(", ")
                )));
            }
        }
        Ok(names)
    }

    /// Leaves out any resource that has no place.
    #[inline]
    pub(crate) fn quantity(&self, resource: &Resource) -> Quantity {
        if resource.named.is_empty() {
            return Quantity::plain(resource.memory_mb as f64, resource.vcores as f64);
        }
        Quantity::from_fn(|place| self.0.get(place).map_or(0.0, |name| resource.get(name) as f64))
    }

    pub(crate) fn bounds(&self, ceiling: &Ceiling) -> Quantity {
        let bound = |place: usize| ceiling.get(self.0.get(place)?);
        Quantity::from_fn(|place| bound(place).map_or(f64::INFINITY, |bound| bound as f64))
    }

    /// A negative amount becomes zero.
    #[inline]
    pub(crate) fn resource(&self, quantity: Quantity) -> Resource {
        let plain = Resource::new(quantity[MEMORY] as u64, quantity[VCORES] as u64);
        if !quantity.has_named() {
            return plain;
        }
        let named = self.0.iter().zip(quantity.amounts()).skip(PLAIN);
        named.fold(plain, |resource, (name, amount)| resource.with(name, amount as u64))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Calculator {
    pub(crate) counts_vcores: bool,
    pub(crate) minimum: Quantity,
    pub(crate) step: Quantity,
    /// Nothing of a resource that is counted, and any amount of one that is not.
    always_fits: Quantity,
    /// The cluster has more than memory and vcores.
    has_named: bool,
}

impl Calculator {
    pub(crate) fn new(config: &QueueConfig, names: &ResourceNames) -> Self {
        let mut minimum = names.quantity(&config.minimum_allocation);
        // Containers of no size would never fill a node.
        minimum[MEMORY] = minimum[MEMORY].max(1.0);
        let counts_vcores = config.calculator == creel_queues::Calculator::Dominant;
        let mut always_fits = Quantity::ZERO;
        always_fits[VCORES] = if counts_vcores { 0.0 } else { f64::INFINITY };
        let step = names.quantity(&config.allocation_step);
        Self { counts_vcores, minimum, step, always_fits, has_named: names.has_named() }
    }

    pub(crate) fn learn_of(&mut self, names: &ResourceNames) {
        self.has_named = names.has_named();
    }

    /// Whether `size` has no named resource. Most clusters need not look at the amounts.
    #[inline(always)]
    pub(crate) fn is_plain(&self, size: &Quantity) -> bool {
        !self.has_named || !size.has_named()
    }

    /// `quantity` without the resources that are not counted.
    pub(crate) fn counted(&self, mut quantity: Quantity) -> Quantity {
        if !self.counts_vcores {
            quantity[VCORES] = 0.0;
        }
        quantity
    }

    #[inline(always)]
    pub(crate) fn fits(&self, size: Quantity, room: Quantity) -> bool {
        let room = room.max_each(self.always_fits);
        size.plain_is_within(room) && (self.is_plain(&size) || size.named_is_within(room))
    }

    /// The size of the container that answers `ask`.
    #[inline(always)]
    pub(crate) fn normalise(&self, ask: Quantity, largest: Quantity) -> Quantity {
        let mut size = ask.max_each(self.minimum).round_up(self.step).min_each(largest);
        size[MEMORY] = size[MEMORY].max(1.0);
        if !self.counts_vcores {
            size[VCORES] = 1.0;
        }
        size
    }

    pub(crate) fn scale(&self, total: Quantity) -> Scale {
        let whole = |amount| if amount > 0.0 { amount } else { f64::INFINITY };
        let has_named = total.has_named();
        Scale { total: Quantity::new(self.counted(total).amounts().map(whole)), has_named }
    }
}

/// Measures amounts as fractions of one partition, as YARN's resource calculators do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scale {
    /// Infinite for a resource that is absent or not counted.
    total: Quantity,
    has_named: bool,
}

impl Default for Scale {
    fn default() -> Self {
        Self { total: Quantity::UNLIMITED, has_named: false }
    }
}

impl Scale {
    pub(crate) fn shares(&self, quantity: Quantity) -> Quantity {
        quantity / self.total
    }

    #[inline(always)]
    pub(crate) fn dominant(&self, quantity: Quantity) -> f64 {
        let shares = self.shares(quantity);
        let plain = || larger(0.0, larger(shares[MEMORY], shares[VCORES]));
        if self.has_named { shares.largest() } else { plain() }
    }

    /// The two largest shares of `used`, the larger first, each with the guarantee's.
    #[inline]
    pub(crate) fn two_dominant(&self, used: &Quantity, guaranteed: &Quantity) -> [Share; 2] {
        let (used, guaranteed) = (self.shares(*used), self.shares(*guaranteed));
        let of = |resource| Share { used: used[resource], guaranteed: guaranteed[resource] };
        let (memory, vcores) = (of(MEMORY), of(VCORES));
        let plain = if vcores.used > memory.used { [vcores, memory] } else { [memory, vcores] };
        if !self.has_named {
            return plain;
        }
        let exceeds = |left: Share, right: Share| left.used > right.used;
        (PLAIN..RESOURCES).map(of).fold(plain, |[first, second], next| match next {
            _ if exceeds(next, first) => [next, first],
            _ if exceeds(next, second) => [first, next],
            _ => [first, second],
        })
    }

    /// By the largest share, then the next largest.
    #[inline(always)]
    pub(crate) fn compare(&self, left: Quantity, right: Quantity) -> Ordering {
        let by_dominant = self.dominant(left).partial_cmp(&self.dominant(right));
        by_dominant.filter(|it| it.is_ne()).unwrap_or_else(|| self.break_tie(left, right))
    }

    #[cold]
    fn break_tie(&self, left: Quantity, right: Quantity) -> Ordering {
        let descending = |quantity| {
            let mut shares = self.shares(quantity).amounts();
            shares.sort_by(|a, b| b.total_cmp(a));
            shares
        };
        if left == right {
            return Ordering::Equal;
        }
        descending(left).partial_cmp(&descending(right)).unwrap_or(Ordering::Equal)
    }

    /// One whole operand, never a mix.
    pub(crate) fn larger(&self, left: Quantity, right: Quantity) -> Quantity {
        if self.compare(left, right).is_ge() { left } else { right }
    }

    pub(crate) fn smaller(&self, left: Quantity, right: Quantity) -> Quantity {
        if self.compare(left, right).is_le() { left } else { right }
    }
}
