//! Makes each home record true, however its call was cut short.

use std::time::Duration;

use creel_api::member::{Deliver, GetActiveApps};
use creel_daemon::now;
use creel_model::{AppId, AppState, ErrorKind, FinalStatus, YarnError, abridge};
use creel_protocol::calls::{ForceKillApplication, GetApplicationReport};
use creel_protocol::{Caller, Kill};
use futures_util::{StreamExt, stream};

use crate::Router;
use crate::home::{Errand, Home, Stage};
use crate::homes::Claim;
use crate::member::Member;

const INTERVAL: Duration = Duration::from_secs(1);
const ERRANDS_AT_ONCE: usize = 256;
const LONGEST_NOTE: usize = 4096;

impl Router {
    /// `false` means that the home is away. The kill is then durable, and will be carried out.
    pub(crate) async fn kill(&self, caller: &Caller, kill: Kill) -> Result<bool, YarnError> {
        let claim = self.homes.claim(kill.app).await?;
        let home = claim.home();
        if home.as_ref().is_some_and(|home| home.stage == Stage::Ended) {
            return Ok(true);
        }
        let note = kill.diagnostics.clone().map(|note| abridge(note, LONGEST_NOTE));
        let error =
            match self.home_of(kill.app).await?.relay::<ForceKillApplication>(caller, kill).await {
                Ok(done) => return Ok(done),
                Err(error)
                    if matches!(error.kind, ErrorKind::Unavailable | ErrorKind::AppNotFound) =>
                {
                    error
                }
                Err(refusal) => return Err(refusal),
            };
        // Only the manager knows a queue's administrators, so others must wait for it.
        let by = caller.user().ok().map(String::from);
        let allowed =
            |home: &Home| *caller == Caller::Daemon || by.as_ref() == Some(&home.report.user);
        let home = home.filter(allowed).ok_or(error)?;
        if !matches!(home.stage, Stage::Killing { .. }) {
            claim.update(Home { stage: Stage::Killing { by, note }, ..home }).await?;
        }
        Ok(false)
    }

    pub(crate) async fn reconcile(&self, member: &Member) {
        loop {
            tokio::time::sleep(INTERVAL).await;
            let open = self
                .homes
                .matching(|home| home.subcluster == member.name && home.stage != Stage::Ended);
            if open.is_empty() {
                continue;
            }
            let Ok(active) = member.call::<GetActiveApps>(()).await else { continue };
            self.homes.note_states(&active);
            let apps = open
                .iter()
                .map(|home| (home, home.report.id, active.contains_key(&home.report.id)));
            let due: Vec<_> = apps
                .filter(|(home, _, active)| home.errand(*active).is_some())
                .map(|(_, id, active)| (id, active))
                .collect();
            stream::iter(due)
                .for_each_concurrent(ERRANDS_AT_ONCE, async |(id, is_active)| {
                    if let Err(error) = self.settle(member, id, is_active).await {
                        tracing::debug!(app = %id, cause = ?error.message, "will try again");
                    }
                })
                .await;
        }
    }

    async fn settle(&self, member: &Member, id: AppId, is_active: bool) -> Result<(), YarnError> {
        let claim = self.homes.claim(id).await?;
        let Some(home) = claim.home().filter(|home| home.subcluster == member.name) else {
            return Ok(());
        };
        let settled = match home.errand(is_active) {
            Some(Errand::Deliver) => deliver(&claim, member, home).await?,
            Some(Errand::Kill { by, note }) => kill(member, home, by, note).await?,
            Some(Errand::LearnOutcome) => learn_outcome(member, home).await?,
            None => return Ok(()),
        };
        claim.update(settled).await
    }
}

async fn deliver(claim: &Claim<'_>, member: &Member, home: Home) -> Result<Home, YarnError> {
    let Some(delivery) = claim.delivery().await? else {
        return Ok(failed(home, "Its submission is missing from the router's store.".into()));
    };
    match member.call::<Deliver>(delivery).await {
        Ok(()) => Ok(home.delivered()),
        Err(error) if error.kind == ErrorKind::Unavailable => Err(error),
        Err(refusal) => {
            Ok(failed(home, format!("Subcluster {} refused it: {refusal}", member.name)))
        }
    }
}

async fn kill(
    member: &Member,
    home: Home,
    by: Option<String>,
    note: Option<String>,
) -> Result<Home, YarnError> {
    let caller = by.map_or(Caller::Daemon, Caller::User);
    match member
        .relay::<ForceKillApplication>(&caller, Kill { app: home.report.id, diagnostics: note })
        .await
    {
        Ok(true) => learn_outcome(member, home).await,
        Ok(false) => Ok(home),
        Err(error) if error.kind == ErrorKind::AppNotFound => {
            let cause = "Killed before its subcluster had taken it.".into();
            Ok(home.ended_here(AppState::Killed, FinalStatus::Killed, cause, now()))
        }
        Err(error) => Err(error),
    }
}

async fn learn_outcome(member: &Member, home: Home) -> Result<Home, YarnError> {
    match member.call::<GetApplicationReport>(home.report.id).await {
        Ok(report) if report.state.is_final() => Ok(home.ended_as(report)),
        Ok(_) => Ok(home),
        Err(error) if error.kind == ErrorKind::AppNotFound => {
            let cause = format!(
                "Subcluster {} has no record of it, so how it ended is unknown.",
                member.name
            );
            Ok(home.ended_here(AppState::Failed, FinalStatus::Undefined, cause, now()))
        }
        Err(error) => Err(error),
    }
}

fn failed(home: Home, cause: String) -> Home {
    home.ended_here(AppState::Failed, FinalStatus::Failed, abridge(cause, LONGEST_NOTE), now())
}
