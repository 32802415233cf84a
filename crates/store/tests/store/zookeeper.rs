//! Against three real servers. Cases share an ensemble, since each takes seconds to start.

use std::time::Duration;

use creel_config::StoreSettings;
use creel_daemon::DataDir;
use creel_ensemble::Ensemble;
use creel_store::{Change, StoreError};
use futures_util::StreamExt;
use futures_util::future::join_all;
use tokio::runtime::{Builder, Runtime};
use zookeeper_client::{Client, Error};

use crate::interruptions::*;
use crate::{Note, backup, connect, note, on_zookeeper, put, soon, suite, text};

const SHORT_SESSION: Duration = Duration::from_secs(4);

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

fn under(root: &str, ensemble: &Ensemble) -> StoreSettings {
    StoreSettings { root: root.into(), ..on_zookeeper(ensemble.hosts(), &ensemble.file("")) }
}

#[test]
fn a_healthy_ensemble() {
    let ensemble = Ensemble::with_tls();
    runtime().block_on(async {
        let settings = under("/suite/nested", &ensemble);
        suite::run(|name| [connect(&settings, name), connect(&settings, name)]).await;
        soon(refuses_strangers(&ensemble)).await;
        soon(refuses_a_newer_layout(&ensemble)).await;
        soon(reads_megabytes_in_one_request(&under("/large", &ensemble))).await;
        soon(serves_tls(&ensemble)).await;
        soon(a_restart_voids_its_own_claim_alone(&under("/seats", &ensemble))).await;
        soon(backup::is_of_one_moment(&under("/busy", &ensemble))).await;
        soon(backup::moves_files_to_zookeeper(&under("/moved", &ensemble))).await;
        soon(a_late_write_sees_a_record_deleted_and_made_again(&under("/late", &ensemble))).await;
        let cut_short = under("/cut-short", &ensemble);
        soon(an_interrupted_restore_is_refused_until_it_is_run_again(&cut_short)).await;
        let admin = plain_client(&ensemble).await;
        soon(a_full_zookeeper_refuses_only_what_grows(&under("/full", &ensemble), admin)).await;
    });
    fences_a_paused_leader(&ensemble);
}

#[tokio::test]
async fn an_ensemble_that_loses_servers() {
    let mut ensemble = Ensemble::start();
    soon(one_lost_server_costs_a_leader_nothing(&mut ensemble)).await;
    soon(without_a_quorum_everything_fails_and_then_resumes(&mut ensemble)).await;
}

async fn refuses_strangers(ensemble: &Ensemble) {
    let settings = under("/private", ensemble);
    connect(&settings, "federation").put("a", &note("secret")).await.unwrap();

    let stranger = StoreSettings { password_file: ensemble.file("another"), ..settings };
    let refusal = connect(&stranger, "federation").read::<Note>("a").await.unwrap_err();
    assert!(refusal.to_string().contains("store.password-file"), "{refusal}");
    assert!(connect(&stranger, "federation").lead("reconciler").await.is_err());

    let (owner, anonymous) = (owner(ensemble).await, plain_client(ensemble).await);
    let mut paths = vec!["/private".to_owned()];
    while let Some(path) = paths.pop() {
        assert_eq!(anonymous.get_data(&path).await.unwrap_err(), Error::NoAuth, "{path}");
        assert_eq!(
            anonymous.set_data(&path, b"", None).await.unwrap_err(),
            Error::NoAuth,
            "{path}"
        );
        let children = owner.list_children(&path).await.unwrap();
        paths.extend(children.iter().map(|child| format!("{path}/{child}")));
    }
}

async fn reads_megabytes_in_one_request(settings: &StoreSettings) {
    let (store, names) = (connect(settings, "federation"), ["a", "b", "c", "d", "e"]);
    let large = |name: &str| name.repeat(500_000);
    store.commit_each(names.map(|name| put(name, large(name))).into()).await.unwrap();
    assert!(
        join_all(names.map(|name| text(&store, name))).await == names.map(|it| Some(large(it)))
    );
    assert_eq!(store.read_all::<Note>().await.unwrap().len(), names.len());
}

async fn plain_client(ensemble: &Ensemble) -> Client {
    let connector = Client::connector().with_session_timeout(Duration::from_secs(40));
    let client = connector.connect(&ensemble.hosts().join(",")).await.unwrap();
    client.sync("/").await.unwrap();
    client
}

async fn owner(ensemble: &Ensemble) -> Client {
    let password = std::fs::read_to_string(ensemble.file("password")).unwrap();
    let client = plain_client(ensemble).await;
    client.auth("digest", format!("creel:{}", password.trim()).as_bytes()).await.unwrap();
    client
}

async fn refuses_a_newer_layout(ensemble: &Ensemble) {
    let settings = under("/future", ensemble);
    connect(&settings, "federation").put("a", &note(1)).await.unwrap();
    owner(ensemble).await.set_data("/future/layout", b"2", None).await.unwrap();
    let refusal = connect(&settings, "federation").put("a", &note(2)).await.unwrap_err();
    assert!(refusal.to_string().contains("run a newer Creel"), "{refusal}");
}

async fn serves_tls(ensemble: &Ensemble) {
    let trusted = StoreSettings {
        tls_ca_file: Some(ensemble.file("ca.pem")),
        tls_certificate_file: Some(ensemble.file("host.pem")),
        tls_key_file: Some(ensemble.file("host.key")),
        ..on_zookeeper(ensemble.tls_hosts(), &ensemble.file(""))
    };
    let (store, large) = (connect(&trusted, "federation"), "x".repeat(400_000));
    store.put("a", &note(&large)).await.unwrap();
    assert_eq!(text(&store, "a").await.unwrap(), large);

    let hasty = StoreSettings { session_timeout: Duration::from_secs(1), ..trusted };
    let unfit = [
        StoreSettings { tls_certificate_file: None, tls_key_file: None, ..hasty.clone() },
        StoreSettings { tls_ca_file: Some(ensemble.file("host.pem")), ..hasty.clone() },
        StoreSettings { tls_ca_file: None, ..hasty },
    ];
    let read =
        async |settings| connect(settings, "federation").read::<Note>("a").await.unwrap_err();
    for refusal in join_all(unfit.iter().map(read)).await {
        assert!(refusal.to_string().contains("TLS"), "{refusal}");
    }
}

/// No session ends here, so only a withdrawn claim lets another lead.
async fn a_restart_voids_its_own_claim_alone(settings: &StoreSettings) {
    let folders = tempfile::tempdir().unwrap();
    let held = ["a", "b", "c"].map(|name| DataDir::lock(&folders.path().join(name)).unwrap());
    let stand = |seat: usize| {
        let store = creel_store::open(settings, held[seat].path(), "east").unwrap();
        tokio::spawn(async move { store.lead("manager").await.unwrap() })
    };
    let killed = stand(0).await.unwrap();
    let restarted = stand(0).await.unwrap();
    killed.lost.cancelled().await;

    let standbys = [stand(1), stand(2)];
    restarted.store.put("a", &note("still leading")).await.unwrap();
    assert!(standbys.iter().all(|standby| !standby.is_finished()));
    let _again = stand(0);
    restarted.lost.cancelled().await;
}

/// A runtime that nobody drives is a paused process: its session sends no pings.
fn fences_a_paused_leader(ensemble: &Ensemble) {
    let (paused, running, settings) = (runtime(), runtime(), under("/paused", ensemble));
    let hasty = StoreSettings { session_timeout: SHORT_SESSION, ..settings.clone() };
    let old =
        paused.block_on(async { soon(connect(&hasty, "east").lead("manager")).await.unwrap() });

    let new = running.block_on(async {
        let new = soon(connect(&settings, "east").lead("manager")).await.unwrap();
        new.store.put("a", &note("new")).await.unwrap();
        new
    });
    assert!(!old.lost.is_cancelled(), "it cannot know yet");
    let late = old.store.commit(vec![put("a", "old")]);
    let late = paused.block_on(async { soon(late).await });
    assert!(matches!(late, Err(StoreError::Deposed)), "{late:?}");
    paused.block_on(async { soon(old.lost.cancelled()).await });
    assert_eq!(running.block_on(text(&new.store, "a")).unwrap(), "new");
}

async fn one_lost_server_costs_a_leader_nothing(ensemble: &mut Ensemble) {
    // A leader waits three fifths of this. The servers take 30 s to give up on a failed election.
    let session_timeout = Duration::from_secs(80);
    let settings = StoreSettings { session_timeout, ..under("/one-lost", ensemble) };
    let store = connect(&settings, "east");
    let leadership = store.clone().lead("manager").await.unwrap();
    let mut changes = store.watch("notes");
    changes.next().await;
    let writing = tokio::spawn({
        let store = leadership.store.clone();
        async move {
            for n in 0..100 {
                store.put(&n.to_string(), &note(n)).await.unwrap();
            }
        }
    });
    changes.next().await;
    ensemble.kill_leader();
    writing.await.unwrap();
    assert!(!leadership.lost.is_cancelled());
    assert_eq!(store.read_all::<Note>().await.unwrap().len(), 100);
    while changes.next().await.unwrap() != Change::Missed {}
}

async fn without_a_quorum_everything_fails_and_then_resumes(ensemble: &mut Ensemble) {
    let settings = StoreSettings { session_timeout: SHORT_SESSION, ..under("/quorum", ensemble) };
    let store = connect(&settings, "east");
    let (old, mut changes) = (store.clone().lead("manager").await.unwrap(), store.watch("notes"));
    changes.next().await;

    ensemble.lose_quorum();
    let (read, written, led) = tokio::join!(
        store.read::<Note>("a"),
        store.commit(vec![put("a", "unheard")]),
        old.store.commit(vec![put("a", "unheard")]),
    );
    assert!(matches!(read, Err(StoreError::Backend(_))), "{read:?}");
    assert!(matches!(written, Err(StoreError::Backend(_))), "{written:?}");
    assert!(matches!(led, Err(StoreError::Deposed)), "{led:?}");
    old.lost.cancelled().await;

    ensemble.revive();
    let _new = store.clone().lead("manager").await.unwrap();
    assert_eq!(changes.next().await, Some(Change::Missed));
    while store.put("b", &note("back")).await.is_err() {}
    assert_eq!(text(&store, "b").await.unwrap(), "back");
}
