//! Which roles run, and on which ports. Kept in the folder, so that a second `up` is the same.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fs, iter};

use anyhow::{Context, Result, ensure};
use creel_config::{Address, Config, ManagerSettings, RouterSettings, SubclusterSettings};
use creel_daemon::listen;
use serde::{Deserialize, Serialize};

use super::files::replace_file;

const FILE: &str = "layout.json";
const VERSION: u32 = 1;
const DEFAULT_SUBCLUSTERS: [&str; 2] = ["east", "west"];
const MOST_NODES: usize = 500;
/// Below the ports that Linux gives to outgoing connections, which could take one back.
const FREE_PORTS: Range<u16> = 15_000..32_000;

#[derive(Serialize, Deserialize)]
pub struct Layout {
    version: u32,
    /// The user's settings, which every role includes.
    pub config: Option<PathBuf>,
    pub router: Ports,
    pub subclusters: BTreeMap<String, Subcluster>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Subcluster {
    pub manager: Ports,
    pub tracker: Address,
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
        format!("http://{}", self.http)
    }
}

impl Layout {
    pub async fn plan(dir: &Path, config: Option<&Path>, port: Option<u16>) -> Result<Self> {
        let earlier = Self::read(dir)?;
        let config = config.map(Path::to_path_buf).or_else(|| earlier.as_ref()?.config.clone());
        let settings = config.as_deref().map(checked_settings).transpose()?;
        let config = settings.as_ref().map(|settings| settings.path.clone());
        let settings = settings.unwrap_or_default();

        let mut picker = Picker {
            taken: earlier.iter().flat_map(Self::addresses).map(Address::to_string).collect(),
        };
        let router = picker.router(
            port,
            earlier.as_ref().map(|earlier| &earlier.router),
            &settings.router,
        )?;
        let kept = earlier.map(|earlier| earlier.subclusters).unwrap_or_default();
        let subclusters = picker.subclusters(settings.subclusters, kept)?;
        let layout = Self { version: VERSION, config, router, subclusters };

        listen(&layout.router.rpc, "--port").await?;
        listen(&layout.router.http, "--port").await?;
        replace_file(&dir.join(FILE), serde_json::to_string_pretty(&layout)?)?;
        Ok(layout)
    }

    fn read(dir: &Path) -> Result<Option<Self>> {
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
        let subclusters = self.subclusters.values();
        let roles = subclusters
            .clone()
            .flat_map(|subcluster| iter::once(&subcluster.manager).chain(&subcluster.nodes));
        let roles = roles.chain([&self.router]).flat_map(|ports| [&ports.rpc, &ports.http]);
        roles.chain(subclusters.map(|subcluster| &subcluster.tracker))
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

struct Picker {
    taken: BTreeSet<String>,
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
    ) -> Result<BTreeMap<String, Subcluster>> {
        if wanted.is_empty() {
            wanted.extend(
                DEFAULT_SUBCLUSTERS.map(|name| (name.into(), SubclusterSettings::default())),
            );
        }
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
                    Subcluster {
                        manager: self.ports()?,
                        tracker: self.address()?,
                        epoch_base,
                        nodes: Vec::new(),
                    }
                }
            };
            subcluster.nodes.truncate(settings.nodes.into());
            while subcluster.nodes.len() < settings.nodes.into() {
                subcluster.nodes.push(self.ports()?);
            }
            kept.insert(name, subcluster);
        }
        Ok(kept)
    }

    fn ports(&mut self) -> Result<Ports> {
        Ok(Ports { rpc: self.address()?, http: self.address()? })
    }

    fn address(&mut self) -> Result<Address> {
        let tries = iter::repeat_with(|| rand::random_range(FREE_PORTS)).take(1000);
        let mut free = tries
            .filter(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok())
            .map(Address::loopback);
        free.find(|address| self.taken.insert(address.to_string()))
            .context("cannot find a free port on 127.0.0.1")
    }
}
