//! The scheduling plugins of one manager, as one policy.

mod composite;
mod judge;
mod notes;
mod shadow;

use std::cmp::Reverse;
use std::sync::{Arc, Mutex};

use arc_swap::ArcSwap;
use creel_config::PluginSettings;
use creel_daemon::{lock, now};
use creel_model::AppReport;
use creel_plugin_host::Kind;
use creel_policy::scheduling::SchedulingPolicy;
use creel_store::StoreError;

use self::composite::Composite;
use self::notes::Notes;
use crate::loaded::Loaded;
use crate::roster::Roster;
use crate::{Loader, Release, Shelf, Standing, Step, off_thread};

pub struct Scheduling {
    subcluster: Option<String>,
    loader: Arc<Loader>,
    roster: Roster<Loaded>,
    /// The bundled plugin for the queue file's kind of scheduler.
    default: ArcSwap<Loaded>,
    notes: Arc<Mutex<Notes>>,
}

impl Scheduling {
    /// Fails if a plugin in `settings` does not load.
    pub async fn start(
        settings: &PluginSettings,
        subcluster: Option<String>,
        default: &str,
        loader: Arc<Loader>,
    ) -> anyhow::Result<Self> {
        let mut plugins = settings.scheduling.clone();
        plugins.retain(|plugin| plugin.subcluster.is_none() || plugin.subcluster == subcluster);
        Ok(Self {
            roster: Roster::start(Kind::Scheduling, &plugins, &loader).await?,
            default: ArcSwap::from_pointee(loader.default(default).await?),
            notes: Arc::default(),
            subcluster,
            loader,
        })
    }

    /// Loads what is new in `deployed`, for the next [`policy`](Self::policy). Calls must not overlap.
    pub async fn follow(&self, deployed: &[Release], shelf: &Shelf) -> Result<(), StoreError> {
        self.roster.follow(deployed, &self.loader, shelf).await
    }

    /// Whether that changes the next [`policy`](Self::policy).
    pub async fn set_default(&self, name: &str) -> anyhow::Result<bool> {
        let differs = self.default.load().release.name != name;
        if differs {
            self.default.store(Arc::new(self.loader.default(name).await?));
        }
        Ok(differs)
    }

    /// A policy that is ready for a scheduler to take.
    pub async fn policy(&self) -> Box<dyn SchedulingPolicy> {
        let (contenders, shadows, notes) = (self.contenders(), self.shadows(), self.notes.clone());
        Box::new(off_thread(|| Composite::start(contenders, shadows, notes)).await)
    }

    /// The plugins in charge, any that were benched, and the shadows.
    pub fn standings(&self) -> Vec<Standing> {
        let contenders = self.contenders();
        let leading = in_charge(&contenders);
        let benched = contenders.iter().filter(|plugin| plugin.is_benched());
        let shadows = self.shadows();
        leading.into_iter().chain(benched).chain(&shadows).map(|plugin| plugin.standing()).collect()
    }

    pub fn canaries(&self) -> Vec<Arc<Release>> {
        let contenders = self.contenders();
        let canaries = contenders.iter().filter(|plugin| plugin.release.canary().is_some());
        canaries.map(|canary| canary.release.clone()).collect()
    }

    /// The latest of each question that concerned `app`. A scheduler asks nothing about an app
    /// that has no rival, and then one empty step names the plugin in charge.
    pub fn explain(&self, app: &AppReport) -> Vec<Step> {
        let notes = lock(&self.notes).about(app.id);
        let steps = notes.map(|notes| notes.steps()).filter(|steps| !steps.is_empty());
        steps.unwrap_or_else(|| {
            let contenders = self.contenders();
            let mut leading = in_charge(&contenders).into_iter().map(|plugin| &plugin.release);
            let owner = leading.find(|release| release.scope.covers_queue(&app.queue));
            owner.map(|release| Step::new(release, now(), &(), Ok(&()))).into_iter().collect()
        })
    }

    /// A queue belongs to the first of these that covers it and is not benched.
    fn contenders(&self) -> Vec<Arc<Loaded>> {
        let (seats, here) = (self.roster.seats(), self.subcluster.as_deref());
        let each = seats.iter().flat_map(|seat| seat.canary_of(here).into_iter().chain(&seat.live));
        let mut contenders: Vec<_> = each.cloned().collect();
        contenders.sort_by_key(|plugin| {
            let scope = &plugin.release.scope;
            Reverse((scope.depth(), plugin.release.canary().is_some(), scope.subcluster.is_some()))
        });
        contenders.push(self.default.load_full());
        contenders
    }

    fn shadows(&self) -> Vec<Arc<Loaded>> {
        let seats = self.roster.seats();
        let trials = seats.iter().flat_map(|seat| &seat.trial);
        trials.filter(|trial| trial.release.canary().is_none()).cloned().collect()
    }
}

/// The first working contender for each queue that has any.
fn in_charge(contenders: &[Arc<Loaded>]) -> Vec<&Arc<Loaded>> {
    let mut leading: Vec<&Arc<Loaded>> = Vec::new();
    for plugin in contenders.iter().filter(|plugin| !plugin.is_benched()) {
        if leading.iter().all(|other| other.release.scope.queue != plugin.release.scope.queue) {
            leading.push(plugin);
        }
    }
    leading
}
