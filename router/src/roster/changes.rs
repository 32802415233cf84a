//! Joining, labelling and leaving. Each returns once this router acts on the change.

use std::collections::BTreeMap;

use creel_config::SubclusterSettings;
use creel_model::{ErrorKind, YarnError};

use super::{Change, Listing, Roster};
use crate::Router;
use crate::home::Stage;

const MOST_SUBCLUSTERS: usize = 128;

impl Router {
    /// Replaces the settings of one that is a member already.
    pub(crate) async fn enrol(
        &self,
        name: &str,
        settings: SubclusterSettings,
    ) -> Result<(), YarnError> {
        settings.check(name).map_err(refused)?;
        if self.members.get(name).is_none() {
            // Had leaving lifted its drain, a router that heard of that first would send it apps.
            self.change_controls(|controls| _ = controls.subclusters.remove(name)).await?;
        }
        self.change_roster(|roster, listing| {
            let others = || listing.iter().filter(|(other, _)| *other != name);
            let shares_a_manager = |other: &SubclusterSettings| {
                other.managers.iter().any(|manager| settings.managers.contains(manager))
            };
            if let Some((other, _)) = others().find(|(_, other)| shares_a_manager(other)) {
                return Err(refused(format!("that manager belongs to subcluster {other}")));
            }
            let count = others().count() + 1;
            if count > MOST_SUBCLUSTERS {
                return Err(refused(format!(
                    "a federation has at most {MOST_SUBCLUSTERS} subclusters; let one leave first"
                )));
            }
            (self.check_size)(count).map_err(refused)?;
            roster.0.insert(name.into(), Change::Joined(settings.clone()));
            Ok(())
        })
        .await
    }

    /// `None` removes a label.
    pub(crate) async fn relabel(
        &self,
        name: &str,
        labels: &BTreeMap<String, Option<String>>,
    ) -> Result<(), YarnError> {
        self.member(name)?;
        self.change_roster(|roster, listing| {
            let gone = || refused(format!("subcluster {name} has left"));
            let mut settings = listing.get(name).ok_or_else(gone)?.clone();
            for (label, value) in labels {
                match value {
                    Some(value) => settings.labels.insert(label.clone(), value.clone()),
                    None => settings.labels.remove(label),
                };
            }
            settings.check(name).map_err(refused)?;
            let change = match roster.0.get(name) {
                Some(Change::Joined(_)) => Change::Joined(settings),
                _ => Change::Relabelled(settings.labels),
            };
            roster.0.insert(name.into(), change);
            Ok(())
        })
        .await
    }

    /// An app that lands there at the last moment fails over, as from a lost subcluster.
    pub(crate) async fn leave(&self, name: &str) -> Result<(), YarnError> {
        let member = self.member(name)?;
        let open =
            self.homes.matching(|home| home.subcluster == name && home.stage != Stage::Ended);
        if let Some(first) = open.first() {
            return Err(refused(format!(
                "subcluster {name} still has applications ({}, such as {}); run `creel subcluster \
                 drain {name}` and let them end, or `creel subcluster evacuate {name}`",
                open.len(),
                first.value.report.id
            )));
        }
        member.poll().await;
        if !member.is_stock() && member.is_present() && member.contact().status.used.memory_mb > 0 {
            return Err(refused(format!(
                "subcluster {name} still runs containers for other subclusters' applications; let \
                 them end, or run `creel subcluster evacuate {name}`"
            )));
        }
        self.change_roster(|roster, listing| {
            if listing.keys().all(|other| other == name) {
                return Err(refused(format!(
                    "{name} is the last subcluster; let another join first"
                )));
            }
            match self.members.configured.contains_key(name) {
                true => roster.0.insert(name.into(), Change::Left),
                false => roster.0.remove(name),
            };
            Ok(())
        })
        .await
    }

    async fn change_roster(
        &self,
        change: impl Fn(&mut Roster, &Listing) -> Result<(), YarnError>,
    ) -> Result<(), YarnError> {
        let members = &self.members;
        let changing = members.roster.update(Roster::NAME.into(), |roster| {
            let roster = roster.get_or_insert_default();
            let listing = roster.applied_to(&members.configured);
            change(roster, &listing)
        });
        changing.await??;
        members.roster.caught_up(Roster::NAME).await?;
        members.adopt_roster().await;
        Ok(())
    }
}

fn refused(cause: impl ToString) -> YarnError {
    ErrorKind::Refused.because(cause.to_string())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use creel_api::views::Service;
    use creel_config::Config;
    use creel_daemon::Metrics;
    use creel_protocol::{Dispatcher, Secret};
    use creel_releases::Loader;
    use creel_store::Memory;

    use super::*;
    use crate::controls::Controls;
    use crate::lone_peer::answer_with;

    #[tokio::test]
    async fn a_drain_outlasts_leaving_and_is_forgotten_on_joining() {
        answer_with(Dispatcher::new(Arc::new(())));
        let settings = |name| SubclusterSettings {
            managers: vec![format!("{name}:1").parse().unwrap()],
            ..Default::default()
        };
        let mut config = Config::default();
        config.subclusters.extend(["east", "west"].map(|name| (name.into(), settings(name))));
        let (store, secret, metrics) =
            (Arc::new(Memory::default()), Secret::new("s"), Metrics::default());
        let (keyring, loader) = (Default::default(), Loader::idle(&metrics));
        let router =
            Router::load(&config, store, &secret, &keyring, loader, &metrics).await.unwrap();

        let come_and_go = async {
            let drain = |controls: &mut Controls| {
                controls.subclusters.entry("west".into()).or_default().service = Service::Drained;
            };
            router.change_controls(drain).await.unwrap();
            router.leave("west").await.unwrap();
            assert_eq!(router.controls().of("west").service, Service::Drained);
            router.enrol("west", settings("west")).await.unwrap();
            assert_eq!(router.controls().of("west").service, Service::Serving);
        };
        tokio::select! {
            () = come_and_go => {}
            () = router.work() => unreachable!("it never ends"),
        }
    }
}
