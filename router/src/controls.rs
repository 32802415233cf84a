//! The levers that an operator has pulled.

use std::collections::BTreeMap;

use creel_api::views::Service;
use creel_store::{LaterFields, Record};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Controls {
    /// No app moves or is given up on, unless its subcluster is evacuated.
    pub hold_failover: bool,
    pub subclusters: BTreeMap<String, SubclusterControls>,
    /// When this rises, routers read the global queues from their files again.
    #[serde(default)]
    pub queue_refreshes: u64,
    #[serde(flatten)]
    later: LaterFields,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SubclusterControls {
    pub service: Service,
    /// Overrides `limits.active-apps`.
    pub active_apps: Option<usize>,
}

impl Record for Controls {
    const FOLDER: &str = "controls";
    const VERSION: u32 = 1;
}

impl Controls {
    pub const NAME: &str = "federation";

    pub fn of(&self, subcluster: &str) -> SubclusterControls {
        self.subclusters.get(subcluster).copied().unwrap_or_default()
    }
}
