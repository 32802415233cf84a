//! The federation router: one address in front of every subcluster.

mod access;
mod client_settings;
mod controls;
mod detail;
mod directory;
mod eligibility;
mod failover;
mod formats;
mod global;
mod home;
mod http;
mod intake;
mod janitor;
mod kill;
#[cfg(test)]
mod lone_peer;
mod member;
mod membership;
mod merged;
mod metrics;
mod mirror;
mod placement;
mod plugins;
mod refresh;
mod roster;
mod rpc;
mod rules;
mod search;
#[doc(hidden)]
pub mod simulation;
mod span;
mod stock;
mod swap;
mod timeline;
mod tokens;
mod tracking;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use creel_access::{Guard, Keyring, Policy};
use creel_api::AppIds;
use creel_api::monitoring::Diagnose;
use creel_config::{Config, Failover, Federation, SubclusterSettings};
use creel_daemon::{DataDir, Metrics, listen, now, read_or_create_secret};
use creel_delegation::{Custodian, Delegations, Tokens};
use creel_files::FileSystems;
use creel_logs::LogArchive;
use creel_model::{ErrorKind, Time, YarnError};
use creel_protocol::{Secret, serve};
use creel_releases::Loader;
use creel_rest::word_refusal;
use creel_store::{Record, Store};
use futures_util::future::{LocalBoxFuture, join_all, join3, ready};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::access::Refresher;
use crate::client_settings::SettingsBook;
use crate::controls::Controls;
use crate::directory::Directory;
use crate::failover::lease::LeaseRecord;
pub use crate::formats::formats;
use crate::global::Global;
use crate::home::Home;
use crate::http::Proxy;
use crate::member::Member;
use crate::metrics::Gauges;
use crate::mirror::Mirror;
use crate::plugins::Plugins;
use crate::roster::Members;
use crate::timeline::Timeline;

/// How long start-up waits to hear from its members, so that the first calls find them.
const FIRST_CONTACT: Duration = Duration::from_secs(1);

struct Router {
    members: Members,
    /// Whether the store can hold the apps of so many subclusters.
    check_size: Box<dyn Fn(usize) -> Result<()> + Send + Sync>,
    store: Arc<dyn Store>,
    homes: Mirror<Home>,
    leases: Mirror<LeaseRecord>,
    controls: Mirror<Controls>,
    failover: Failover,
    federation: Federation,
    global: Global,
    most_active: usize,
    client_settings: SettingsBook,
    most_ended: usize,
    lobby: intake::Lobby,
    gauges: Gauges,
    ids: AppIds,
    plugins: Plugins,
    timeline: Timeline,
    /// Where people reach this router.
    url: String,
    files: FileSystems,
    logs: Option<LogArchive>,
    delegations: Arc<Delegations>,
    custodian: Custodian,
}

impl Router {
    async fn load(
        config: &Config,
        store: Arc<dyn Store>,
        secret: &Secret,
        keyring: &Keyring,
        loader: Arc<Loader>,
        metrics: &Metrics,
    ) -> Result<Arc<Self>> {
        let (member_secret, login) = (secret.clone(), keyring.login().cloned());
        let connect = move |name: &str, settings: &SubclusterSettings| {
            Member::new(name, settings, &member_secret, login.as_ref())
        };
        let (store_settings, limits) = (config.store.clone(), config.limits.clone());
        let controls = Mirror::<Controls>::load(store.clone()).await?;
        let refreshes = controls.cached(Controls::NAME).map_or(0, |it| it.value.queue_refreshes);
        let gauges = Gauges::new(metrics);
        let files = FileSystems::new(&config.file_systems).logged_in(keyring.login());
        let delegations = Arc::new(Delegations::new(
            config,
            store.clone(),
            secret,
            keyring.short_names(),
            metrics,
        ));
        Ok(Arc::new(Self {
            custodian: Custodian::new(config, store.clone(), &files, delegations.clone(), metrics),
            delegations,
            logs: LogArchive::new(&config.log_aggregation, &files),
            files,
            members: Members::load(&config.subclusters, store.clone(), connect).await?,
            check_size: Box::new(move |count| store_settings.validate(&limits, count)),
            ids: AppIds::from(unused_timestamp(store.clone()).await?),
            homes: Mirror::load_observed(store.clone(), gauges.home_counter()).await?,
            leases: Mirror::load(store.clone()).await?,
            controls,
            client_settings: SettingsBook::load(store.clone()).await?,
            global: Global::new(config, refreshes, metrics)?,
            plugins: Plugins::start(config, store.clone(), loader, metrics).await?,
            timeline: Timeline::new(store.clone(), metrics),
            url: tracking::own_url(&config.router)?,
            store,
            failover: config.failover.clone(),
            federation: config.federation.clone(),
            most_active: config.limits.active_apps,
            most_ended: config.limits.ended_apps.get(),
            lobby: Default::default(),
            gauges,
        }))
    }

    fn member(&self, name: &str) -> Result<&Member, YarnError> {
        self.members.get(name).ok_or_else(|| {
            let known: Vec<_> = self.members.keys().map(String::as_str).collect();
            ErrorKind::Refused.because(format!(
                "there is no subcluster {name:?}; this federation has {}",
                known.join(", ")
            ))
        })
    }

    /// Keeps up with members and the store, and reconciles if elected. Never ends.
    async fn work(&self) {
        tokio::join!(
            self.members.follow(),
            self.members.each(Member::watch),
            self.members.each(|member| self.vouch_for(member)),
            self.homes.follow(),
            self.leases.follow(),
            self.controls.follow(),
            self.client_settings.follow(),
            self.timeline.keep_saving(),
            self.reconcile()
        );
    }

    async fn poll_members(&self) {
        join_all(self.members.values().map(Member::poll)).await;
    }
}

/// Serves until `stop`.
///
/// Boxed, so that it is compiled here, for speed, and not in the program, which is compiled for size.
pub fn run(config: Config, stop: CancellationToken) -> LocalBoxFuture<'static, Result<()>> {
    Box::pin(serve_until(config, stop))
}

async fn serve_until(config: Config, stop: CancellationToken) -> Result<()> {
    creel_daemon::allow_many_open_files()?;
    check_members(&config)?;
    let keyring = Keyring::of_router(&config).await?;
    let settings = &config.router;
    let data = DataDir::lock(&settings.data_dir)?;
    let mut rpc = vec![listen(&settings.rpc, "router.rpc").await?];
    for address in &settings.extra_rpc {
        rpc.push(listen(address, "router.extra-rpc").await?);
    }
    let web = listen(&settings.http, "router.http").await?;
    let pages = Proxy::listen(settings, web.local_addr()?).await?;

    let secret = Arc::new(Secret::new(read_or_create_secret(&config.secret_file)?));
    let admin_token = read_or_create_secret(&settings.admin_token_file)?;
    let policy = Policy::of_router(&config, &keyring, admin_token)?;
    let store = creel_store::open(&config.store, data.path(), creel_store::FEDERATION)?;
    let metrics = Metrics::default();
    let store = creel_store::metered(store, &metrics);
    let bound = [rpc[0].local_addr()?, web.local_addr()?];
    let directory = Arc::new(Directory::load(&config, bound, store.clone(), &secret).await?);
    let router =
        Router::load(&config, store, &secret, &keyring, Loader::new(&metrics)?, &metrics).await?;
    metrics::register(&metrics, router.clone());
    tokio::spawn(
        stop.clone().run_until_cancelled_owned(router.clone().clear_up(&config, &metrics)),
    );
    let delegations = router.delegations.clone();
    tokio::spawn(stop.clone().run_until_cancelled_owned(async move { delegations.tend().await }));
    let _ = tokio::time::timeout(FIRST_CONTACT, router.poll_members()).await;

    let refresher = Refresher::load(&router, policy.clone()).await?;
    let guard = Guard::new(policy, router.clone());
    let routes = http::routes(router.clone(), directory.clone(), bound[0].port(), &config)?;
    let observer = metrics.rpc_observer();
    let proxy = Proxy::new(router.clone(), settings, web.local_addr()?, pages.local_addr()?)?;
    let routes = routes.merge(proxy.routes()).merge(http::console::routes());
    guard.serve(web, (routes, word_refusal), metrics, stop.clone());
    guard.serve(pages, (proxy.page_routes(), word_refusal), Metrics::default(), stop.clone());
    let keeper = Arc::new(guard.clone());
    for listener in rpc {
        let directory = directory.clone();
        let calls = refresher
            .add_calls(rpc::calls(router.clone()))
            .on::<Diagnose, _>(move |_, _, ()| ready(Ok(directory.own_diagnosis())));
        let calls = guard.calls(calls).observed(observer.clone());
        tokio::spawn(serve(
            listener,
            calls,
            keyring.door(Tokens::with(router.delegations.clone()), keeper.clone()),
            stop.clone(),
        ));
    }
    tracing::info!(rpc = %settings.rpc, http = %settings.http, "router ready");
    tokio::spawn(stop.clone().run_until_cancelled_owned(refresher.follow()));
    stop.run_until_cancelled(join3(router.work(), router.tend_plugins(), directory.tend())).await;
    Ok(())
}

fn check_members(config: &Config) -> Result<()> {
    const EXAMPLE: &str = "managers = [\"127.0.0.1:8132\"]";
    let file = config.path.display();
    ensure!(
        !config.subclusters.is_empty(),
        "{file} names no subcluster; add `[subclusters.east]` with `{EXAMPLE}`"
    );
    for (name, settings) in &config.subclusters {
        ensure!(
            !settings.managers.is_empty(),
            "{file}: `subclusters.{name}` names no manager; add `{EXAMPLE}`"
        );
    }
    Ok(())
}

/// The timestamp in the last ids issued.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct IdStamp(Time);

impl Record for IdStamp {
    const FOLDER: &str = "router";
    const VERSION: u32 = 1;
}

/// Later than any other router's, and any earlier start's, even if the clock has gone back.
async fn unused_timestamp(store: Arc<dyn Store>) -> Result<Time> {
    let claiming = swap::update(&*store, "id-stamp", |stamp: &mut Option<IdStamp>| {
        let after_last = stamp.as_ref().map_or(0, |IdStamp(last)| last.0 + 1);
        stamp.insert(IdStamp(now().max(Time(after_last)))).0
    });
    Ok(claiming.await?)
}
