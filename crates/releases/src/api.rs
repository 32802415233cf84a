//! The shapes under the router's `/api/v1/plugins`.

use creel_model::{Blob, Time};
use creel_plugin_host::Kind;
use creel_policy::PluginConfig;
use creel_store::known_fields;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Scope, Stage, Standing};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Deployment {
    pub name: String,
    /// In Base64.
    #[schema(value_type = String)]
    pub component: Blob,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub config: PluginConfig,
    #[serde(default)]
    pub scope: Scope,
    #[serde(default)]
    pub stage: Stage,
}

/// Picks out releases, to promote, roll back or remove.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Selector {
    pub kind: Kind,
    pub name: Option<String>,
    #[serde(default)]
    pub scope: Scope,
}

/// One line of the history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = PluginEvent)]
pub struct Event {
    pub at: Time,
    /// The name that the holder of the admin token stated. `None` if Creel acted by itself.
    pub by: Option<String>,
    pub action: Action,
    pub release: u64,
    pub kind: Kind,
    pub name: String,
    pub digest: String,
    #[serde(deserialize_with = "known_fields")]
    pub scope: Scope,
    #[serde(deserialize_with = "known_fields")]
    pub stage: Stage,
    /// Why Creel acted.
    pub cause: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Deploy,
    Promote,
    Rollback,
    Remove,
}

/// A change that is stored.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    #[serde(flatten)]
    pub event: Event,
    /// The places that have yet to take it up. They will, with no further command.
    pub waiting_for: Vec<String>,
}

/// A router, or a subcluster's manager.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Place {
    pub place: String,
    /// Why it may not be running the latest releases.
    pub problem: Option<String>,
    pub plugins: Vec<Standing>,
}
