use std::collections::BTreeMap;
use std::fs::{self, File};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use creel_config::LogAggregation;
use creel_files::{Actor, FileSystems};
use creel_model::{AppId, ContainerId, Mebibytes, NodeId, Time};
use futures_util::TryStreamExt;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use crate::{Index, LocalLog, LogArchive, Upload};

const APP: AppId = AppId { cluster_timestamp: 1, sequence: 10_007 };
const FOLDER: &str = "logs/ada/bucket-logs-tfile/0007/application_1_10007";
const MIB: usize = 1 << 20;

struct Rig {
    archive: LogArchive,
    folder: TempDir,
}

fn container() -> ContainerId {
    APP.attempt(1).container(0, 1)
}

impl Rig {
    async fn with_logs(logs: &BTreeMap<String, Vec<u8>>) -> Self {
        let folder = TempDir::new().unwrap();
        let settings = LogAggregation {
            folder: format!("file:{}/logs", folder.path().display()).parse().ok(),
            container_size: Mebibytes(1),
            ..Default::default()
        };
        let archive = LogArchive::new(&settings, &FileSystems::new(&Default::default())).unwrap();
        let local = folder.path().to_owned();
        let save = |(name, bytes): (&String, &Vec<u8>)| {
            fs::write(local.join(format!("{name}.log")), bytes).unwrap();
            LocalLog { name: name.clone(), bytes: bytes.len() as u64 }
        };
        let upload = Upload {
            app: APP,
            owner: Actor {
                user: "ada".into(),
                account: Default::default(),
                rights: creel_files::Rights::Proxy,
            },
            view_acl: None,
            node: NodeId { host: "n".into(), port: 1 },
            node_http: "n:2".into(),
            containers: [(container(), logs.iter().map(save).collect())].into(),
        };
        let open = move |_, name: &str| File::open(local.join(format!("{name}.log")));
        archive.upload(&upload, Arc::new(open)).await.unwrap();
        Self { archive, folder }
    }

    async fn read(&self, name: &str, offset: usize) -> Vec<u8> {
        let chunks = self.archive.read("ada", "n_1", (container(), name), offset as u64).await;
        chunks.unwrap().map_ok(Vec::from).try_concat().await.unwrap()
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn logs_read_back_from_any_offset(
        logs in prop::collection::btree_map("[a-zé😀 ]{1,9}", prop::collection::vec(any::<u8>(), 0..6000), 0..5),
        offset in 0..6000usize,
    ) {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let rig = Rig::with_logs(&logs).await;
            for (name, bytes) in &logs {
                assert_eq!(rig.read(name, offset).await, bytes[offset.min(bytes.len())..]);
            }
        });
    }
}

#[tokio::test]
async fn a_flood_loses_its_start_and_costs_short_logs_nothing() {
    let flood = [vec![b'x'; 2 * MIB], b"last words".into()].concat();
    let rig = Rig::with_logs(&[("a".into(), flood), ("b".into(), vec![b'y'; 10])].into()).await;
    let kept = String::from_utf8(rig.read("a", 0).await).unwrap();
    let (note, rest) = kept.split_once('\n').unwrap();
    assert!(note.starts_with(&format!("[{} bytes were cut", MIB + 20)), "{note}");
    assert!(rest.ends_with("xlast words") && rest.len() == MIB - 10);
    assert_eq!(rig.read("b", 0).await, b"yyyyyyyyyy");
}

#[tokio::test]
async fn a_damaged_file_is_reported_and_hides_no_other() {
    let rig = Rig::with_logs(&[("a".into(), vec![1; 99])].into()).await;
    let folder = rig.folder.path().join(FOLDER);
    let whole = fs::read(folder.join("n_1")).unwrap();
    for length in (0..whole.len()).step_by(7) {
        fs::write(folder.join(format!("x_{length}")), &whole[..length]).unwrap();
    }
    for (name, index) in rig.archive.list("ada", APP).await.unwrap() {
        assert_eq!(index.is_ok(), name == "n_1", "{name}");
    }
    assert!(rig.archive.list("..", APP).await.is_err());
    let newer = Index::decode(br#"{"version": 2, "index": 0}"#).unwrap_err();
    assert!(newer.to_string().contains("newer Creel"));
}

#[tokio::test]
async fn only_apps_older_than_the_cutoff_are_removed() {
    let rig = Rig::with_logs(&BTreeMap::new()).await;
    let app = rig.folder.path().join(FOLDER);
    let other = app.with_file_name("notes");
    fs::create_dir(&other).unwrap();
    for folder in [&app, &other] {
        File::open(folder).unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(5)).unwrap();
    }
    rig.archive.remove_before(Time(5000)).await.unwrap();
    assert!(app.exists());
    rig.archive.remove_before(Time(5001)).await.unwrap();
    assert!(!app.exists() && other.exists());
}
