//! What failover will do, or would, in words for people.

use std::collections::BTreeMap;

use creel_api::views::{Evacuation, PlannedMove};
use creel_model::{AppFilter, AppId, Location, Resource, YarnError};
use creel_protocol::Caller;
use creel_protocol::calls::GetApplications;

use super::plan::{Errand, Presence};
use crate::Router;
use crate::home::Stage;

impl Router {
    /// What will become of an app whose subcluster is lost.
    pub(crate) fn wait_for_lost_home(&self, id: AppId) -> Option<String> {
        let home = self.homes.cached(&id.to_string())?;
        let (home, name) = (&home.value, &home.value.subcluster);
        let situation = self.situation(name, self.leases.cached(name).as_ref());
        let Presence::Lost { since } = situation.presence else { return None };
        let left = (since + self.failover.give_up_after - situation.now).as_secs();
        let waits = format!(
            "It waits for {name} to return, and fails in {left}s (`failover.give-up-after`)"
        );
        let fate = match (home.errand(situation, &self.failover), home.anchor(&self.failover)) {
            (Some(Errand::Move), _) => "It moves as soon as another subcluster can take it.".into(),
            _ if situation.failover_held => {
                "Failover is held; `creel failover resume` lifts that.".into()
            }
            (_, Some(anchor)) => format!("{waits}. It cannot move, because {anchor}."),
            _ if home.restarts_unasked(situation, &self.failover) => {
                "It restarts elsewhere after `failover.restart-delay`.".into()
            }
            _ => format!(
                "It may still be running there. {waits}; `creel subcluster evacuate {name}` would restart it elsewhere now."
            ),
        };
        Some(format!("Subcluster {name} is lost. {fate}"))
    }

    /// Sends each app, in the order that they would move, to the best subcluster that still has
    /// room for what it now uses.
    pub(crate) async fn preview_evacuation(&self, name: &str) -> Result<Evacuation, YarnError> {
        let member = self.member(name)?;
        self.poll_present_members().await;
        let reports = member
            .relay::<GetApplications>(&Caller::Daemon, AppFilter::live())
            .await
            .unwrap_or_default();
        let usage: BTreeMap<_, _> =
            reports.into_iter().map(|report| (report.id, report.usage.used)).collect();
        let mut room = BTreeMap::new();
        for member in self.members.values() {
            let status = &member.contact().status;
            *room.entry(&member.name).or_insert(status.capacity.clone()) -= &status.used;
        }

        let open = self.homes.matching(|home| {
            home.subcluster == name && !matches!(home.stage, Stage::Ended | Stage::Killing { .. })
        });
        let mut apps = Vec::new();
        for home in self.by_priority(open) {
            let (home, report) = (&home.value, &home.value.report);
            let Ok(delivery) = self.delivery_for(home).await else { continue };
            let master =
                delivery.submission.master_asks.iter().find(|ask| ask.location == Location::Any);
            let used = usage.get(&report.id).cloned().unwrap_or_default();
            let needs = used.max_each(master.map_or(&Resource::default(), |ask| &ask.size));

            let mut targets = self.candidates(&delivery).await.unwrap_or_default();
            targets.retain(|target| {
                target.name != name
                    && home.may_go_to(target)
                    && home.anchor(&self.failover).is_none()
            });
            let roomy = targets
                .iter()
                .find(|it| room.get(&it.name).is_some_and(|room| needs.fits_in(room)));
            let to = roomy.or(targets.first()).map(|target| &target.name);
            if let Some(room) = to.and_then(|to| room.get_mut(to)) {
                *room -= &needs;
            }
            let stays_because = home
                .anchor(&self.failover)
                .or(to.is_none().then_some("no other subcluster can take it"));
            apps.push(PlannedMove {
                id: report.id,
                user: report.user.clone(),
                queue: report.queue.clone(),
                to: to.cloned(),
                fits: roomy.is_some(),
                stays_because: stays_because.map(String::from),
                needs,
            });
        }
        Ok(Evacuation { fits: apps.iter().all(|app| app.fits || app.to.is_none()), apps })
    }
}
