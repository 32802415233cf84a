//! Carrying out what the plan says. An errand that fails is planned again in the next round.

use std::sync::Arc;

use creel_api::member::{Delivery, Evict, GetActiveApps, Holds, Receipt};
use creel_daemon::now;
use creel_model::{AppState, ErrorKind, FinalStatus, YarnError, abridge};
use creel_protocol::calls::ForceKillApplication;
use creel_protocol::{Caller, Kill};
use creel_store::Write;

use super::plan::Errand;
use crate::Router;
use crate::home::{Home, Kept, LONGEST_NOTE, Stage, Start};
use crate::member::Member;
use crate::mirror::{Stored, replacing, unavailable};

impl Router {
    /// `while_lost` makes a change hold only if the subcluster has not returned meanwhile.
    pub(super) async fn run_errand(
        &self,
        errand: Errand,
        seen: &Stored<Home>,
        while_lost: Option<Write>,
    ) -> Result<(), YarnError> {
        let mut home = seen.value.clone();
        match errand {
            Errand::Deliver => return self.redeliver(seen).await,
            Errand::Kill => return self.press_kill(seen).await,
            Errand::Evict => return self.evict(seen).await,
            Errand::Move => return self.move_away(seen, while_lost).await,
            Errand::EndKilled => {
                let cause = format!("Killed while subcluster {} was lost.", home.subcluster);
                home.end_here(AppState::Killed, FinalStatus::Killed, cause, now());
            }
            Errand::GiveUp => {
                let cause = format!(
                    "Subcluster {} has been lost for {:?} (`failover.give-up-after`), and this application's failover mode keeps it from moving.",
                    home.subcluster, self.failover.give_up_after
                );
                home.end_here(AppState::Failed, FinalStatus::Failed, cause, now());
            }
        }
        self.replace(seen, &home, while_lost).await?;
        if errand == Errand::GiveUp {
            self.timeline.gave_up(home.report.id, &home.subcluster);
        }
        Ok(())
    }

    pub(crate) async fn replace(
        &self,
        seen: &Stored<Home>,
        home: &Home,
        condition: Option<Write>,
    ) -> Result<(), YarnError> {
        let writes = [replacing(Some(seen), &home.name(), home)?].into_iter().chain(condition);
        let writes = writes.chain(self.leftover_of(home).await?);
        self.store.commit(writes.collect()).await.map_err(unavailable)
    }

    /// The submission as its present home should get it.
    pub(crate) async fn delivery_for(&self, home: &Home) -> Result<Delivery, YarnError> {
        let kept = self.store.read::<Kept>(&home.name()).await.map_err(unavailable)?;
        let Kept(kept) = kept.ok_or_else(|| ErrorKind::Unavailable.because("the app has ended"))?;
        let mut delivery = Arc::unwrap_or_clone(kept);
        // It may have been moved to another queue, or given another priority, since it was submitted.
        if home.report.state != AppState::Submitted {
            delivery.submission.queue = home.report.queue.clone();
            delivery.submission.priority = Some(home.report.priority);
        }
        Ok(Delivery { past: home.past.clone(), ..delivery })
    }

    async fn next_home(&self, home: &Home, delivery: &Delivery) -> Result<&Member, YarnError> {
        let mut ranked = self.candidates(delivery).await?;
        ranked.sort_by_key(|member| home.bound_for.as_ref() != Some(&member.name));
        let found = ranked
            .into_iter()
            .find(|member| home.may_go_to(member) && self.may_run(&home.report.queue, member));
        found.ok_or_else(|| ErrorKind::Unavailable.because("no subcluster can take it"))
    }

    async fn move_away(
        &self,
        seen: &Stored<Home>,
        while_lost: Option<Write>,
    ) -> Result<(), YarnError> {
        let mut home = seen.value.clone();
        let delivery = self.delivery_for(&home).await?;
        let target = self.next_home(&home, &delivery).await?;
        target.note_sent();
        home.move_to(&target.name, now());
        self.replace(seen, &home, while_lost).await?;
        tracing::info!(app = %home.report.id, from = %seen.value.subcluster, to = %target.name, "moved");
        self.timeline.moved(home.report.id, &seen.value.subcluster, &target.name);
        let is_rebalanced = seen.value.bound_for.is_some();
        let moves = if is_rebalanced { &self.global.rebalanced } else { &self.gauges.moves };
        moves.with_label_values(&[&seen.value.subcluster]).inc();
        self.deliver(target, Delivery { past: home.past, ..delivery }.into()).await.map(drop)
    }

    /// The record says `Leaving` first, so that the manager can start no further attempt.
    async fn evict(&self, seen: &Stored<Home>) -> Result<(), YarnError> {
        let home = &seen.value;
        if home.stage != Stage::Leaving {
            self.next_home(home, &self.delivery_for(home).await?).await?;
            return self.replace(seen, &Home { stage: Stage::Leaving, ..home.clone() }, None).await;
        }
        if self
            .member(&home.subcluster)?
            .call::<Evict>((home.report.id, home.past.generation))
            .await?
        {
            self.move_away(seen, None).await?;
        }
        Ok(())
    }

    /// The app has been acknowledged, so it waits out a full subcluster. It fails only if every
    /// subcluster refuses it for good.
    async fn redeliver(&self, seen: &Stored<Home>) -> Result<(), YarnError> {
        let mut home = seen.value.clone();
        let member = self.member(&home.subcluster)?;
        let delivery = Arc::new(self.delivery_for(&home).await?);
        let refusal = match self.deliver(member, delivery.clone()).await {
            Ok(Receipt::Taken(_)) => return Ok(()),
            Ok(Receipt::Full(refusal)) => refusal,
            Err(error) if error.kind == ErrorKind::Unavailable => return Err(error),
            Err(refusal) => {
                home.refused_by.insert(member.name.clone());
                refusal.message
            }
        };
        let refusal =
            abridge(format!("Subcluster {} refused it: {refusal}", member.name), LONGEST_NOTE);
        let other =
            self.next_home(&home, &delivery).await.ok().filter(|other| other.name != member.name);
        let out_of_time = other.is_none()
            && !home.refused_by.is_empty()
            && now() - home.since >= self.failover.give_up_after;
        let refuses = |member: &Member| {
            home.refused_by.contains(&member.name) || !self.may_run(&home.report.queue, member)
        };
        if out_of_time || self.members.values().all(refuses) {
            home.end_here(AppState::Failed, FinalStatus::Failed, refusal, now());
        } else if let Some(other) = other.filter(|other| other.contact().status.full.is_none()) {
            other.note_sent();
            home.move_to(&other.name, now());
        } else if home.report.diagnostics.is_empty() {
            home.report.diagnostics = refusal;
        }
        if home == seen.value { Ok(()) } else { self.replace(seen, &home, None).await }
    }

    /// The manager announces the outcome, which ends the record.
    async fn press_kill(&self, seen: &Stored<Home>) -> Result<(), YarnError> {
        let mut home = seen.value.clone();
        let Stage::Killing { by, note } = home.stage.clone() else { return Ok(()) };
        let kill = Kill { app: home.report.id, diagnostics: note };
        let member = self.member(&home.subcluster)?;
        // The routers have allowed it, and a stock member's own ACLs may not.
        let was_sent_to_stock = home.stock_homes.contains(&member.name);
        let caller = by.filter(|_| !was_sent_to_stock).map_or(Caller::Daemon, Caller::User);
        match member.relay::<ForceKillApplication>(&caller, kill).await {
            Err(error) if error.kind == ErrorKind::AppNotFound => {
                home.end_here(
                    AppState::Killed,
                    FinalStatus::Killed,
                    "Killed between subclusters.".into(),
                    now(),
                );
                self.replace(seen, &home, None).await
            }
            answer => answer.map(drop),
        }
    }

    /// Finds apps that a manager took and no longer has, as after the loss of its store.
    pub(super) async fn find_forgotten_apps(&self, member: &Member) -> Result<(), YarnError> {
        if let Some(stock) = &member.stock {
            return self.follow_stock(member, stock).await;
        }
        let mut held = self
            .homes
            .matching(|home| home.subcluster == member.name && home.stage == Stage::Delivered);
        if held.is_empty() {
            return Ok(());
        }
        let active = member.call::<GetActiveApps>(()).await?;
        held.retain(|home| !active.contains(&home.value.report.id));
        for seen in held {
            let mut home = seen.value.clone();
            // On a busy manager, most have just ended.
            let is_outdated = self.homes.cached(&home.name()).is_none_or(|it| it != seen);
            if is_outdated || member.call::<Holds>(home.report.id).await? {
                continue;
            }
            if home.start == Start::NotYet && !home.report.unmanaged {
                home.move_to(&member.name, now());
                self.replace(&seen, &home, None).await?;
            } else {
                self.end_forgotten(&seen).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn end_forgotten(&self, seen: &Stored<Home>) -> Result<(), YarnError> {
        let mut home = seen.value.clone();
        let name = &home.subcluster;
        let cause = format!("Subcluster {name} has no record of it, so how it ended is unknown.");
        home.end_here(AppState::Failed, FinalStatus::Undefined, cause, now());
        self.replace(seen, &home, None).await
    }
}
