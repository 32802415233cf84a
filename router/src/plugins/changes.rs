//! An administrator's changes: checked, stored, then rolled out.

use std::sync::Arc;
use std::time::Duration;

use creel_api::find_queue;
use creel_config::queue_scope;
use creel_daemon::now;
use creel_model::{ErrorKind, YarnError};
use creel_plugin_host::Component;
use creel_releases::api::{Deployment, Event, Outcome, Selector};
use creel_releases::{Kind, Release, Scope, Stage};
use futures_util::future::join_all;
use tokio::time::timeout;

use super::plan::{Author, removal};
use crate::Router;
use crate::member::Member;

const LONGEST_NAME: usize = 64;
/// How long a reply waits for the change to take effect everywhere.
const ROLLOUT_PATIENCE: Duration = Duration::from_secs(60);

fn refused(cause: impl ToString) -> YarnError {
    ErrorKind::Refused.because(cause.to_string())
}

fn author(name: &str) -> Author {
    Author { name: Some(name.into()), at: now() }
}

impl Router {
    pub(crate) async fn deploy(&self, asked: Deployment, by: &str) -> Result<Outcome, YarnError> {
        let Deployment { name, component, config, scope, stage } = asked;
        let read = tokio::task::spawn_blocking(move || Component::new(component.to_vec()));
        let component = Arc::new(read.await.map_err(refused)?.map_err(refused)?);
        let (kind, digest) = (component.kind(), component.digest().into());
        let scope = checked_scope(kind, scope)?;
        let release = Release { number: None, kind, name, scope, stage, digest, config };
        self.check_release(&release)?;

        let plugins = &self.plugins;
        let _compiled =
            plugins.loader.compile(&release, component.clone()).await.map_err(refused)?;
        let stored =
            plugins.edit(Some(&component), |plan| plan.deploy(release.clone(), &author(by)));
        Ok(self.roll_out(stored.await?).await)
    }

    pub(crate) async fn promote(&self, which: Selector, by: &str) -> Result<Outcome, YarnError> {
        let which = Selector { scope: checked_scope(which.kind, which.scope)?, ..which };
        let event = self.plugins.edit(None, |plan| plan.promote(&which, &author(by))).await?;
        Ok(self.roll_out(event).await)
    }

    pub(crate) async fn roll_back(&self, which: Selector, by: &str) -> Result<Outcome, YarnError> {
        let which = Selector { scope: checked_scope(which.kind, which.scope)?, ..which };
        let event = self.plugins.edit(None, |plan| plan.roll_back(&which, &author(by))).await?;
        Ok(self.roll_out(event).await)
    }

    /// Empties a seat, even of a plugin from `creel.toml`.
    pub(crate) async fn remove(&self, which: Selector, by: &str) -> Result<Outcome, YarnError> {
        let Selector { kind, name, scope } = which;
        if kind == Kind::Admission && name.is_none() {
            return Err(refused("name the link of the admission chain to remove"));
        }
        let scope = checked_scope(kind, scope)?;
        let mut running = self.places().await?.into_iter().flat_map(|place| place.plugins);
        let found = running.find(|it| {
            (it.kind, &it.scope, &it.stage) == (kind, &scope, &Stage::Live)
                && name.as_ref().is_none_or(|name| *name == it.name)
        });
        let found = found.ok_or_else(|| {
            refused(format!("no such {kind} plugin is live; `creel plugin list` shows what is"))
        })?;
        if found.is_default {
            return Err(refused(format!("{} is the default; deploy another instead", found.name)));
        }
        let release = removal(kind, found.name, scope);
        let event =
            self.plugins.edit(None, |plan| plan.deploy(release.clone(), &author(by))).await?;
        Ok(self.roll_out(event).await)
    }

    fn check_release(&self, release: &Release) -> Result<(), YarnError> {
        let Release { name, scope, stage, .. } = release;
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        if !(1..=LONGEST_NAME).contains(&name.len()) || !name.chars().all(allowed) {
            return Err(refused(format!(
                "{name:.80?} cannot name a plugin; with --name, give it up to {LONGEST_NAME} \
                 letters, digits, `-`, `_` and `.`"
            )));
        }
        if *stage == Stage::Removed {
            return Err(refused("a release is deployed as live, as a shadow or as a canary"));
        }
        let canary = release.canary().map(|canary| &canary.subcluster);
        for name in scope.subcluster.iter().chain(canary) {
            if release.kind == Kind::Scheduling && !release.schedules_in(Some(name)) {
                return Err(refused("a canary must be in the subcluster that its release is for"));
            }
            if self.member(name)?.is_stock() && release.kind == Kind::Scheduling {
                return Err(refused(format!("{name} is a Hadoop cluster, with its own scheduler")));
            }
        }
        scope.queue.as_ref().map_or(Ok(()), |queue| self.check_queue(release, queue))
    }

    /// A subcluster that is away may have the queue.
    fn check_queue(&self, release: &Release, queue: &str) -> Result<(), YarnError> {
        let mut members = self.members.values().filter(|it| release.schedules_in(Some(&it.name)));
        let may_have = |member: &Member| {
            !member.is_present() || find_queue(&member.contact().status.queues, queue).is_some()
        };
        match members.any(may_have) {
            true => Ok(()),
            false => {
                Err(refused(format!("there is no queue {queue:?}; `creel queues` lists them")))
            }
        }
    }

    async fn roll_out(&self, event: Event) -> Outcome {
        let (plugins, Event { action, kind, name, release, by, stage, digest, .. }) =
            (&self.plugins, &event);
        tracing::info!(?action, %kind, plugin = ?name, release, %stage, digest, ?by, "plugins changed");
        let mut waiting_for = Vec::new();
        if *kind == Kind::Scheduling {
            let each =
                self.members.values().filter(|member| !member.is_stock()).map(async |member| {
                    let done = timeout(ROLLOUT_PATIENCE, plugins.bring_up_to_date(member)).await;
                    (!done.unwrap_or(false)).then(|| member.name.clone())
                });
            waiting_for.extend(join_all(each).await.into_iter().flatten());
        } else if !matches!(timeout(ROLLOUT_PATIENCE, plugins.follow()).await, Ok(Ok(()))) {
            waiting_for.push(plugins.place.clone());
        }
        Outcome { event, waiting_for }
    }
}

fn checked_scope(kind: Kind, scope: Scope) -> Result<Scope, YarnError> {
    if kind != Kind::Scheduling && scope != Scope::default() {
        return Err(refused(format!(
            "{kind} is the same for the whole federation; only scheduling takes a subcluster or \
             a queue"
        )));
    }
    Ok(Scope { queue: queue_scope(scope.queue).map_err(refused)?, ..scope })
}
