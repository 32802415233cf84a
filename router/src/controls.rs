//! The levers that an operator has pulled.

use std::collections::BTreeMap;

use creel_api::views::Service;
use creel_model::YarnError;
use creel_store::{LaterFields, Record};
use serde::{Deserialize, Serialize};

use crate::Router;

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

impl Router {
    pub(crate) fn controls(&self) -> Controls {
        self.controls.cached(Controls::NAME).map(|stored| stored.value.clone()).unwrap_or_default()
    }

    /// Returns once this router acts on the change.
    pub(crate) async fn change_controls(
        &self,
        change: impl Fn(&mut Controls),
    ) -> Result<(), YarnError> {
        self.controls
            .update(Controls::NAME.into(), |controls| change(controls.get_or_insert_default()))
            .await?;
        self.controls.caught_up(Controls::NAME).await
    }
}
