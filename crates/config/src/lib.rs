//! `creel.toml`: one schema for every role, with every key optional.

mod access;
mod address;
mod by_queue;
mod failover;
mod federation;
mod files;
mod health;
mod isolation;
mod layers;
mod membership;
mod plugins;
mod queue_rules;
mod redaction;
mod roles;
mod security;
mod services;
mod site;
mod stock;
mod store;
mod tokens;
mod topology;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use creel_queues::{Imported, Loaded, Properties, QueueSettings};
use serde::Deserialize;

pub use access::{AccessSettings, TlsSettings};
pub use address::Address;
pub use by_queue::nearest;
pub use failover::{Failover, FailoverMode};
pub use federation::{Limits, SubclusterSettings};
pub use files::{FileSystemSettings, LogAggregation, StagingSettings};
pub use health::HealthSettings;
pub use isolation::{CgroupMode, IsolationSettings, RunAs};
use layers::Layers;
pub use membership::{Exclusion, HostLists, Membership};
pub use plugins::{ConfiguredPlugin, GroupCache, PluginSettings, queue_scope};
pub use queue_rules::Federation;
pub use roles::{ManagerSettings, NodeSettings, RouterSettings};
pub use security::{Authentication, ProxyUserSettings, RuleMechanism, SecuritySettings};
pub use services::{MAPREDUCE_SHUFFLE, ServiceSettings};
pub use store::StoreSettings;
pub use tokens::TokenSettings;
pub use topology::Topology;

/// Settings with their includes applied and their paths made absolute.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// Another file, whose settings this one overrides.
    include: Option<PathBuf>,
    /// A `yarn-site.xml`, whose settings these files override.
    yarn_site: Option<PathBuf>,
    /// Routers and managers of one federation need the same text in this file.
    pub secret_file: PathBuf,
    /// The same for nodes, and for the managers and routers that talk to them.
    pub node_secret_file: PathBuf,
    pub tokens: TokenSettings,
    queues: QueueSettings,
    pub security: SecuritySettings,
    pub store: StoreSettings,
    pub topology: Topology,
    pub access: AccessSettings,
    pub tls: TlsSettings,
    pub membership: Membership,
    pub limits: Limits,
    pub plugins: PluginSettings,
    pub failover: Failover,
    pub federation: Federation,
    pub file_systems: FileSystemSettings,
    pub log_aggregation: LogAggregation,
    pub staging: StagingSettings,
    pub subclusters: BTreeMap<String, SubclusterSettings>,
    pub router: RouterSettings,
    pub manager: ManagerSettings,
    pub node: NodeSettings,
    #[serde(skip)]
    site: Option<Properties>,
    /// The file that was loaded.
    #[serde(skip)]
    pub path: PathBuf,
    /// Settings that have no effect, and why.
    #[serde(skip)]
    pub warnings: Vec<String>,
    /// What the files say, as TOML, without anything that might be secret.
    #[serde(skip)]
    pub redacted: String,
}

impl Config {
    /// Loads a `creel.toml`, a `yarn-site.xml` or one of Hadoop's queue files.
    pub fn load(path: &Path) -> Result<Self> {
        Self::from_layers(&layers::read(&std::path::absolute(path)?)?)
    }

    /// Reads the queue file, if there is one, and checks the queues.
    pub fn load_queues(&self) -> Result<Loaded> {
        Ok(self.queues.load(self.folder(), self.site.as_ref())?)
    }

    /// What [`Self::load`] reads from `path`, as one `creel.toml` that needs no XML.
    pub fn import(path: &Path) -> Result<Imported> {
        let layers = layers::read(&std::path::absolute(path)?)?;
        let config = Self::from_layers(&layers)?;
        let queues = config.queues.import(config.folder(), config.site.as_ref())?;
        let mut others = layers.written;
        others.retain(|key, _| !["include", "yarn-site", "queues"].contains(&key));
        let toml = format!("{others}\n{}", queues.toml).trim_start().into();
        Ok(Imported { toml, warnings: [config.warnings, queues.warnings].concat() })
    }

    fn from_layers(layers: &Layers) -> Result<Self> {
        let mut config = Self {
            path: layers.path.clone(),
            site: layers.site.clone(),
            redacted: redaction::redact(layers.written.clone()),
            plugins: layers.plugins.clone(),
            warnings: layers.warnings.clone(),
            ..layers.with_defaults().try_into()?
        };
        layers.texts.iter().for_each(|(path, text)| config.queues.note_source(path, text));
        config.validate()?;
        config.warnings.extend(config.security.warnings());
        Ok(config)
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn validate(&self) -> Result<()> {
        let names = self.subclusters.keys().chain(&self.manager.subcluster);
        names.into_iter().try_for_each(|name| federation::check_name(name))?;
        self.subclusters.iter().try_for_each(|(name, settings)| settings.check_kind(name))?;
        self.security.validate()?;
        self.limits.validate()?;
        self.tokens.validate()?;
        self.failover.validate()?;
        self.federation.validate()?;
        self.file_systems.validate()?;
        self.tls.validate()?;
        self.log_aggregation.validate()?;
        self.node.services.iter().try_for_each(|(name, service)| service.validate(name))?;
        self.store.validate(&self.limits, self.subclusters.len())?;
        self.node.isolation.validate()?;
        self.node.health.validate()?;
        self.node.validate_gpus()?;
        self.manager.validate()
    }
}
