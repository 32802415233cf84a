//! Which roles run, and on which ports. Kept in the folder, so that a second `up` is the same.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, iter};

use anyhow::{Context, Result, ensure};
use creel_config::{
    Address, Config, ManagerSettings, RouterSettings, StoreSettings, SubclusterSettings,
};
use serde::{Deserialize, Serialize};

use super::files::replace_file;
use super::frameworks::SPARK_SHUFFLE;
use super::reservations::Reservations;

const FILE: &str = "layout.json";
const VERSION: u32 = 1;
const DEFAULT_SUBCLUSTERS: [&str; 2] = ["east", "west"];
const MOST_NODES: usize = 500;

#[derive(Serialize, Deserialize)]
pub struct Layout {
    version: u32,
    /// The user's settings, which every role includes.
    pub config: Option<PathBuf>,
    pub zookeeper: Option<ZooKeeper>,
    /// Never empty.
    pub routers: Vec<Ports>,
    pub subclusters: BTreeMap<String, Subcluster>,
    /// The Hadoop clusters that the user's settings name, each with its number of managers.
    #[serde(default)]
    pub stock_members: BTreeMap<String, usize>,
    /// By each node's RPC address, if the nodes run Spark's shuffle service.
    #[serde(default)]
    pub spark_shuffles: BTreeMap<String, Address>,
    #[serde(skip)]
    pub tls: creel_config::TlsSettings,
    #[serde(skip)]
    _reservations: Reservations,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ZooKeeper {
    pub hosts: Vec<Address>,
    pub root: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Manager {
    pub ports: Ports,
    pub tracker: Address,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Subcluster {
    pub managers: Vec<Manager>,
    pub epoch_base: u32,
    pub nodes: Vec<Ports>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Ports {
    pub rpc: Address,
    pub http: Address,
}

impl Ports {
    pub fn url(&self) -> String {
        creel_model::web_url(&self.http)
    }
}

impl Layout {
    /// What is not given stays as it last was.
    pub fn plan(
        dir: &Path,
        config: Option<&Path>,
        port: Option<u16>,
        zookeeper: &[Address],
    ) -> Result<Self> {
        let earlier = Self::read(dir)?;
        let config = config.map(Path::to_path_buf).or_else(|| earlier.as_ref()?.config.clone());
        let settings = config.as_deref().map(checked_settings).transpose()?;
        let config = settings.as_ref().map(|settings| settings.path.clone());
        let settings = settings.unwrap_or_default();

        let mut picker = Picker::default();
        for address in earlier.iter().flat_map(Self::addresses) {
            picker.taken.insert(address.to_string());
            picker.reservations.renew(address);
        }
        let (used, mut routers, kept, kept_shuffles) = earlier
            .map(|earlier| {
                (earlier.zookeeper, earlier.routers, earlier.subclusters, earlier.spark_shuffles)
            })
            .unwrap_or_default();
        let zookeeper = ZooKeeper::choose(zookeeper, settings.store, used);
        let copies = if zookeeper.is_some() { 2 } else { 1 };
        let first = picker.router(port, routers.first(), &settings.router)?;
        routers.splice(..routers.len().min(1), [first]);
        while routers.len() < copies {
            routers.push(picker.ports()?);
        }
        let stock = settings.subclusters.iter().filter(|(_, it)| it.is_stock());
        let stock_members = stock.map(|(name, it)| (name.clone(), it.managers.len())).collect();
        let subclusters = picker.subclusters(settings.subclusters, kept, copies)?;
        let mut spark_shuffles = BTreeMap::new();
        if settings.node.services.get(SPARK_SHUFFLE).is_some_and(|it| it.class.is_some()) {
            spark_shuffles = picker.for_each_node(&subclusters, kept_shuffles)?;
        }
        let _reservations = picker.reservations;
        Ok(Self {
            version: VERSION,
            config,
            zookeeper,
            routers,
            subclusters,
            stock_members,
            spark_shuffles,
            tls: settings.tls,
            _reservations,
        })
    }

    pub fn save(&self, dir: &Path) -> Result<()> {
        replace_file(&dir.join(FILE), serde_json::to_string_pretty(self)?)
    }

    pub fn read(dir: &Path) -> Result<Option<Self>> {
        let path = dir.join(FILE);
        if !path.exists() {
            return Ok(None);
        }
        let unreadable = || format!("cannot read {}", path.display());
        let stored: serde_json::Value =
            serde_json::from_slice(&fs::read(&path).with_context(unreadable)?)
                .with_context(unreadable)?;
        ensure!(
            stored["version"] == VERSION,
            "{} is from a newer Creel; run that one",
            path.display()
        );
        serde_json::from_value(stored).with_context(unreadable)
    }

    fn addresses(&self) -> impl Iterator<Item = &Address> {
        let managers = self.subclusters.values().flat_map(|subcluster| &subcluster.managers);
        let nodes = self.subclusters.values().flat_map(|subcluster| &subcluster.nodes);
        let roles =
            managers.clone().map(|manager| &manager.ports).chain(nodes).chain(&self.routers);
        let trackers = managers.map(|manager| &manager.tracker);
        roles
            .flat_map(|ports| [&ports.rpc, &ports.http])
            .chain(trackers)
            .chain(self.spark_shuffles.values())
    }
}

impl ZooKeeper {
    /// Unless the settings name a root, each folder gets its own, so that folders can share servers.
    fn choose(given: &[Address], settings: StoreSettings, used: Option<Self>) -> Option<Self> {
        let (used_hosts, used_root) = used.map(|used| (used.hosts, used.root)).unzip();
        let hosts = [given.to_vec(), settings.zookeeper].into_iter().chain(used_hosts);
        let named = (settings.root != StoreSettings::default().root).then_some(settings.root);
        let fresh = || format!("/creel-up-{:08x}", rand::random::<u32>());
        let root = named.or(used_root).unwrap_or_else(fresh);
        hosts.into_iter().find(|hosts| !hosts.is_empty()).map(|hosts| Self { hosts, root })
    }
}

/// Finds a mistake once, before every role would.
fn checked_settings(path: &Path) -> Result<Config> {
    let config = Config::load(path)?;
    for warning in config.warnings.iter().chain(&config.load_queues()?.warnings) {
        eprintln!("warning: {warning}");
    }
    Ok(config)
}

#[derive(Default)]
struct Picker {
    taken: BTreeSet<String>,
    reservations: Reservations,
}

impl Picker {
    fn router(
        &mut self,
        port: Option<u16>,
        earlier: Option<&Ports>,
        settings: &RouterSettings,
    ) -> Result<Ports> {
        let configured = Ports { rpc: settings.rpc.clone(), http: settings.http.clone() };
        match (port, earlier) {
            (None | Some(0), Some(earlier)) => Ok(earlier.clone()),
            (None, None) => Ok(configured),
            (Some(0), None) => self.ports(),
            (Some(port), _) => {
                let rpc = Address::loopback(port);
                self.taken.insert(rpc.to_string());
                match [earlier, Some(&configured)]
                    .into_iter()
                    .flatten()
                    .find(|known| known.rpc == rpc)
                {
                    Some(known) => Ok(known.clone()),
                    None => Ok(Ports { rpc, http: self.address()? }),
                }
            }
        }
    }

    fn subclusters(
        &mut self,
        mut wanted: BTreeMap<String, SubclusterSettings>,
        mut kept: BTreeMap<String, Subcluster>,
        managers: usize,
    ) -> Result<BTreeMap<String, Subcluster>> {
        if wanted.is_empty() {
            wanted.extend(
                DEFAULT_SUBCLUSTERS.map(|name| (name.into(), SubclusterSettings::default())),
            );
        }
        wanted.retain(|_, settings| !settings.is_stock());
        let nodes: usize = wanted.values().map(|settings| usize::from(settings.nodes)).sum();
        ensure!(
            nodes <= MOST_NODES,
            "`creel up` starts at most {MOST_NODES} nodes, not {nodes}; try `creel simulate`"
        );
        let mut next_epoch = kept
            .values()
            .map(|kept| kept.epoch_base + ManagerSettings::EPOCH_RANGE)
            .max()
            .unwrap_or(0);
        kept.retain(|name, _| wanted.contains_key(name));
        for (name, settings) in wanted {
            let mut subcluster = match kept.remove(&name) {
                Some(kept) => kept,
                None => {
                    let epoch_base = next_epoch;
                    next_epoch += ManagerSettings::EPOCH_RANGE;
                    Subcluster { managers: Vec::new(), epoch_base, nodes: Vec::new() }
                }
            };
            while subcluster.managers.len() < managers {
                subcluster
                    .managers
                    .push(Manager { ports: self.ports()?, tracker: self.address()? });
            }
            subcluster.nodes.truncate(settings.nodes.into());
            while subcluster.nodes.len() < settings.nodes.into() {
                subcluster.nodes.push(self.ports()?);
            }
            kept.insert(name, subcluster);
        }
        Ok(kept)
    }

    fn for_each_node(
        &mut self,
        subclusters: &BTreeMap<String, Subcluster>,
        mut kept: BTreeMap<String, Address>,
    ) -> Result<BTreeMap<String, Address>> {
        let nodes = subclusters.values().flat_map(|subcluster| &subcluster.nodes);
        let pick = |node: &Ports| {
            let address = kept.remove(&*node.rpc).map_or_else(|| self.address(), Ok)?;
            Ok((node.rpc.to_string(), address))
        };
        nodes.map(pick).collect()
    }

    fn ports(&mut self) -> Result<Ports> {
        Ok(Ports { rpc: self.address()?, http: self.address()? })
    }

    fn address(&mut self) -> Result<Address> {
        let mut free = iter::repeat_with(|| self.reservations.try_any()).take(1000).flatten();
        free.find(|address| self.taken.insert(address.to_string()))
            .context("cannot find a free port on 127.0.0.1")
    }
}
