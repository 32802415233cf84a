//! What happens between two requests to ZooKeeper, and when it is full.

use std::path::Path;
use std::sync::Arc;

use creel_config::StoreSettings;
use creel_store::{Backup, StoreError, Write};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, oneshot};
use zookeeper_client::{Acls, Client, CreateMode};

use crate::backup::{locations, open, sample};
use crate::{Note, connect, note, put, text, version};

/// A relay to one server, which holds back the first request that has certain text in it.
struct Snare {
    settings: StoreSettings,
    sprung: oneshot::Receiver<()>,
    release: Arc<Notify>,
}

impl Snare {
    async fn set(direct: &StoreSettings, bait: &'static str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string().try_into().unwrap();
        let (server, release) = (direct.zookeeper[0].to_string(), Arc::new(Notify::new()));
        let ((spring, sprung), released) = (oneshot::channel(), release.clone());
        let spring = Arc::new(std::sync::Mutex::new(Some(spring)));
        tokio::spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                let (mut requests, mut to_client) = near.into_split();
                let (mut replies, mut to_server) =
                    TcpStream::connect(&server).await.unwrap().into_split();
                tokio::spawn(async move { tokio::io::copy(&mut replies, &mut to_client).await });
                let (spring, released) = (spring.clone(), released.clone());
                tokio::spawn(async move {
                    while let Ok(length) = requests.read_u32().await {
                        let mut request = vec![0; length as usize];
                        requests.read_exact(&mut request).await?;
                        let has_bait = String::from_utf8_lossy(&request).contains(bait);
                        let spring = spring.lock().unwrap().take_if(|_| has_bait);
                        if spring.is_some_and(|spring| spring.send(()).is_ok()) {
                            released.notified().await;
                        }
                        to_server.write_all(&[&length.to_be_bytes(), &*request].concat()).await?;
                    }
                    std::io::Result::Ok(())
                });
            }
        });
        Self {
            settings: StoreSettings { zookeeper: vec![address], ..direct.clone() },
            sprung,
            release,
        }
    }
}

/// ZooKeeper starts a new znode's count of versions afresh, so that alone would not show it.
pub async fn a_late_write_sees_a_record_deleted_and_made_again(settings: &StoreSettings) {
    let (snare, other) = (Snare::set(settings, "too late").await, connect(settings, "federation"));
    other.put("a", &note("first")).await.unwrap();
    let write = put("a", "too late").if_unchanged(version(&other, "a").await);
    let store = connect(&snare.settings, "federation");
    let late = store.commit(vec![write]);
    snare.sprung.await.unwrap();
    other.commit(vec![Write::delete::<Note>("a")]).await.unwrap();
    other.put("a", &note("second")).await.unwrap();
    snare.release.notify_one();
    assert!(matches!(late.await, Err(StoreError::Conflict)));
    assert_eq!(text(&other, "a").await.unwrap(), "second");
}

pub async fn an_interrupted_restore_is_refused_until_it_is_run_again(settings: &StoreSettings) {
    let folder = tempfile::tempdir().unwrap();
    let (file, nowhere) = (sample(folder.path()).await, Path::new(""));
    // The second namespace's note, by which time the first is whole.
    let snare = Snare::set(settings, "\"subclusters/east\"").await;
    let (snared, targets) = (locations(&snare.settings, nowhere), locations(settings, nowhere));
    tokio::select! {
        _ = snare.sprung => {}
        outcome = Backup::load(&file).unwrap().restore(&snared) => panic!("{outcome:?}"),
    }
    for target in &targets {
        let refusal = open(target).read::<Note>("a/b").await.unwrap_err();
        assert!(refusal.to_string().contains("restore has not finished"), "{refusal}");
    }
    let refusal = Backup::take(&targets).await.err().unwrap();
    assert!(refusal.to_string().contains("restore has not finished"), "{refusal}");

    Backup::load(&file).unwrap().restore(&targets).await.unwrap();
    for target in &targets {
        assert_eq!(text(&open(target), "a/b").await.unwrap(), target.namespace);
    }
}

/// Full by a quota. A server whose disk is full stops, like one that is killed.
pub async fn a_full_zookeeper_refuses_only_what_grows(settings: &StoreSettings, admin: Client) {
    let store = connect(settings, "federation");
    let leadership = store.clone().lead("manager").await.unwrap();
    store.put("lease", &note(1)).await.unwrap();
    let (quota, open) = (format!("/zookeeper/quota{}", settings.root), Acls::anyone_all());
    let options = CreateMode::Persistent.with_acls(open);
    admin.mkdir(&quota, &options).await.unwrap();
    let limits = format!("{quota}/zookeeper_limits");
    admin.create(&limits, b"count=-1,bytes=-1=;byteHardLimit=5000", &options).await.unwrap();
    admin.create(&format!("{quota}/zookeeper_stats"), b"count=0,bytes=0", &options).await.unwrap();

    let large = "x".repeat(10_000);
    let (led, refused) =
        (leadership.store.commit(vec![put("led", &large)]), store.commit(vec![put("app", &large)]));
    let renewed = async {
        for count in 2..9 {
            store.commit_first(vec![put("lease", count)]).await.unwrap();
        }
    };
    let (refusal, ()) = tokio::join!(refused, renewed);
    assert!(refusal.unwrap_err().to_string().contains("quota"));
    assert_eq!((text(&store, "led").await, leadership.lost.is_cancelled()), (None, false));

    admin.delete(&limits, None).await.unwrap();
    led.await.unwrap();
    assert_eq!(text(&store, "led").await.unwrap(), large);
}
