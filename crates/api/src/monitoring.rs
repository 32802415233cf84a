//! How Prometheus finds the daemons, and what they tell `creel debug bundle`.

use std::collections::BTreeMap;

use creel_model::Time;
use creel_protocol::native_method;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

native_method!(
    /// The port of a manager's HTTP server. A standby answers too.
    pub GetWebPort: () => u16
);
native_method!(
    /// Routers and managers answer, standbys too.
    pub Diagnose: () => Diagnosis
);

/// Daemons of one role and subcluster, in the shape of Prometheus's HTTP service discovery.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TargetGroup {
    /// The `host:port` of each one's HTTP server.
    pub targets: Vec<String>,
    /// `role`, and for managers and nodes `subcluster`.
    pub labels: BTreeMap<String, String>,
}

impl TargetGroup {
    pub fn new(role: &str, subcluster: Option<&str>, targets: Vec<String>) -> Self {
        let labels = [("role", role)].into_iter().chain(subcluster.map(|it| ("subcluster", it)));
        Self { targets, labels: labels.map(|(name, value)| (name.into(), value.into())).collect() }
    }

    pub fn role(&self) -> &str {
        self.labels.get("role").map_or("", String::as_str)
    }
}

/// A daemon's account of itself, without secrets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Diagnosis {
    pub version: String,
    /// As TOML.
    pub settings: String,
    /// Its latest lines, oldest first.
    pub log: Vec<String>,
    /// The time that it went by when it answered.
    #[serde(default)]
    pub clock: Option<Time>,
}

impl Diagnosis {
    pub fn new(settings: &str, log: Vec<String>, now: Time) -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            settings: settings.into(),
            log,
            clock: Some(now),
        }
    }
}

/// What came of asking one daemon for its diagnosis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Examined {
    pub role: String,
    pub subcluster: Option<String>,
    /// `host:port`.
    pub rpc: String,
    pub diagnosis: Option<Diagnosis>,
    /// Why there is no diagnosis.
    pub problem: Option<String>,
}
