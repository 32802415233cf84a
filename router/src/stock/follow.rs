//! Keeping the federation's records true of a member that tells it nothing.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use creel_api::federation::Renewal;
use creel_api::search::{Findings, Survey};
use creel_daemon::{now, scan};
use creel_model::{AppFilter, AppId, AppReport, ErrorKind, Time, YarnError, abridge};
use creel_protocol::Caller;
use futures_util::{StreamExt, stream};
use tokio::time::sleep;

use super::Stock;
use super::answers::Active;
use crate::Router;
use crate::home::{Home, LONGEST_NOTE, Stage};
use crate::member::Member;
use crate::mirror::Stored;

const RENEWALS_PER_LEASE: u32 = 5;
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const APPS_AT_ONCE: usize = 32;

impl Router {
    /// Renews a stock member's lease for as long as this router reaches it, so that it is lost
    /// once no router does. That lease fences nothing. Never ends, for a stock member.
    pub(crate) async fn vouch_for(&self, member: &Member) {
        let Some(stock) = &member.stock else { return };
        loop {
            let limit = self.controls().of(&member.name).active_apps.unwrap_or(self.most_active);
            stock.breaker.limit.store(limit, Relaxed);
            if member.is_present() {
                // A Creel manager may have had this name before.
                let lease = self.leases.cached(&member.name);
                let renewal = Renewal {
                    subcluster: member.name.clone(),
                    leader_since: lease.map_or(Time(0), |lease| lease.value.leader_since),
                    remaining: Duration::ZERO,
                    stock_nodes: true,
                    version: creel_model::VERSION.into(),
                };
                // Another router may have got in first.
                let _ = self.renew_lease(renewal).await;
            }
            sleep((self.failover.lease / RENEWALS_PER_LEASE).min(LONGEST_PAUSE)).await;
        }
    }

    /// Records how a stock member's apps fare, and stops those that are no longer its own.
    pub(crate) async fn follow_stock(
        &self,
        member: &Member,
        stock: &Stock,
    ) -> Result<(), YarnError> {
        let active = &member.active_in(stock)?;
        let held = self.homes.matching(|home| {
            home.subcluster == member.name
                && !matches!(home.stage, Stage::Delivering | Stage::Ended)
        });
        let live = active.apps(&Caller::Daemon, &AppFilter::live()).await?;
        let live: &BTreeMap<_, _> = &live.into_iter().map(|app| (app.id, app)).collect();
        // What fails is tried again in the next round.
        let strays = live.values().filter(|app| {
            self.homes.cached(&app.id.to_string()).is_some_and(|it| it.value.disowns(member))
        });
        let stops: Vec<_> = strays.map(|app| self.stop_stray(member, active, app)).collect();
        stream::iter(stops).buffer_unordered(APPS_AT_ONCE).count().await;
        let looks: Vec<_> = held.iter().map(|seen| self.follow_app(active, seen, live)).collect();
        stream::iter(looks).buffer_unordered(APPS_AT_ONCE).count().await;
        Ok(())
    }

    async fn stop_stray(
        &self,
        member: &Member,
        active: &Active<'_>,
        app: &AppReport,
    ) -> Result<(), YarnError> {
        let home = self.homes.fresh(&app.id.to_string()).await?;
        if home.is_some_and(|home| home.value.disowns(member)) {
            tracing::info!(app = %app.id, subcluster = %member.name, "stopping a stray copy");
            active.evict(app.id).await?;
        }
        Ok(())
    }

    async fn follow_app(
        &self,
        active: &Active<'_>,
        seen: &Stored<Home>,
        live: &BTreeMap<AppId, AppReport>,
    ) -> Result<(), YarnError> {
        let home = &seen.value;
        let report = match live.get(&home.report.id) {
            Some(report) if !home.is_behind(report) => return Ok(()),
            Some(report) => report.clone(),
            None => match active.report(&Caller::Daemon, home.report.id).await {
                Err(error) if error.kind == ErrorKind::AppNotFound => {
                    let is_lost = home.stage == Stage::Delivered;
                    return if is_lost { self.end_forgotten(seen).await } else { Ok(()) };
                }
                answer => answer?,
            },
        };
        self.record(active.subcluster, report).await.map(drop)
    }

    /// Gives the record as it then stands, if the router has one.
    async fn record(&self, subcluster: &str, report: AppReport) -> Result<Option<Home>, YarnError> {
        let hear = |home: &mut Option<Home>| {
            home.iter_mut().for_each(|home| home.follow(subcluster, &report));
            home.clone()
        };
        self.homes.update(report.id.to_string(), hear).await
    }

    /// What to show of an app that has ended on a stock member. An outcome is recorded first.
    pub(crate) async fn stock_outcome(
        &self,
        member: &Member,
        stock: &Stock,
        shown: AppReport,
    ) -> Result<(String, AppReport), YarnError> {
        // Hadoop blanks the diagnostics, which tell of a move, for a caller who may not view them.
        let home = match member.active_in(stock)?.report(&Caller::Daemon, shown.id).await {
            Ok(report) => self.record(&member.name, report).await?,
            Err(_) => self.homes.fresh(&shown.id.to_string()).await?.map(|it| it.value.clone()),
        };
        Ok(match home {
            Some(home) => (home.subcluster.clone(), home.last_report()),
            None => (member.name.clone(), shown),
        })
    }

    /// As a Creel manager's, but of the apps that ended in the `recorded` span it leaves out only
    /// those that came through a router.
    pub(crate) async fn survey_stock(
        &self,
        member: &Member,
        stock: &Stock,
        survey: Survey,
        recorded: Option<Range<Time>>,
    ) -> Result<Findings<AppReport>, YarnError> {
        let apps = member.active_in(stock)?.all_apps().await?;
        let is_counted_elsewhere = |app: &AppReport| {
            self.homes.cached(&app.id.to_string()).is_some_and(|home| {
                let ended = home.value.report.finished.zip(recorded.as_ref());
                home.value.subcluster != member.name
                    || ended.is_some_and(|(end, span)| span.contains(&end))
            })
        };
        let skipped: Vec<_> = apps.iter().map(is_counted_elsewhere).collect();
        let walk = move || {
            let own = apps.iter().zip(skipped).filter(|(_, skipped)| !skipped);
            survey.run(own.map(|(app, _)| app))
        };
        scan(walk).await
    }
}

impl Home {
    /// Whether a router sent the app to `member`, and has moved or ended it since.
    fn disowns(&self, member: &Member) -> bool {
        self.stock_homes.contains(&member.name)
            && (self.subcluster != member.name || self.stage == Stage::Ended)
    }

    fn is_behind(&self, report: &AppReport) -> bool {
        let gist = |it: &AppReport| (it.state, it.attempt, it.queue.clone(), it.priority);
        self.stage == Stage::Delivered && gist(&self.report) != gist(report)
    }

    /// While it is being delivered, an end may be a refusal, which whoever delivers it acts on.
    fn follow(&mut self, subcluster: &str, report: &AppReport) {
        if self.subcluster != subcluster || matches!(self.stage, Stage::Delivering | Stage::Ended) {
            return;
        }
        if report.state.is_final() {
            self.end(AppReport {
                diagnostics: abridge(report.diagnostics.clone(), LONGEST_NOTE),
                finished: report.finished.or(Some(now())),
                ..report.clone()
            });
        } else if self.is_behind(report) {
            self.take_report(report.clone());
        }
    }
}
