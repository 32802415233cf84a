//! One plugin with its configuration, and where it applies.

use std::fmt;
use std::time::Duration;

use creel_plugin_host::Kind;
use creel_policy::PluginConfig;
use creel_store::known_fields;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    /// `None` if it comes from the daemon's own configuration.
    pub number: Option<u64>,
    pub kind: Kind,
    pub name: String,
    #[serde(deserialize_with = "known_fields")]
    pub scope: Scope,
    #[serde(deserialize_with = "known_fields")]
    pub stage: Stage,
    pub digest: String,
    #[serde(deserialize_with = "known_fields")]
    pub config: PluginConfig,
}

/// Narrows a scheduling plugin to one subcluster, or to one queue and those below it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scope {
    pub subcluster: Option<String>,
    pub queue: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    #[default]
    Live,
    /// It is asked what the live plugin is asked, and its answers are only compared.
    Shadow,
    Canary(Canary),
    /// It has no component, and hides the earlier releases in its seat.
    Removed,
}

/// A release that decides for one subcluster, for as long as it keeps within a limit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Canary {
    pub subcluster: String,
    /// For scheduling: the longest that an app or a queue may go unserved.
    #[serde(with = "humantime_serde")]
    #[schema(value_type = String)]
    pub max_wait: Duration,
    /// For the other kinds: the submissions that it may turn away.
    pub max_denials: u64,
}

impl Release {
    /// Whether the two compete for one place. Each name is a link of its own in the admission chain.
    pub fn shares_seat(&self, other: &Self) -> bool {
        (self.kind, &self.scope) == (other.kind, &other.scope)
            && (self.kind != Kind::Admission || self.name == other.name)
    }

    pub fn canary(&self) -> Option<&Canary> {
        match &self.stage {
            Stage::Canary(canary) => Some(canary),
            _ => None,
        }
    }

    pub fn is_trial(&self) -> bool {
        matches!(self.stage, Stage::Shadow | Stage::Canary(_))
    }

    pub(crate) fn is_canary_of(&self, subcluster: Option<&str>) -> bool {
        self.canary().is_some_and(|canary| Some(canary.subcluster.as_str()) == subcluster)
    }

    /// Whether the manager of `subcluster` needs it.
    pub fn schedules_in(&self, subcluster: Option<&str>) -> bool {
        self.kind == Kind::Scheduling
            && self.scope.subcluster.as_deref().is_none_or(|only| Some(only) == subcluster)
            && (self.canary().is_none() || self.is_canary_of(subcluster))
    }
}

impl Scope {
    pub fn covers_queue(&self, path: &str) -> bool {
        self.queue.as_ref().is_none_or(|top| {
            path.strip_prefix(top).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
    }

    /// Of two scopes that cover one queue, the nearer has the greater depth.
    pub(crate) fn depth(&self) -> usize {
        self.queue.as_ref().map_or(0, String::len)
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.queue, &self.subcluster) {
            (None, None) => f.write_str("all"),
            (Some(only), None) | (None, Some(only)) => f.write_str(only),
            (Some(queue), Some(subcluster)) => write!(f, "{queue} in {subcluster}"),
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Live => f.write_str("live"),
            Self::Shadow => f.write_str("shadow"),
            Self::Canary(canary) => write!(f, "canary in {}", canary.subcluster),
            Self::Removed => f.write_str("removed"),
        }
    }
}
