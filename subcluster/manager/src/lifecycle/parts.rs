//! This subcluster's parts of the global queues. They are stored, so they hold while the routers
//! are away.

use std::sync::Arc;

use creel_model::{ErrorKind, Load, Parts, Time, YarnError};
use creel_store::{Record, Write};
use serde::{Deserialize, Serialize};

use super::Manager;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct StoredParts(Arc<Parts>);

impl StoredParts {
    pub const NAME: &str = "parts";
}

impl Record for StoredParts {
    const FOLDER: &str = "global-queues";
    const VERSION: u32 = 1;
}

impl Manager {
    pub fn load(&self) -> Load {
        self.scheduler.load()
    }

    /// A manager that has left its federation keeps to its own queue file.
    pub fn recover_parts(&mut self, StoredParts(parts): StoredParts, now: Time) {
        if self.settings.subcluster.is_some() {
            self.scheduler.set_parts(parts, now);
        }
    }

    pub fn set_parts(&mut self, parts: Arc<Parts>, now: Time) -> Result<(), YarnError> {
        if *self.scheduler.parts() != parts {
            let write =
                Write::put(StoredParts::NAME, &StoredParts(parts.clone())).map_err(|error| {
                    ErrorKind::Refused
                        .because(format!("{} queues are too many: {error}", parts.len()))
                })?;
            self.writes.push(write);
            self.adjust_scheduler(|scheduler| scheduler.set_parts(parts, now));
        }
        Ok(())
    }
}
