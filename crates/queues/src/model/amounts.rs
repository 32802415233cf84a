use std::collections::BTreeMap;

use creel_model::Resource;
use serde::{Deserialize, Serialize};

/// So much of one resource.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Amount {
    /// Mebibytes of memory, or a count.
    Absolute(u64),
    Percent(f64),
    Weight(f64),
}

/// An [`Amount`] for each resource, under YARN's names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Amounts {
    pub named: BTreeMap<String, Amount>,
    /// For every resource that is not named.
    pub others: Option<Amount>,
}

/// An upper bound on the resources that it names, and on no other.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ceiling(pub BTreeMap<String, u64>);

impl Amount {
    pub(crate) fn absolute(self) -> Option<u64> {
        if let Self::Absolute(amount) = self { Some(amount) } else { None }
    }

    pub(crate) fn percent(self) -> Option<f64> {
        if let Self::Percent(percent) = self { Some(percent) } else { None }
    }

    pub(crate) fn weight(self) -> Option<f64> {
        if let Self::Weight(weight) = self { Some(weight) } else { None }
    }
}

impl Amounts {
    /// The same percentage or weight of every resource.
    pub fn all(amount: Amount) -> Self {
        Self { named: BTreeMap::new(), others: Some(amount) }
    }

    pub fn get(&self, resource: &str) -> Option<Amount> {
        self.named.get(resource).copied().or(self.others)
    }
}

impl From<&Resource> for Amounts {
    fn from(resource: &Resource) -> Self {
        let named = resource.amounts().map(|(name, it)| (name.into(), Amount::Absolute(it)));
        Self { named: named.collect(), others: None }
    }
}

impl Ceiling {
    pub fn get(&self, resource: &str) -> Option<u64> {
        self.0.get(resource).copied()
    }

    /// `resource`, with each amount cut to its bound.
    pub fn clamp(&self, resource: &Resource) -> Resource {
        self.0.iter().fold(resource.clone(), |clamped, (name, bound)| {
            clamped.with(name, resource.get(name).min(*bound))
        })
    }
}
