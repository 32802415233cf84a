//! Plugin releases. The plan is one record in the federation store: any router changes it by
//! compare-and-swap, every router follows it, and each offers it to the managers.

mod changes;
mod door;
mod plan;
mod reports;
mod rollout;
#[cfg(test)]
mod tests;
mod traces;

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use creel_config::Config;
use creel_daemon::{Metrics, now};
use creel_model::YarnError;
use creel_plugin_host::Component;
use creel_releases::api::Event;
use creel_releases::{Chunk, Gate, Kind, Loader, Shelf};
use creel_store::{Format, Record, Store, StoreError, Write};
use futures_util::StreamExt;
use futures_util::future::OptionFuture;
use prometheus::IntCounterVec;
use tokio::sync::Mutex;

use self::plan::Plan;
use crate::Router;
use crate::mirror::unavailable;
use crate::swap::update_with;

pub(crate) const FORMATS: [Format; 3] =
    [Format::of::<Plan>(), Format::of::<reports::RouterReport>(), Format::of::<traces::Stored>()];

const PLAN: &str = "plan";
/// Between two looks at how plugins fare, and two tries at what failed.
const TICK: Duration = Duration::from_secs(1);
const PRUNING_INTERVAL: Duration = Duration::from_mins(10);

pub(crate) struct Plugins {
    pub gate: Gate,
    /// Tells this router from the others.
    place: String,
    loader: Arc<Loader>,
    store: Arc<dyn Store>,
    shelf: Shelf,
    /// The latest that this router has read.
    plan: ArcSwap<Plan>,
    /// The one that the gate runs. It is locked while the next is loaded.
    followed: Mutex<Arc<Plan>>,
    /// Spares the store a race among this router's own changes.
    editing: Mutex<()>,
    withdrawals: IntCounterVec,
}

impl Plugins {
    /// Returns once the gate runs what is deployed, so that no submission slips by.
    pub async fn start(
        config: &Config,
        store: Arc<dyn Store>,
        loader: Arc<Loader>,
        metrics: &Metrics,
    ) -> anyhow::Result<Self> {
        let withdrawals = metrics.counter(
            "creel_plugin_rollbacks_total",
            "Releases that this router rolled back by itself.",
            &["kind"],
        );
        Kind::ALL.iter().for_each(|kind| withdrawals.with_label_values(&[kind.as_str()]).reset());
        let host = nix::unistd::gethostname()?;
        let plugins = Self {
            gate: Gate::start(&config.plugins, loader.clone()).await?,
            place: format!("router {} ({})", host.display(), config.router.http),
            loader,
            shelf: Shelf::new(store.clone()),
            store,
            plan: ArcSwap::default(),
            followed: Mutex::default(),
            editing: Mutex::default(),
            withdrawals,
        };
        if plugins.read_plan().await?.revision == 0 {
            plugins.edit(None, |_| Ok(())).await?;
        }
        plugins.follow().await?;
        Ok(plugins)
    }

    pub async fn history(&self) -> Result<Vec<Event>, YarnError> {
        Ok(self.read_plan().await.map_err(unavailable)?.history.iter().cloned().collect())
    }

    /// Every router asks the source afresh.
    pub async fn refresh_groups(&self) -> Result<(), YarnError> {
        let count = |plan: &mut Plan| {
            plan.group_refreshes += 1;
            Ok(())
        };
        self.edit(None, count).await?;
        self.follow().await.map_err(unavailable)
    }

    /// Changes the stored plan. `component` is stored too, unless it is there already.
    async fn edit<T>(
        &self,
        component: Option<&Component>,
        change: impl Fn(&mut Plan) -> Result<T, YarnError>,
    ) -> Result<T, YarnError> {
        let claim = || async {
            OptionFuture::from(component.map(|component| self.shelve(component))).await.transpose()
        };
        // Stored before the turn is taken, so that an upload holds up no rollback.
        claim().await.map_err(unavailable)?;
        let _turn = self.editing.lock().await;
        let revise = |stored: &mut Option<Plan>| {
            let mut plan = stored.clone().unwrap_or_default();
            let outcome = change(&mut plan)?;
            plan.revise(now());
            Ok((outcome, stored.insert(plan).clone()))
        };
        let revised: Result<_, YarnError> = update_with(&*self.store, PLAN, claim, revise).await?;
        let (outcome, plan) = revised?;
        self.learn(plan);
        Ok(outcome)
    }

    async fn shelve(&self, component: &Component) -> Result<Write, StoreError> {
        if let Some(claim) = self.shelf.claim(component.digest()).await? {
            return Ok(claim);
        }
        for chunk in Chunk::split(component.digest(), component.bytes()) {
            self.shelf.put(&chunk).await?;
        }
        self.shelf.claim(component.digest()).await?.ok_or(StoreError::Conflict)
    }

    async fn read_plan(&self) -> Result<Arc<Plan>, StoreError> {
        Ok(self.learn(self.store.read(PLAN).await?.unwrap_or_default()))
    }

    /// Returns the latest known, since reads can finish out of order.
    fn learn(&self, plan: Plan) -> Arc<Plan> {
        let plan = Arc::new(plan);
        self.plan.rcu(|known| if known.revision < plan.revision { &plan } else { known }.clone());
        self.plan.load_full()
    }

    /// Makes the gate run the latest plan known.
    async fn follow(&self) -> Result<(), StoreError> {
        let mut followed = self.followed.lock().await;
        let plan = self.plan.load_full();
        if plan.group_refreshes != followed.group_refreshes {
            self.gate.forget_groups();
        }
        if plan.releases != followed.releases {
            self.gate.follow(&plan.releases, &self.shelf).await?;
        }
        *followed = plan;
        Ok(())
    }

    async fn follow_store(&self) {
        let mut changes = self.store.watch(Plan::FOLDER).ready_chunks(usize::from(u8::MAX));
        // An upload that was abandoned expires with no change to the plan.
        while tokio::time::timeout(PRUNING_INTERVAL, changes.next()).await != Ok(None) {
            while let Err(error) = self.catch_up().await {
                tracing::warn!(%error, "cannot follow the plugin releases; will try again");
                tokio::time::sleep(TICK).await;
            }
        }
    }

    async fn catch_up(&self) -> Result<(), StoreError> {
        let releases = async { Ok(self.read_plan().await?.releases.clone()) };
        let pruned = self.shelf.prune(releases).await;
        self.follow().await.and(pruned)
    }
}

impl Router {
    /// Never returns.
    pub(crate) async fn tend_plugins(&self) {
        let plugins = &self.plugins;
        let managers = self.members.each(|member| plugins.tend_manager(member));
        tokio::join!(plugins.follow_store(), plugins.tend_gate(), managers);
    }
}
