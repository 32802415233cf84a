//! `up.json`, which tells scripts where `creel up` has put everything.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub const NAME: &str = "up.json";
pub const ADMIN_TOKEN: &str = "admin.token";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UpFile {
    pub hadoop_conf: PathBuf,
    /// Who signed the daemons' certificates, if `tls.ca-file` is set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_file: Option<PathBuf>,
    pub routers: Vec<Role>,
    pub subclusters: BTreeMap<String, Subcluster>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Subcluster {
    pub managers: Vec<Role>,
    pub nodes: Vec<Role>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Role {
    /// `host:port`.
    pub rpc: String,
    /// A URL.
    pub http: String,
    pub pid: u32,
    /// The file to restart it with.
    pub config: PathBuf,
}
