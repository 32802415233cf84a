//! Settings for one router, manager or node.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use creel_model::{Mebibytes, Resource};
use serde::Deserialize;

use crate::{Address, HealthSettings, IsolationSettings, ServiceSettings};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RouterSettings {
    /// For clients and ApplicationMasters alike.
    pub rpc: Address,
    /// More addresses that serve the same, such as YARN's ports 8030 and 8033.
    pub extra_rpc: Vec<Address>,
    pub http: Address,
    /// How people reach `http`, for the links in reports.
    pub url: Option<String>,
    /// Where browsers get applications' own pages. By default, a free port beside `http`.
    pub proxy: Option<Address>,
    /// Hosts that the tracking proxy may reach for any application.
    pub proxy_hosts: Vec<String>,
    pub data_dir: PathBuf,
    pub admin_token_file: PathBuf,
    /// Whether YARN's REST API takes new apps.
    pub rest_submission: bool,
}

impl Default for RouterSettings {
    fn default() -> Self {
        Self {
            rpc: Address::loopback(8032),
            extra_rpc: Vec::new(),
            http: Address::loopback(8088),
            url: None,
            proxy: None,
            proxy_hosts: Vec::new(),
            data_dir: PathBuf::new(),
            admin_token_file: PathBuf::new(),
            rest_submission: false,
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ManagerSettings {
    /// Its name in a federation. With one, it takes submissions from routers alone.
    pub subcluster: Option<String>,
    /// The RPC addresses of its federation's routers, tried in turn.
    pub routers: Vec<Address>,
    pub rpc: Address,
    pub extra_rpc: Vec<Address>,
    /// For nodes. It hands out signing keys, so users should not reach it.
    pub tracker: Address,
    /// Hadoop's own NodeManagers may join. They have no fence, so no app here counts as fenced.
    pub stock_nodes: bool,
    pub http: Address,
    pub data_dir: PathBuf,
    /// Whether YARN's REST API takes new apps.
    pub rest_submission: bool,
    /// Container ids use the [`Self::EPOCH_RANGE`] epochs from here.
    pub epoch_base: u32,
    /// For an app that names no number.
    pub default_attempts: NonZeroU32,
    /// The most that an app may ask for. Unset, it is `default_attempts`.
    pub max_attempts: Option<NonZeroU32>,
    #[serde(with = "humantime_serde")]
    pub heartbeat_interval: Duration,
    #[serde(with = "humantime_serde")]
    pub node_expiry: Duration,
    #[serde(with = "humantime_serde")]
    pub master_expiry: Duration,
    /// How long a granted container may go unstarted.
    #[serde(with = "humantime_serde")]
    pub grant_expiry: Duration,
}

const YARN_EXPIRY: Duration = Duration::from_mins(10);

impl Default for ManagerSettings {
    fn default() -> Self {
        Self {
            subcluster: None,
            routers: Vec::new(),
            rpc: Address::loopback(8032),
            extra_rpc: Vec::new(),
            tracker: Address::loopback(8031),
            stock_nodes: false,
            http: Address::loopback(8088),
            data_dir: PathBuf::new(),
            rest_submission: false,
            epoch_base: 0,
            default_attempts: const { NonZeroU32::new(2).unwrap() },
            max_attempts: None,
            heartbeat_interval: Duration::from_secs(1),
            node_expiry: YARN_EXPIRY,
            master_expiry: YARN_EXPIRY,
            grant_expiry: YARN_EXPIRY,
        }
    }
}

impl ManagerSettings {
    pub const EPOCH_RANGE: u32 = 1000;

    pub(crate) fn validate(&self) -> Result<()> {
        // An epoch has 24 bits, and Java reads the top one as a sign.
        let highest_base = (1 << 23) - Self::EPOCH_RANGE;
        ensure!(
            self.epoch_base <= highest_base,
            "`manager.epoch-base` may be at most {highest_base}"
        );
        ensure!(
            self.subcluster.is_some() != self.routers.is_empty(),
            "a manager in a federation needs both `manager.subcluster` and `manager.routers`, and one on its own needs neither"
        );
        let interval = self.heartbeat_interval;
        ensure!(
            interval >= Duration::from_millis(1),
            "`manager.heartbeat-interval` must be at least 1ms"
        );
        for (key, expiry) in
            [("node-expiry", self.node_expiry), ("grant-expiry", self.grant_expiry)]
        {
            ensure!(
                expiry > interval,
                "`manager.{key}` ({expiry:?}) must be longer than `manager.heartbeat-interval` ({interval:?})"
            );
        }
        ensure!(!self.master_expiry.is_zero(), "`manager.master-expiry` must be longer than zero");
        Ok(())
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct NodeSettings {
    pub rpc: Address,
    pub http: Address,
    /// Where reducers fetch map output. Unset, they use `http`.
    pub shuffle: Option<Address>,
    pub services: BTreeMap<String, ServiceSettings>,
    /// The name that others dial. Unset, it is the host of `rpc`, or this machine's name if
    /// that is a wildcard.
    pub host: Option<String>,
    /// The tracker addresses of its subcluster's managers, tried in turn.
    pub managers: Vec<Address>,
    pub data_dir: PathBuf,
    /// Folders for scratch space, usually one on each disk. With none, `data_dir` is used.
    pub local_dirs: Vec<PathBuf>,
    /// The same for logs.
    pub log_dirs: Vec<PathBuf>,
    pub memory: Mebibytes,
    pub vcores: u32,
    /// Countable things, such as `"yarn.io/gpu" = 4`.
    pub resources: BTreeMap<String, u64>,
    /// The indices of the GPUs on offer. With none, they count from 0 up to `resources`.
    pub gpus: BTreeSet<u32>,
    pub isolation: IsolationSettings,
    pub health: HealthSettings,
    pub label: Option<String>,
    pub rack: Option<String>,
    /// Variables that containers inherit from the node.
    pub inherited_environment: Vec<String>,
    /// Past this size, localised files that no container uses are dropped.
    pub cache_size: Mebibytes,
    /// How long an ended app's logs are kept.
    #[serde(with = "humantime_serde")]
    pub log_retention: Duration,
}

const INHERITED_ENVIRONMENT: [&str; 11] = [
    "JAVA_HOME",
    "HADOOP_COMMON_HOME",
    "HADOOP_HDFS_HOME",
    "HADOOP_CONF_DIR",
    "CLASSPATH_PREPEND_DISTCACHE",
    "HADOOP_YARN_HOME",
    "HADOOP_HOME",
    "HADOOP_MAPRED_HOME",
    "PATH",
    "LANG",
    "TZ",
];

impl Default for NodeSettings {
    fn default() -> Self {
        Self {
            rpc: Address::loopback(8041),
            http: Address::loopback(8042),
            shuffle: None,
            services: BTreeMap::new(),
            host: None,
            managers: vec![Address::loopback(8031)],
            data_dir: PathBuf::new(),
            local_dirs: Vec::new(),
            log_dirs: Vec::new(),
            memory: Mebibytes(8192),
            vcores: 8,
            resources: BTreeMap::new(),
            gpus: BTreeSet::new(),
            isolation: IsolationSettings::default(),
            health: HealthSettings::default(),
            label: None,
            rack: None,
            inherited_environment: INHERITED_ENVIRONMENT.map(String::from).into(),
            cache_size: Mebibytes(10 << 10),
            log_retention: Duration::from_hours(72),
        }
    }
}

impl NodeSettings {
    pub const GPU: &str = "yarn.io/gpu";
    const MOST_GPUS: u64 = 1024;

    pub fn capacity(&self) -> Resource {
        let own = Resource::new(self.memory.0, self.vcores.into());
        let own = own.with(Self::GPU, self.gpus.len() as u64);
        self.resources.iter().fold(own, |capacity, (name, amount)| capacity.with(name, *amount))
    }

    pub fn gpu_indices(&self) -> BTreeSet<u32> {
        match self.gpus.is_empty() {
            true => (0..).take(self.capacity().get(Self::GPU) as usize).collect(),
            false => self.gpus.clone(),
        }
    }

    pub(crate) fn validate_gpus(&self) -> Result<()> {
        let (offered, listed) = (self.capacity().get(Self::GPU), self.gpus.len() as u64);
        ensure!(offered <= Self::MOST_GPUS, "a node may offer at most {} GPUs", Self::MOST_GPUS);
        ensure!(
            listed == 0 || offered <= listed,
            "`node.resources` offers {offered} GPUs, and `node.gpus` lists {listed}; keep only the list"
        );
        Ok(())
    }
}
