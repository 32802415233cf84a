//! `creel.toml`: one schema for every role, with every key optional.

mod address;
mod federation;
mod layers;
mod roles;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

pub use address::Address;
pub use federation::{Failover, FailoverMode, Federation, Limits, SubclusterSettings};
pub use roles::{ManagerSettings, NodeSettings, RouterSettings};

/// Settings with their includes applied and their paths made absolute.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// Another file, whose settings this one overrides.
    include: Option<PathBuf>,
    /// Routers and managers of one federation need the same text in this file.
    pub secret_file: PathBuf,
    pub limits: Limits,
    pub failover: Failover,
    pub federation: Federation,
    pub subclusters: BTreeMap<String, SubclusterSettings>,
    pub router: RouterSettings,
    pub manager: ManagerSettings,
    pub node: NodeSettings,
    /// The file that was loaded.
    #[serde(skip)]
    pub path: PathBuf,
    /// Settings that have no effect, and why.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path)?;
        let layers = layers::read(&path)?;
        let warnings = federation::idle_settings(&layers.merged);
        let config = Self { path, warnings, ..layers.merged.try_into()? };
        config.validate()?;
        Ok(config)
    }

    fn validate(&self) -> Result<()> {
        let names = self.subclusters.keys().chain(&self.manager.subcluster);
        names.into_iter().try_for_each(|name| federation::check_name(name))?;
        self.manager.validate()
    }
}
