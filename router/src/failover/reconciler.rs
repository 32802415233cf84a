//! The elected router's loops: it watches each lease, and makes each home record true.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use creel_api::views::Service;
use creel_config::nearest;
use creel_daemon::now;
use creel_model::{AppId, YarnError};
use creel_store::Write;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep, sleep_until};

use super::lease::{LeaseRecord, Vigil};
use super::plan::{Errand, Presence, Situation};
use crate::Router;
use crate::home::{Home, Kept, Stage};
use crate::mirror::{Stored, replacing, unavailable};
use crate::roster::for_each;

const ROUND: Duration = Duration::from_millis(200);
const LONGEST_CREDIT: Duration = Duration::from_secs(1);
const HOUSEKEEPING: Duration = Duration::from_secs(2);
const LOOKS_PER_LEASE: u32 = 10;
const ERRANDS_AT_ONCE: usize = 256;
/// Many more would hold up submissions, and overrun the watches, whose routers then read every home.
const DELETES_AT_ONCE: usize = 1000;

impl Router {
    /// Stands for election, and reconciles for as long as it leads. Never ends.
    pub(crate) async fn reconcile(&self) {
        loop {
            match self.store.clone().lead("reconciler").await {
                Ok(leadership) => {
                    tracing::info!("this router reconciles");
                    self.gauges.reconciler.set(1.0);
                    leadership.lost.run_until_cancelled(self.lead()).await;
                    self.gauges.reconciler.set(0.0);
                    self.global.stand_down();
                }
                Err(_) => sleep(ROUND).await,
            }
        }
    }

    async fn lead(&self) {
        // A subcluster that has left with apps in it is lost like any other.
        let names = || {
            let stranded = self.homes.matching(|home| {
                home.stage != Stage::Ended && self.members.get(&home.subcluster).is_none()
            });
            let names = self.members.keys().chain(stranded.iter().map(|it| &it.value.subcluster));
            names.cloned().collect()
        };
        let subclusters = for_each(names, |name: String| async move {
            tokio::join!(self.watch_lease(&name), self.tend(&name));
        });
        tokio::join!(subclusters, self.keep_house(), self.watch_breakers(), self.balance());
    }

    async fn watch_lease(&self, name: &str) {
        let mut vigil = Vigil::default();
        loop {
            if self.look_at_lease(name, &mut vigil).await.is_err() {
                vigil.lost_contact();
            }
            sleep(self.failover.lease / LOOKS_PER_LEASE).await;
        }
    }

    async fn look_at_lease(&self, name: &str, vigil: &mut Vigil) -> Result<(), YarnError> {
        let stored = self.leases.fresh(name).await?;
        let record = stored.as_ref().map(|stored| stored.value.clone()).unwrap_or_default();
        let unchanged =
            vigil.saw(stored.as_ref().map(|stored| stored.version), self.failover.lease / 2, now());
        if record.revoked.is_none() && unchanged >= record.lapses_after(self.failover.lease) {
            let write = replacing(stored.as_deref(), name, &record.revoke(now()))?;
            self.store.commit_first(vec![write]).await.map_err(unavailable)?;
            tracing::warn!(subcluster = %name, "lease revoked: the subcluster is lost");
            self.timeline.lost(name);
        }
        Ok(())
    }

    async fn tend(&self, name: &str) {
        let (mut allowance, mut began) = (0.0, Instant::now());
        loop {
            // A round that a slow store has drawn out earns the next one more moves.
            let last_round = began.elapsed().clamp(ROUND, LONGEST_CREDIT);
            let per_round =
                f64::from(self.failover.moves_per_second.get()) * last_round.as_secs_f64();
            began = Instant::now();
            allowance = (allowance + per_round).min(per_round.max(1.0));
            let lease = self.leases.cached(name);
            let mut due = self.errands_at(name, self.situation(name, lease.as_ref()));
            // Moves are paced, so that the survivors are not flooded.
            due.retain(|(home, errand)| {
                let is_paced = *errand == Errand::Move
                    || (*errand == Errand::Evict && home.value.stage != Stage::Leaving);
                let is_allowed = !is_paced || allowance >= 1.0;
                allowance -= f64::from(is_paced && is_allowed);
                is_allowed
            });
            let revoked = lease.filter(|lease| lease.value.revoked.is_some());
            let while_lost = &revoked.map(|lease| Write::check::<LeaseRecord>(name, lease.version));
            let errands = stream::iter(due).for_each_concurrent(ERRANDS_AT_ONCE, |(home, errand)| async move {
                if let Err(error) = self.run_errand(errand, &home, while_lost.clone()).await {
                    tracing::debug!(app = %home.value.report.id, ?errand, cause = ?error.message, "will try again");
                }
            });
            errands.await;
            sleep_until(began + ROUND).await;
        }
    }

    pub(crate) fn situation(&self, name: &str, lease: Option<&Stored<LeaseRecord>>) -> Situation {
        let presence = match lease.and_then(|lease| lease.value.revoked) {
            Some(since) => Presence::Lost { since },
            None if self.members.get(name).is_some_and(|member| member.is_present()) => {
                Presence::Answering
            }
            None => Presence::Away,
        };
        let controls = self.controls();
        let evacuated = controls.of(name).service == Service::Evacuated;
        let stock_nodes = lease.is_some_and(|lease| lease.value.stock_nodes);
        Situation {
            presence,
            evacuated,
            failover_held: controls.hold_failover,
            stock_nodes,
            now: now(),
        }
    }

    fn errands_at(&self, name: &str, situation: Situation) -> Vec<(Stored<Home>, Errand)> {
        let errand = |home: &Home| home.errand(situation, &self.failover);
        let due = self.by_priority(
            self.homes.matching(|home| home.subcluster == name && errand(home).is_some()),
        );
        due.into_iter()
            .filter_map(|home| errand(&home.value).map(|errand| (home, errand)))
            .collect()
    }

    /// By queue priority, then app priority, then age.
    pub(crate) fn by_priority(&self, mut homes: Vec<Stored<Home>>) -> Vec<Stored<Home>> {
        if homes.len() > 1 {
            let statuses = self
                .members
                .values()
                .map(|member| member.contact().status.queue_priorities.clone());
            let priorities: BTreeMap<_, _> = statuses.flatten().collect();
            homes.sort_by_cached_key(|home| {
                let report = &home.value.report;
                let of_queue = nearest(&priorities, &report.queue).map_or(0, |(_, it)| *it);
                (Reverse((of_queue, report.priority)), report.submitted, report.id)
            });
        }
        homes
    }

    async fn keep_house(&self) {
        let mut tidied = BTreeSet::new();
        loop {
            sleep(HOUSEKEEPING).await;
            let checks: Vec<_> =
                self.members.values().map(|member| self.find_forgotten_apps(member)).collect();
            join_all(checks).await;
            if let Err(error) = self.tidy(&mut tidied).await {
                tracing::debug!(cause = ?error.message, "will tidy later");
            }
        }
    }

    /// Drops ended apps' submissions, which hold credentials, and the oldest homes past the limit.
    async fn tidy(&self, tidied: &mut BTreeSet<AppId>) -> Result<(), YarnError> {
        let ended = self.homes.matching(|home| home.stage == Stage::Ended);
        let reports = ended.iter().map(|home| &home.value.report);
        let mut ended: Vec<_> = reports.map(|report| (report.finished, report.id)).collect();
        ended.sort_unstable();
        let ids = || ended.iter().map(|(_, id)| *id);
        let submissions = ids().filter(|id| !tidied.contains(id));
        let excess = ids().take(ended.len().saturating_sub(self.most_ended));
        let deletes: Vec<_> = submissions
            .map(|id| Write::delete::<Kept>(&id.to_string()))
            .chain(excess.map(|id| Write::delete::<Home>(&id.to_string())))
            .collect();
        for some in deletes.chunks(DELETES_AT_ONCE) {
            self.store.commit_each(some.into()).await.map_err(unavailable)?;
        }
        *tidied = ids().collect();
        Ok(())
    }
}
