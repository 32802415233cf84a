use std::collections::BTreeMap;
use std::fmt;
use std::ops::{AddAssign, SubAssign};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Mebibytes;

/// An amount of memory, cores and countable things such as `yarn.io/gpu`.
/// Arithmetic saturates.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
pub struct Resource {
    pub memory_mb: u64,
    pub vcores: u64,
    /// Holds no zeros, so that equal amounts compare equal.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub named: BTreeMap<String, u64>,
}

impl Resource {
    pub const MEMORY: &str = "memory-mb";
    pub const VCORES: &str = "vcores";

    pub const fn new(memory_mb: u64, vcores: u64) -> Self {
        Self { memory_mb, vcores, named: BTreeMap::new() }
    }

    /// Sets one amount by YARN's name for it.
    pub fn with(mut self, name: &str, amount: u64) -> Self {
        match name {
            Self::MEMORY => self.memory_mb = amount,
            Self::VCORES => self.vcores = amount,
            _ if amount == 0 => drop(self.named.remove(name)),
            _ => drop(self.named.insert(name.into(), amount)),
        }
        self
    }

    pub fn get(&self, name: &str) -> u64 {
        match name {
            Self::MEMORY => self.memory_mb,
            Self::VCORES => self.vcores,
            _ => self.named.get(name).copied().unwrap_or(0),
        }
    }

    /// In Prometheus's unit and type.
    pub fn memory_bytes(&self) -> f64 {
        self.memory_mb as f64 * f64::from(1 << 20)
    }

    /// Every amount under YARN's name for it, memory and vcores first.
    pub fn amounts(&self) -> impl Iterator<Item = (&str, u64)> {
        [(Self::MEMORY, self.memory_mb), (Self::VCORES, self.vcores)]
            .into_iter()
            .chain(self.named.iter().map(|(name, amount)| (name.as_str(), *amount)))
    }

    pub fn fits_in(&self, room: &Resource) -> bool {
        self.memory_mb <= room.memory_mb
            && self.vcores <= room.vcores
            && self.named.iter().all(|(name, amount)| *amount <= room.get(name))
    }

    /// The larger amount of each resource.
    pub fn max_each(mut self, other: &Resource) -> Resource {
        self.combine(other, u64::max);
        self
    }

    fn combine(&mut self, other: &Resource, operation: impl Fn(u64, u64) -> u64) {
        self.memory_mb = operation(self.memory_mb, other.memory_mb);
        self.vcores = operation(self.vcores, other.vcores);
        for (name, amount) in &other.named {
            let combined = operation(self.get(name), *amount);
            *self = std::mem::take(self).with(name, combined);
        }
    }
}

impl AddAssign<&Resource> for Resource {
    fn add_assign(&mut self, other: &Resource) {
        self.combine(other, u64::saturating_add);
    }
}

impl SubAssign<&Resource> for Resource {
    fn sub_assign(&mut self, other: &Resource) {
        self.combine(other, u64::saturating_sub);
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.vcores == 1 { "" } else { "s" };
        write!(f, "{}, {} vcore{plural}", Mebibytes(self.memory_mb), self.vcores)?;
        self.named.iter().try_for_each(|(name, amount)| write!(f, ", {amount} {name}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn named_resources_count_like_the_others() {
        let gpu = Resource::new(1024, 1).with("yarn.io/gpu", 2);
        assert!(!gpu.fits_in(&Resource::new(8192, 8)));
        let mut total = Resource::new(512, 1);
        total += &gpu;
        assert_eq!(total.to_string(), "1536MiB, 2 vcores, 2 yarn.io/gpu");
        total -= &gpu;
        assert_eq!(total, Resource::new(512, 1));
    }
}
