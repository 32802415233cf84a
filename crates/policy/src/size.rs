use std::collections::BTreeMap;

use creel_model::{Mebibytes, Resource};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A [`Resource`] as people read and write it: `{ memory = "8GiB", vcores = 4 }`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Size {
    pub memory: Mebibytes,
    pub vcores: u64,
    pub named: BTreeMap<String, u64>,
}

pub(crate) fn serialize<S: Serializer>(resource: &Resource, output: S) -> Result<S::Ok, S::Error> {
    let Resource { memory_mb, vcores, named } = resource.clone();
    Size { memory: Mebibytes(memory_mb), vcores, named }.serialize(output)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Resource, D::Error> {
    let Size { memory, vcores, named } = Size::deserialize(input)?;
    let unnamed = Resource::new(memory.0, vcores);
    Ok(named.iter().fold(unnamed, |resource, (name, amount)| resource.with(name, *amount)))
}
