//! Turns releases into compiled plugins, off the async workers.

use std::sync::{Arc, Mutex, Weak};

use anyhow::{Context, Result};
use creel_config::ConfiguredPlugin;
use creel_daemon::{Metrics, lock};
use creel_plugin_host::{Component, Host, Kind, LoadError, Plugin};
use creel_policy::{FaultKind, PluginConfig};
use creel_store::StoreError;

use crate::loaded::Loaded;
use crate::meters::Meters;
use crate::{Release, Scope, Shelf, Stage, off_thread};

/// A daemon needs one.
pub struct Loader {
    /// `None` in a simulation.
    host: Option<Host>,
    meters: Arc<Meters>,
    /// Whatever is in use, so that checking, trying and promoting a release compile it once.
    compiled: Mutex<Vec<(Recipe, Weak<Plugin>)>>,
}

/// A name, a digest and a configuration.
type Recipe = (String, String, PluginConfig);

fn recipe(release: &Release) -> Recipe {
    (release.name.clone(), release.digest.clone(), release.config.clone())
}

fn no_plugins() -> creel_policy::Fault {
    FaultKind::Trap.because("a simulated daemon runs no plugins")
}

impl Loader {
    pub fn new(metrics: &Metrics) -> Result<Arc<Self>> {
        Self::on(Host::new()?, metrics)
    }

    /// A fresh loader, which need not compile again what this one has.
    pub fn renewed(&self, metrics: &Metrics) -> Result<Arc<Self>> {
        Self::on(self.host.clone().map_or_else(Host::new, Ok)?, metrics)
    }

    fn on(host: Host, metrics: &Metrics) -> Result<Arc<Self>> {
        host.register_metrics(metrics.registry())?;
        let meters = Arc::new(Meters::new(metrics));
        Ok(Arc::new(Self { host: Some(host), meters, compiled: Mutex::default() }))
    }

    /// For a simulation, which can have no other thread: nothing loads, and every call faults.
    #[doc(hidden)]
    pub fn idle(metrics: &Metrics) -> Arc<Self> {
        Arc::new(Self {
            host: None,
            meters: Arc::new(Meters::new(metrics)),
            compiled: Mutex::default(),
        })
    }

    /// Proves that `release` starts. While the result is held, it is not compiled again.
    pub async fn compile(
        &self,
        release: &Release,
        component: Arc<Component>,
    ) -> Result<Arc<Plugin>, LoadError> {
        if let Some(plugin) = self.in_use(release) {
            return Ok(plugin);
        }
        let host = self.host.clone().ok_or_else(|| LoadError::Start(no_plugins()))?;
        let (name, _, config) = recipe(release);
        let plugin = Arc::new(off_thread(move || host.load(&name, &component, &config)).await?);
        let mut compiled = lock(&self.compiled);
        compiled.retain(|(_, plugin)| plugin.strong_count() > 0);
        compiled.push((recipe(release), Arc::downgrade(&plugin)));
        Ok(plugin)
    }

    fn in_use(&self, release: &Release) -> Option<Arc<Plugin>> {
        let (wanted, compiled) = (recipe(release), lock(&self.compiled));
        compiled.iter().filter(|(made, _)| *made == wanted).find_map(|(_, plugin)| plugin.upgrade())
    }

    /// A release that does not load here is kept as a fault, for its kind to deal with.
    pub(crate) async fn deployed(
        &self,
        release: &Release,
        shelf: &Shelf,
    ) -> Result<Loaded, StoreError> {
        let plugin = match self.in_use(release) {
            Some(plugin) => Ok(plugin),
            None => self.unshelve(release, shelf.get(&release.digest).await?).await,
        };
        let Release { kind, name, .. } = release;
        let plugin = plugin.map_err(|error| {
            FaultKind::Trap.because(format!("the {kind} plugin {name:?} does not load: {error:#}"))
        });
        Ok(Loaded::new(release.clone(), plugin, self.meters.clone()))
    }

    async fn unshelve(&self, release: &Release, bytes: Option<Vec<u8>>) -> Result<Arc<Plugin>> {
        let component = off_thread(|| Component::new(bytes?).ok()).await;
        let intact = component.filter(|component| component.digest() == release.digest);
        let component = intact.context("its component is missing from the store, or damaged")?;
        Ok(self.compile(release, Arc::new(component)).await?)
    }

    pub(crate) async fn configured(&self, kind: Kind, plugin: &ConfiguredPlugin) -> Result<Loaded> {
        let ConfiguredPlugin { source, subcluster, queue, .. } = plugin;
        let load = async {
            let component = match ConfiguredPlugin::is_file(source) {
                true => Component::new(tokio::fs::read(source).await?)?,
                false => Component::bundled(source)?,
            };
            if component.kind() != kind {
                return Err(LoadError::WrongKind { wanted: kind, found: component.kind() }.into());
            }
            let scope = Scope { subcluster: subcluster.clone(), queue: queue.clone() };
            self.local(plugin.name(), component, plugin.config(), scope).await
        };
        load.await.with_context(|| format!("`plugins.{kind}` cannot use {source}"))
    }

    /// The bundled plugin that runs where no other does.
    pub(crate) async fn default(&self, name: &str) -> Result<Loaded> {
        let mut config = PluginConfig::default();
        let component = Component::bundled(name)?;
        config.capabilities.system_groups = component.kind() == Kind::GroupMapping;
        Ok(self.local(name, component, config, Scope::default()).await?.into_default())
    }

    async fn local(
        &self,
        name: &str,
        component: Component,
        config: PluginConfig,
        scope: Scope,
    ) -> Result<Loaded> {
        let (kind, name, digest) = (component.kind(), name.into(), component.digest().into());
        let release =
            Release { number: None, kind, name, scope, stage: Stage::Live, digest, config };
        let plugin = match self.host {
            Some(_) => Ok(self.compile(&release, Arc::new(component)).await?),
            None => Err(no_plugins()),
        };
        Ok(Loaded::new(release, plugin, self.meters.clone()))
    }
}
