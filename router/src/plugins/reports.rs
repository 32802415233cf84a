//! What runs where. Managers are asked; routers tell each other through the store.

use std::time::Duration;

use creel_daemon::now;
use creel_model::{Time, YarnError};
use creel_releases::api::Place;
use creel_store::{Record, StoreError, Write};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};

use super::{Plugins, TICK, unavailable};
use crate::Router;
use crate::member::Member;

/// A router writes its report when it changes, and at least this often.
const REPORT_INTERVAL: Duration = Duration::from_secs(20);
/// A router that has been silent for this long is gone.
const REPORT_LIFETIME: Duration = Duration::from_mins(1);
const BEHIND: &str = "it has yet to load the latest releases";

#[derive(Serialize, Deserialize)]
pub(super) struct RouterReport {
    at: Time,
    /// Of the plan that it runs.
    revision: u64,
    place: Place,
}

impl Record for RouterReport {
    const FOLDER: &str = "plugin-routers";
    const VERSION: u32 = 1;
}

impl Plugins {
    pub(super) async fn tend_gate(&self) {
        let mut written = None;
        loop {
            tokio::time::sleep(TICK).await;
            let reported = self.report(&mut written).await;
            // Canaries' denials add up over all routers.
            let places = match self.plan.load().releases.iter().any(|it| it.canary().is_some()) {
                true => self.routers().await.ok(),
                false => None,
            };
            let places = places.unwrap_or_else(|| vec![self.own_report().place]);
            self.withdraw_harmful(&places, &[]).await;
            if let Err(error) = reported.and(self.save_traces().await) {
                tracing::debug!(%error, "cannot tell other routers how plugins fare");
            }
        }
    }

    fn own_report(&self) -> RouterReport {
        let revision = self.followed.try_lock().map_or(0, |followed| followed.revision);
        let plugins = self.gate.standings();
        RouterReport {
            at: now(),
            revision,
            place: Place { place: self.place.clone(), problem: None, plugins },
        }
    }

    async fn report(&self, written: &mut Option<RouterReport>) -> Result<(), StoreError> {
        let report = self.own_report();
        let is_current = written.as_ref().is_some_and(|last| {
            (last.revision, &last.place) == (report.revision, &report.place)
                && report.at - last.at < REPORT_INTERVAL
        });
        if !is_current {
            self.store.put(&self.place, &report).await?;
            *written = Some(report);
        }
        Ok(())
    }

    /// This router first.
    async fn routers(&self) -> Result<Vec<Place>, StoreError> {
        let (others, gone): (Vec<RouterReport>, _) = (self.store.read_all().await?.into_iter())
            .filter(|report: &RouterReport| report.place.place != self.place)
            .partition(|report| now() - report.at < REPORT_LIFETIME);
        for report in gone {
            self.store.commit(vec![Write::delete::<RouterReport>(&report.place.place)]).await?;
        }
        let latest = self.plan.load().revision;
        let place = |report: RouterReport| Place {
            problem: (report.revision < latest).then(|| BEHIND.into()),
            ..report.place
        };
        Ok([self.own_report()].into_iter().chain(others).map(place).collect())
    }

    async fn manager(&self, member: &Member) -> Place {
        let latest = self.plan.load().revision;
        let (problem, plugins) = match self.offer(member).await {
            Ok(report) => ((report.revision < latest).then(|| BEHIND.into()), report.plugins),
            Err(error) => (Some(error.message), Vec::new()),
        };
        Place { place: member.name.clone(), problem, plugins }
    }
}

impl Router {
    pub(crate) async fn places(&self) -> Result<Vec<Place>, YarnError> {
        self.plugins.read_plan().await.map_err(unavailable)?;
        // Only a router that is held up for longer is reported as behind.
        let _ = tokio::time::timeout(TICK, self.plugins.follow()).await;
        let own = self.members.values().filter(|member| !member.is_stock());
        let managers = join_all(own.map(|member| self.plugins.manager(member)));
        let (managers, routers) = (managers.await, self.plugins.routers().await);
        Ok([routers.map_err(unavailable)?, managers].concat())
    }
}
