//! `creel plugin explain`, from whichever router took the app.

use creel_model::{AppId, ErrorKind, YarnError};
use creel_releases::member::GetSchedulingSteps;
use creel_releases::{Step, Trace};
use creel_store::{Record, StoreError, Write};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};

use super::{Plugins, unavailable};
use crate::Router;

/// The store holds a ring of this many traces, in which the new overwrite the old.
const STORED_TRACES: u64 = 1024;
/// Each time that traces are saved. A burst's others are known only to the router that took them.
const MOST_SAVED_AT_ONCE: usize = 128;

#[derive(Serialize, Deserialize)]
pub(super) struct Stored(Trace);

impl Record for Stored {
    const FOLDER: &str = "plugin-traces";
    const VERSION: u32 = 1;
}

fn place_in_ring(app: AppId) -> String {
    (app.cluster_timestamp.wrapping_add(app.sequence.into()) % STORED_TRACES).to_string()
}

impl Plugins {
    pub(super) async fn save_traces(&self) -> Result<(), StoreError> {
        let newest = self.gate.take_new_traces().into_iter().rev().take(MOST_SAVED_AT_ONCE);
        let writes = newest.map(|trace| Write::put(&place_in_ring(trace.app), &Stored(trace)));
        match writes.collect::<Result<Vec<_>, _>>()? {
            writes if writes.is_empty() => Ok(()),
            writes => self.store.commit_each(writes).await,
        }
    }

    pub(super) async fn gate_steps(&self, app: AppId) -> Result<Vec<Step>, StoreError> {
        let trace = match self.gate.trace(app) {
            Some(trace) => Some(trace),
            None => self.store.read::<Stored>(&place_in_ring(app)).await?.map(|stored| stored.0),
        };
        Ok(trace.filter(|trace| trace.app == app).map(|trace| trace.steps).unwrap_or_default())
    }
}

impl Router {
    /// Every manager is asked, since an app may have had several homes.
    pub(crate) async fn explain_plugins(&self, app: AppId) -> Result<Trace, YarnError> {
        let mut steps = self.plugins.gate_steps(app).await.map_err(unavailable)?;
        let asked = self.members.values().map(|member| member.call::<GetSchedulingSteps>(app));
        steps.extend(join_all(asked).await.into_iter().flatten().flatten());
        if steps.is_empty() {
            return Err(ErrorKind::AppNotFound.because(format!(
                "no plugin is known to have been asked about {app}; only about the last \
                 {STORED_TRACES} applications are remembered"
            )));
        }
        Ok(Trace { app, steps })
    }
}
