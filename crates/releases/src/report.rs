//! How a running plugin has fared.

use std::collections::VecDeque;

use creel_plugin_host::Kind;
use creel_store::known_fields;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Scope, Stage};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Standing {
    pub kind: Kind,
    pub name: String,
    /// `None` if it is a default, or comes from `creel.toml`.
    pub release: Option<u64>,
    /// It runs because no other is configured or deployed.
    pub is_default: bool,
    pub digest: String,
    #[serde(deserialize_with = "known_fields")]
    pub scope: Scope,
    #[serde(deserialize_with = "known_fields")]
    pub stage: Stage,
    #[serde(flatten)]
    pub tally: Tally,
}

/// Counted by one daemon, since it loaded the plugin.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Tally {
    pub faults: u64,
    pub last_fault: Option<String>,
    /// It has shown itself to be broken, and is asked no more.
    pub benched: bool,
    pub denials: u64,
    /// A shadow's answers that were compared with the live plugin's.
    pub compared: u64,
    pub differed: u64,
    /// The latest, oldest first.
    #[schema(value_type = Vec<String>)]
    pub differences: VecDeque<String>,
}
