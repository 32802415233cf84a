//! Subclusters that are unmodified Hadoop clusters.

use anyhow::{Result, ensure};
use creel_model::SubclusterKind;

use crate::{Address, SubclusterSettings};

const HADOOP_SCHEDULER_PORT: u16 = 8030;

impl SubclusterSettings {
    pub fn is_stock(&self) -> bool {
        self.kind == SubclusterKind::Hadoop
    }

    /// Where the ApplicationMasters of a Hadoop cluster call each of its ResourceManagers.
    pub fn scheduler_addresses(&self) -> Vec<String> {
        let usual = |manager: &Address| format!("{}:{HADOOP_SCHEDULER_PORT}", manager.host());
        match self.schedulers.is_empty() {
            true => self.managers.iter().map(usual).collect(),
            false => self.schedulers.iter().map(Address::to_string).collect(),
        }
    }

    pub fn check_kind(&self, name: &str) -> Result<()> {
        let Self { managers, schedulers, user, principal, .. } = self;
        if !self.is_stock() {
            ensure!(
                schedulers.is_empty() && user.is_none() && principal.is_none(),
                "`subclusters.{name}`: `schedulers`, `user` and `principal` are for a Hadoop \
                 cluster; add `kind = \"hadoop\"`, or drop them"
            );
            return Ok(());
        }
        ensure!(
            !managers.is_empty(),
            "`subclusters.{name}` names no ResourceManager; add `managers = [\"HOST:8032\"]`, \
             with each one's `yarn.resourcemanager.address`"
        );
        ensure!(
            schedulers.is_empty() || schedulers.len() == managers.len(),
            "`subclusters.{name}` has {} `managers` and {} `schedulers`; give each \
             ResourceManager's `yarn.resourcemanager.scheduler.address`",
            managers.len(),
            schedulers.len()
        );
        ensure!(
            user.is_none() || principal.is_none(),
            "`subclusters.{name}` has both `user` and `principal`; under Kerberos the router \
             calls as `security.principal`, so drop `user`"
        );
        ensure!(
            user.iter().chain(principal).all(|text| !text.trim().is_empty()),
            "`subclusters.{name}` has an empty `user` or `principal`; fill it in, or drop it"
        );
        Ok(())
    }
}
