//! What a submission meets on its way in: group mapping, the admission chain, and routing.

mod admission;
mod cache;
mod groups;
mod routing;
mod runner;
mod turns;

use std::sync::{Arc, Mutex};

use creel_config::{GroupCache, PluginSettings};
use creel_daemon::{lock, now};
use creel_model::{AppId, Submission, YarnError};
use creel_plugin_host::Kind;
use creel_policy::{AdmissionRequest, Fault, RoutingRequest};
use creel_store::StoreError;
use serde::Serialize;
use tokio::sync::Semaphore;

use self::groups::Mapper;
use self::runner::{Question, Runner};
use crate::journal::Journal;
use crate::loaded::Loaded;
use crate::roster::{Roster, Seat};
use crate::{Loader, Release, Shelf, Standing, Step, Trace};

/// Questions that wait for shadows. Past it, shadows miss some.
const MOST_SHADOW_QUESTIONS: usize = 256;

pub struct Gate {
    loader: Arc<Loader>,
    group_mapping: Roster<Mapper>,
    default_mapping: Arc<Mapper>,
    cache_times: GroupCache,
    admission: Roster<Runner<AdmissionRequest>>,
    routing: Roster<Runner<RoutingRequest>>,
    default_routing: Arc<Runner<RoutingRequest>>,
    journal: Arc<Mutex<Journal>>,
    shadow_room: Arc<Semaphore>,
}

/// A submission that the gate allows.
pub struct Passed {
    pub groups: Vec<String>,
    /// As amended.
    pub submission: Submission,
}

impl Gate {
    /// Fails if a plugin in `settings` does not load.
    pub async fn start(settings: &PluginSettings, loader: Arc<Loader>) -> anyhow::Result<Self> {
        let (mapping, routing) =
            tokio::try_join!(loader.default("os-groups"), loader.default("least-loaded"))?;
        Ok(Self {
            group_mapping: Roster::start(Kind::GroupMapping, &settings.group_mapping, &loader)
                .await?,
            default_mapping: Arc::new(mapping.into()),
            cache_times: settings.group_cache(),
            admission: Roster::start(Kind::Admission, &settings.admission, &loader).await?,
            routing: Roster::start(Kind::Routing, &settings.routing, &loader).await?,
            default_routing: Arc::new(routing.into()),
            journal: Arc::default(),
            shadow_room: Arc::new(Semaphore::new(MOST_SHADOW_QUESTIONS)),
            loader,
        })
    }

    /// Loads what is new in `deployed`, and swaps it in. Calls must not overlap.
    pub async fn follow(&self, deployed: &[Release], shelf: &Shelf) -> Result<(), StoreError> {
        self.group_mapping.follow(deployed, &self.loader, shelf).await?;
        self.admission.follow(deployed, &self.loader, shelf).await?;
        self.routing.follow(deployed, &self.loader, shelf).await
    }

    /// Refuses a newcomer that would wait long for a plugin that every submission meets. A slow
    /// group mapping holds up only the users who are not in its cache.
    pub fn check_keeps_up(&self) -> Result<(), YarnError> {
        let (chain, routing) = (self.admission.seats(), self.routing.seats());
        chain.iter().flat_map(|link| &link.live).try_for_each(|link| link.check_keeps_up())?;
        let mut routing = routing.iter().flat_map(|seat| &seat.live).chain([&self.default_routing]);
        routing.try_for_each(|runner| runner.check_keeps_up())
    }

    /// Finds the user's groups, and runs the admission chain. Both fail closed.
    /// The canaries of the subcluster `bound_for` decide in place of the live plugins.
    pub async fn pass(
        &self,
        user: &str,
        submission: Submission,
        bound_for: Option<&str>,
    ) -> Result<Passed, YarnError> {
        let groups = self.groups_for(submission.id, user, bound_for).await?;
        let submission = self.admit(submission, user, &groups, bound_for).await?;
        Ok(Passed { groups, submission })
    }

    /// The subclusters for which [`pass`](Self::pass) has a canary.
    pub fn canary_subclusters(&self) -> Vec<String> {
        let (mapping, chain) = (self.group_mapping.seats(), self.admission.seats());
        let mapping = mapping.iter().flat_map(|seat| &seat.trial).map(|trial| trial.loaded());
        let chain = chain.iter().flat_map(|seat| &seat.trial).map(|trial| &trial.loaded);
        let canaries = mapping.chain(chain).filter_map(|loaded| loaded.release.canary());
        canaries.map(|canary| canary.subcluster.clone()).collect()
    }

    /// What is running, in the order that a submission meets it.
    pub fn standings(&self) -> Vec<Standing> {
        let mut all = standings(self.group_mapping.seats().first(), Some(&self.default_mapping));
        all.extend(self.admission.seats().iter().flat_map(|link| standings(Some(link), None)));
        all.extend(standings(self.routing.seats().first(), Some(&self.default_routing)));
        all
    }

    pub fn trace(&self, app: AppId) -> Option<Trace> {
        lock(&self.journal).trace(app)
    }

    /// The traces that have grown since the last call.
    pub fn take_new_traces(&self) -> Vec<Trace> {
        lock(&self.journal).take_changed()
    }

    /// Asks, and writes the exchange in the journal.
    async fn consult<Q: Question>(
        &self,
        app: AppId,
        runner: &Runner<Q>,
        question: &Q,
    ) -> Result<Q::Answer, Fault> {
        let answer = runner.ask(question).await;
        record(&self.journal, app, &runner.loaded, question, &answer);
        answer
    }

    /// Asks `shadow` too, with nobody waiting for it.
    fn second_opinion<Q: Question>(
        &self,
        app: AppId,
        shadow: Option<&Arc<Runner<Q>>>,
        question: &Q,
        live: &Q::Answer,
    ) {
        let Some(runner) = shadow.cloned() else { return };
        let (loaded, asked) = (runner.loaded.clone(), question.clone());
        self.compare(app, loaded, question, live, async move { runner.ask(&asked).await });
    }

    fn compare<Q: Question>(
        &self,
        app: AppId,
        shadow: Arc<Loaded>,
        question: &Q,
        live: &Q::Answer,
        answer: impl Future<Output = Result<Q::Answer, Fault>> + Send + 'static,
    ) {
        let Ok(room) = self.shadow_room.clone().try_acquire_owned() else { return };
        let (journal, question, live) = (self.journal.clone(), question.clone(), live.clone());
        tokio::spawn(async move {
            let (_room, answer) = (room, answer.await);
            record(&journal, app, &shadow, &question, &answer);
            let differs = answer.as_ref().ok() != Some(&live);
            shadow.note_comparison(differs.then(|| {
                let answer = answer.map_or_else(|fault| fault.message, |answer| json(&answer));
                format!("{app}: live {}; shadow {answer}", json(&live))
            }));
        });
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

fn record<Q: Question>(
    journal: &Mutex<Journal>,
    app: AppId,
    plugin: &Loaded,
    question: &Q,
    answer: &Result<Q::Answer, Fault>,
) {
    let step = Step::new(&plugin.release, now(), question, answer.as_ref());
    lock(journal).add(app, step);
}

/// The plugin in charge, any that were benched ahead of it, and the one on trial.
fn standings<P: AsRef<Loaded>>(seat: Option<&Seat<P>>, default: Option<&Arc<P>>) -> Vec<Standing> {
    let standing = |plugin: &Arc<P>| P::as_ref(plugin).standing();
    let mut all: Vec<_> =
        seat.iter().flat_map(|seat| &seat.live).chain(default).map(standing).collect();
    all.truncate(all.iter().take_while(|standing| standing.tally.benched).count() + 1);
    all.extend(seat.iter().flat_map(|seat| &seat.trial).map(standing));
    all
}
