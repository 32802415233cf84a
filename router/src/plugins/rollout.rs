//! Keeps managers up to date, and rolls back the releases that do harm.

use creel_daemon::now;
use creel_model::{ErrorKind, YarnError};
use creel_releases::api::Place;
use creel_releases::member::{OfferRollout, PutChunk, Report, Wait};
use creel_releases::{Chunk, Release, Standing};
use humantime::format_duration;

use super::{Plugins, TICK, unavailable};
use crate::member::Member;

impl Plugins {
    pub(super) async fn tend_manager(&self, member: &Member) {
        while !member.is_stock() {
            match self.offer(member).await {
                Ok(Report { plugins, waits, .. }) => {
                    let place = Place { place: member.name.clone(), problem: None, plugins };
                    self.withdraw_harmful(&[place], &waits).await;
                }
                Err(error) => tracing::debug!(cause = ?error.message, "will offer plugins again"),
            }
            tokio::time::sleep(TICK).await;
        }
    }

    /// `false` if the manager is away. It waits while the manager compiles.
    pub(super) async fn bring_up_to_date(&self, member: &Member) -> bool {
        let wanted = self.plan.load().revision;
        while let Ok(report) = self.offer(member).await {
            if report.revision >= wanted {
                return true;
            }
            tokio::time::sleep(TICK / 10).await;
        }
        false
    }

    /// Offers the latest plan known, and sends the components that the manager lacks.
    pub(super) async fn offer(&self, member: &Member) -> Result<Report, YarnError> {
        let _turn = member.plugin_turn.lock().await;
        let rollout = self.plan.load().rollout_for(&member.name);
        let report = member.call::<OfferRollout>(rollout.clone()).await?;
        if report.missing.is_empty() {
            return Ok(report);
        }
        for digest in &report.missing {
            let component =
                self.shelf.get(digest).await.map_err(unavailable)?.ok_or_else(|| {
                    ErrorKind::Unavailable
                        .because(format!("the store has lost the component {digest}"))
                })?;
            for chunk in Chunk::split(digest, &component) {
                member.call::<PutChunk>(chunk).await?;
            }
        }
        member.call::<OfferRollout>(rollout).await
    }

    pub(super) async fn withdraw_harmful(&self, places: &[Place], waits: &[Wait]) {
        for release in &self.plan.load_full().releases {
            let (Some(number), Some(cause)) = (release.number, harm(release, places, waits)) else {
                continue;
            };
            let Release { kind, name, .. } = release;
            match self.edit(None, |plan| plan.withdraw(number, &cause, now())).await {
                Ok(_) => {
                    self.withdrawals.with_label_values(&[kind.as_str()]).inc();
                    tracing::error!(%kind, plugin = ?name, release = number, ?cause, "rolled back");
                }
                Err(error) => tracing::warn!(cause = ?error.message, "did not roll a release back"),
            }
        }
    }
}

/// The grounds for rolling `release` back, if there are any.
fn harm(release: &Release, places: &[Place], waits: &[Wait]) -> Option<String> {
    let standings = || {
        let all = places.iter().flat_map(|at| at.plugins.iter().map(|it| (&at.place, it)));
        all.filter(|(_, it): &(_, &Standing)| it.release == release.number)
    };
    if let Some((place, broken)) = standings().find(|(_, it)| it.tally.benched) {
        return Some(format!("in {place}, {}", broken.tally.last_fault.as_deref()?));
    }
    let canary = release.canary()?;
    let denials: u64 = standings().map(|(_, it)| it.tally.denials).sum();
    if denials > canary.max_denials {
        let limit = canary.max_denials;
        return Some(format!("the canary's denials reached {denials}, and its limit is {limit}"));
    }
    let mut own = waits.iter().filter(|wait| Some(wait.release) == release.number);
    own.find(|wait| wait.lasted > canary.max_wait).map(|wait| {
        let limit = format_duration(canary.max_wait);
        format!("{} waited longer than the canary's limit of {limit}", wait.of)
    })
}
