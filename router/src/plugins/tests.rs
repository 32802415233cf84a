//! Several routers on one store.

use std::sync::Arc;
use std::time::Duration;

use creel_config::Config;
use creel_daemon::{Metrics, now};
use creel_model::{AppId, ErrorKind, Submission};
use creel_plugin_host::Component;
use creel_releases::{Canary, Kind, Loader, Release, Scope, Stage};
use creel_store::{Memory, Store};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::Plugins;
use super::plan::{Author, removal};

async fn routers() -> [Arc<Plugins>; 2] {
    let store: Arc<dyn Store> = Arc::new(Memory::default());
    let start = async |place: &str| {
        let metrics = Metrics::default();
        let loader = Loader::new(&metrics).unwrap();
        let plugins = Plugins::start(&Config::default(), store.clone(), loader, &metrics).await;
        let plugins = Arc::new(Plugins { place: place.into(), ..plugins.unwrap() });
        let own = plugins.clone();
        tokio::spawn(async move { tokio::join!(own.follow_store(), own.tend_gate()) });
        plugins
    };
    [start("one").await, start("two").await]
}

async fn require_tag(router: &Plugins, name: String, stage: Stage) {
    let component = Component::bundled("required-tags").unwrap();
    let blank = removal(Kind::Admission, name, Scope::default());
    let mut release = Release { stage, digest: component.digest().into(), ..blank };
    release.config.settings.insert("keys".into(), vec!["team"].into());
    let author = Author { name: Some("ada".into()), at: now() };
    router.edit(Some(&component), |plan| plan.deploy(release.clone(), &author)).await.unwrap();
}

fn links(router: &Plugins) -> usize {
    router.gate.standings().iter().filter(|plugin| plugin.kind == Kind::Admission).count()
}

async fn until(mut holds: impl AsyncFnMut() -> bool) {
    let poll = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(5), poll).await.expect("it never came true");
}

#[tokio::test(flavor = "multi_thread")]
async fn changes_that_race_through_two_routers_all_reach_both() {
    let routers = routers().await;
    let racers = routers.clone().map(|router| {
        tokio::spawn(async move {
            for number in 0..10 {
                require_tag(&router, format!("{}-{number}", router.place), Stage::Live).await;
            }
        })
    });
    futures_util::future::try_join_all(racers).await.unwrap();
    until(async || routers.iter().all(|router| links(router) == 20)).await;
    let history = routers[0].history().await.unwrap();
    assert!(history.iter().map(|event| event.release).eq(1..=20));
}

#[tokio::test]
async fn a_canary_s_denials_add_up_and_either_router_can_explain_them() {
    let routers = routers().await;
    let canary = Canary { subcluster: "east".into(), max_wait: Duration::ZERO, max_denials: 1 };
    require_tag(&routers[0], "tags".into(), Stage::Canary(canary)).await;
    until(async || routers.iter().all(|router| links(router) == 1)).await;

    let app = |sequence| AppId { cluster_timestamp: 1, sequence };
    for (sequence, router) in (1..).zip(&routers) {
        let passed = router.gate.pass("ada", Submission::new(app(sequence)), Some("east")).await;
        assert!(passed.is_err());
    }
    until(async || routers.iter().all(|router| links(router) == 0)).await;
    until(async || routers[1].gate_steps(app(1)).await.unwrap().len() == 2).await;
}

#[tokio::test]
async fn newcomers_are_told_to_retry_while_a_plugin_is_far_behind() {
    let [router, _] = routers().await;
    require_tag(&router, "tags".into(), Stage::Live).await;
    until(async || links(&router) == 1).await;
    router.gate.groups("ada").await.unwrap();

    let app = |sequence| Submission::new(AppId { cluster_timestamp: 1, sequence });
    let mut flood =
        Vec::from_iter((0..2000).map(|it| router.gate.pass("ada", app(it), None).boxed()));
    // Each joins the line, which then stands still.
    flood.retain_mut(|passing| tokio::task::unconstrained(passing).now_or_never().is_none());
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(1)).await;
    tokio::time::resume();

    let mut flood = FuturesUnordered::from_iter(flood);
    while router.gate.check_keeps_up().is_ok() {
        assert!(flood.next().await.is_some(), "nobody was told to retry");
    }
    let refusal = router.gate.check_keeps_up().unwrap_err();
    assert_eq!(refusal.kind, ErrorKind::Unavailable);
    assert!(refusal.message.contains("admission plugin \"tags\""), "{refusal}");
    drop(flood);
    assert_eq!(router.gate.check_keeps_up(), Ok(()));
}
