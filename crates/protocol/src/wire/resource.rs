//! Amounts of resources. A named resource is held in its base unit, whatever unit it came in.

use creel_model::{ErrorKind, Resource};

use super::{AtLeastZero, Codec, Wire, pack};
use crate::Result;

/// The most resource types that one amount may name.
const MAX_TYPES: usize = 256;
const MEBIBYTE: u128 = 1 << 20;

message! {
    ResourceProto {
        1 => memory_mb: Option<i64>,
        2 => vcores: Option<i32>,
        3 => amounts: Vec<AmountProto>,
    }

    AmountProto {
        1 => name: String,
        2 => value: i64,
        3 => unit: Option<String>,
    }

    ResourceTypeProto {
        1 => name: String,
        2 => unit: String,
        3 => kind: i32,
    }
}

impl Wire<Resource> for ResourceProto {
    fn pack(size: Resource) -> Self {
        let amount = |(name, value): (String, u64)| AmountProto {
            name,
            value: pack(value),
            unit: Some(String::new()),
        };
        Self {
            memory_mb: Some(pack(size.memory_mb)),
            vcores: Some(pack(size.vcores)),
            amounts: size.named.into_iter().map(amount).collect(),
        }
    }

    fn unpack(self) -> Result<Resource> {
        if self.amounts.len() > MAX_TYPES {
            let message = format!("more than {MAX_TYPES} resource types are named");
            return Err(ErrorKind::InvalidResourceRequest.because(message));
        }
        let listed = self.amounts.iter().map(|it| (it.name.as_str(), it.value, it.unit.as_deref()));
        // Memory and vcores may come twice. Their own fields win, as in Hadoop.
        let memory = self.memory_mb.map(|value| (Resource::MEMORY, value, None));
        let vcores = self.vcores.map(|value| (Resource::VCORES, value.into(), None));
        listed.chain(memory).chain(vcores).try_fold(
            Resource::default(),
            |size, (name, value, unit)| {
                let amount = normalise(name, value, unit).map_err(|fault| {
                    let amount = format!("{value}{}", unit.unwrap_or_default());
                    ErrorKind::InvalidResourceRequest.because(format!("{amount} of {name} {fault}"))
                })?;
                Ok(size.with(name, amount))
            },
        )
    }
}

/// Converts to mebibytes for memory and to the base unit for the rest, rounding up.
fn normalise(name: &str, value: i64, unit: Option<&str>) -> Result<u64, &'static str> {
    let value = u64::try_from(value).map_err(|_| "is negative")?;
    let Some(unit) = unit.filter(|unit| !unit.is_empty()) else { return Ok(value) };
    let (times, per) = scale(unit).ok_or("has an unknown unit")?;
    let per = if name == Resource::MEMORY { per * MEBIBYTE } else { per };
    let amount = (u128::from(value) * times).div_ceil(per);
    i64::try_from(amount).map(i64::cast_unsigned).map_err(|_| "is too large")
}

/// A unit's size, as a fraction.
fn scale(unit: &str) -> Option<(u128, u128)> {
    let power = |base: u128, units: &[&str]| {
        (1..).zip(units).find(|(_, known)| **known == unit).map(|(power, _)| base.pow(power))
    };
    let large =
        power(1000, &["k", "M", "G", "T", "P"]).or(power(1024, &["Ki", "Mi", "Gi", "Ti", "Pi"]));
    large.map(|times| (times, 1)).or(power(1000, &["m", "u", "n", "p"]).map(|per| (1, per)))
}

impl Codec<Resource, ResourceProto> for AtLeastZero {
    fn pack(self, size: Resource) -> ResourceProto {
        pack(size)
    }

    fn unpack(self, mut size: ResourceProto) -> Result<Resource> {
        size.memory_mb = size.memory_mb.max(Some(0));
        size.vcores = size.vcores.max(Some(0));
        size.amounts.iter_mut().for_each(|amount| amount.value = amount.value.max(0));
        size.unpack()
    }
}

/// Java's list of resource types starts with memory and vcores, which Creel's leaves out.
pub(super) struct WithBuiltIn;

impl Codec<Vec<String>, Vec<ResourceTypeProto>> for WithBuiltIn {
    fn pack(self, named: Vec<String>) -> Vec<ResourceTypeProto> {
        let built_in = [(Resource::MEMORY.into(), "Mi"), (Resource::VCORES.into(), "")];
        let named = named.into_iter().filter(|name| is_named(name)).map(|name| (name, ""));
        let describe =
            |(name, unit): (String, &str)| ResourceTypeProto { name, unit: unit.into(), kind: 0 };
        built_in.into_iter().chain(named).map(describe).collect()
    }

    fn unpack(self, types: Vec<ResourceTypeProto>) -> Result<Vec<String>> {
        Ok(types.into_iter().map(|it| it.name).filter(|name| is_named(name)).collect())
    }
}

fn is_named(resource: &str) -> bool {
    ![Resource::MEMORY, Resource::VCORES].contains(&resource)
}
