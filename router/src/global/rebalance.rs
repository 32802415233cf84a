//! Moving apps that have not started.
//!
//! A move only marks the home record as leaving, if it is still as it was seen. From then on no
//! attempt is cleared to launch there, and failover's errands evict the app and deliver it anew.

use std::collections::BTreeSet;

use creel_api::views::Service;
use creel_daemon::now;
use creel_division::{Move, Waiter, choose_moves, is_due};
use creel_model::{AppId, AppState, Explanation, Resource, Submission, YarnError};
use creel_protocol::calls::GetApplicationReport;
use creel_queues::QueueConfig;
use futures_util::future::join_all;

use super::Survey;
use crate::Router;
use crate::home::{Home, Stage, Start};
use crate::member::Member;
use crate::mirror::Stored;

/// Waiting apps, each with a subcluster that the routing policy keeps it from.
pub(super) type Refusals = BTreeSet<(AppId, String)>;

impl Router {
    pub(super) fn waiting_apps(&self) -> Vec<Stored<Home>> {
        self.homes.matching(|home| {
            home.stage == Stage::Delivered && home.start == Start::NotYet && !home.report.unmanaged
        })
    }

    /// A subcluster's labels have changed, or placement chose a queue that may not run there.
    pub(super) async fn turn_away_misplaced(&self, waiting: &[Stored<Home>]) {
        let mut departures = Vec::new();
        for seen in waiting {
            let Home { subcluster, report, .. } = &seen.value;
            if self.members.get(subcluster).is_some_and(|it| !self.may_run(&report.queue, it)) {
                departures.push(self.send_off(seen, None));
            }
        }
        // One that fails is found again in the next round.
        join_all(departures).await;
    }

    pub(super) fn has_movers(&self, waiting: &[Stored<Home>]) -> bool {
        self.federation.rebalance
            && !self.controls().hold_failover
            && waiting.iter().any(|home| self.may_rebalance(&home.value))
    }

    fn may_rebalance(&self, home: &Home) -> bool {
        let chosen = format!("{}={}", Submission::SUBCLUSTER_TAG, home.subcluster);
        home.portable_master.is_some()
            && is_due(now() - home.since, home.rebalanced, self.federation.rebalance_after)
            && home.anchor(&self.failover).is_none()
            && !home.report.tags.contains(&chosen)
    }

    pub(super) async fn rebalance(
        &self,
        survey: &Survey<'_>,
        queues: Option<&QueueConfig>,
        waiting: Vec<Stored<Home>>,
        refusals: &mut Refusals,
    ) {
        let waiting = self.by_priority(waiting);
        let ids: BTreeSet<_> = waiting.iter().map(|home| home.value.report.id).collect();
        refusals.retain(|(app, _)| ids.contains(app));
        let mut moves = Vec::new();
        for (seen, target) in self.choose(survey, queues, &waiting, refusals) {
            moves.push(async move {
                let refusal = (seen.value.report.id, target.name.clone());
                (self.move_if_routed(seen, target).await == Ok(false)).then_some(refusal)
            });
        }
        refusals.extend(join_all(moves).await.into_iter().flatten());
    }

    fn choose<'a>(
        &self,
        survey: &Survey<'a>,
        queues: Option<&QueueConfig>,
        waiting: &'a [Stored<Home>],
        refusals: &Refusals,
    ) -> Vec<(&'a Stored<Home>, &'a Member)> {
        let unknown = Resource::default();
        // If its target refuses an app, it cannot go back to a drained subcluster.
        let (controls, members) = (self.controls(), survey.members.iter());
        let is_open = Vec::from_iter(members.clone().map(|member| {
            member.is_present() && controls.of(&member.name).service == Service::Serving
        }));
        let labelled = Vec::from_iter(members.map(|member| labelled_queues(member)));
        let (mut homes, mut waiters) = (Vec::new(), Vec::new());
        for seen in waiting {
            let Home { subcluster, report, portable_master, .. } = &seen.value;
            let site = survey.members.iter().position(|member| member.name == *subcluster);
            let Some(site) = site else { continue };
            let master = portable_master.as_ref().unwrap_or(&unknown);
            waiters.push(Waiter { site, queue: &report.queue, master });
            let is_free = is_open[site]
                && !labelled[site].contains(&report.queue)
                && self.may_rebalance(&seen.value);
            homes.push((seen, is_free));
        }
        let may_go = |Move { waiter, to }| {
            let (seen, is_free): (&Stored<Home>, bool) = homes[waiter];
            is_free && !refusals.contains(&(seen.value.report.id, survey.members[to].name.clone()))
        };
        let moves = choose_moves(&survey.sites, queues, &waiters, may_go);
        moves.into_iter().map(|it| (homes[it.waiter].0, survey.members[it.to])).collect()
    }

    /// Whether the routing policy allows the move.
    async fn move_if_routed(
        &self,
        seen: &Stored<Home>,
        target: &Member,
    ) -> Result<bool, YarnError> {
        let delivery = self.delivery_for(&seen.value).await?;
        let is_routed = self.candidates(&delivery).await?.iter().any(|it| it.name == target.name);
        if is_routed {
            self.send_off(seen, Some(target.name.clone())).await?;
        }
        Ok(is_routed)
    }

    /// Only its manager knows what its owner has changed since it was delivered.
    async fn send_off(
        &self,
        seen: &Stored<Home>,
        bound_for: Option<String>,
    ) -> Result<(), YarnError> {
        let mut home = seen.value.clone();
        let fresh =
            self.member(&home.subcluster)?.call::<GetApplicationReport>(home.report.id).await?;
        if fresh.queue != home.report.queue {
            home.report.queue = fresh.queue;
        } else if bound_for.is_some() && fresh.expires != home.report.expires {
            home.portable_master = None;
        } else {
            home.rebalanced += u32::from(bound_for.is_some());
            (home.stage, home.bound_for) = (Stage::Leaving, bound_for);
        }
        (home.report.state, home.report.priority) = (AppState::Accepted, fresh.priority);
        self.replace(seen, &home, None).await
    }

    /// Why an app that is between homes waits, unless a subcluster is at fault.
    pub(crate) fn wait_to_move(&self, id: AppId) -> Option<Explanation> {
        let home =
            self.homes.cached(&id.to_string()).filter(|it| it.value.stage == Stage::Leaving)?;
        let Home { subcluster, bound_for, report, .. } = &home.value;
        let (reason, message, setting) = match (self.allowed_members(&report.queue), bound_for) {
            (Err(refusal), _) => (
                "no-subcluster-allowed",
                format!("It waits because {refusal}."),
                Some("federation.queues"),
            ),
            (_, Some(to)) => (
                "moving",
                format!("It is moving from subcluster {subcluster} to {to}, which has room."),
                None,
            ),
            (_, None) => return None,
        };
        let (reason, setting) = (reason.into(), setting.map(String::from));
        Some(Explanation { reason, message, setting, suggested_value: None })
    }
}

/// Their apps wait for labelled nodes, whose room is not surveyed.
fn labelled_queues(member: &Member) -> BTreeSet<String> {
    let contact = member.contact();
    let labelled = contact.status.queues.iter().filter(|queue| queue.default_label.is_some());
    labelled.map(|queue| queue.path.clone()).collect()
}
