//! The include and exclude lists.

use super::{Reader, Unit};
use crate::membership::NO_TIMEOUT;

impl Reader {
    pub(super) fn membership(&mut self) {
        for list in ["include", "exclude"] {
            let name = format!("yarn.resourcemanager.nodes.{list}-path");
            if let Some(file) = self.get(&name) {
                self.set(&name, &format!("membership.{list}-file"), self.local_path(&file));
            }
        }
        let name = "yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs";
        let key = "membership.decommission-timeout";
        match self.get(name).as_deref() {
            Some("-1") => self.set(name, key, NO_TIMEOUT),
            _ => self.copy(name, key, Unit::Seconds),
        }
    }
}
