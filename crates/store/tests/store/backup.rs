use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use creel_config::StoreSettings;
use creel_store::{Backup, Location};

use crate::{Note, connect, note, put, text};

const NAMESPACES: [&str; 2] = ["federation", "subclusters/east"];

pub fn locations(settings: &StoreSettings, folder: &Path) -> [Location; 2] {
    NAMESPACES.map(|namespace| Location {
        settings: settings.clone(),
        data_dir: folder.join(namespace),
        namespace: namespace.into(),
    })
}

pub fn open(at: &Location) -> std::sync::Arc<dyn creel_store::Store> {
    creel_store::open(&at.settings, &at.data_dir, &at.namespace).unwrap()
}

/// A backup of two embedded stores, each with one note that names it.
pub async fn sample(folder: &Path) -> std::path::PathBuf {
    let (sources, file) = (locations(&StoreSettings::default(), folder), folder.join("backup"));
    for source in &sources {
        fs::create_dir_all(&source.data_dir).unwrap();
        open(source).put("a/b", &note(&source.namespace)).await.unwrap();
    }
    Backup::take(&sources).await.unwrap().save(&file).unwrap();
    file
}

async fn restores_once(file: &Path, targets: &[Location]) {
    Backup::load(file).unwrap().restore(targets).await.unwrap();
    let refusal = Backup::load(file).unwrap().restore(targets).await.unwrap_err();
    assert!(refusal.to_string().contains("already holds records"), "{refusal}");
    for target in targets {
        assert_eq!(text(&open(target), "a/b").await.unwrap(), target.namespace);
    }
}

#[tokio::test]
async fn a_backup_is_private_and_restores_only_into_empty_files() {
    let folder = tempfile::tempdir().unwrap();
    let file = sample(folder.path()).await;
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o077, 0);
    assert!(Backup::load(&file).unwrap().save(&file).is_err(), "an older backup was overwritten");

    let targets = locations(&StoreSettings::default(), &folder.path().join("new"));
    let refusal = Backup::load(&file).unwrap().restore(&targets[..1]).await.unwrap_err();
    assert!(refusal.to_string().contains("subclusters/east"), "{refusal}");
    restores_once(&file, &targets).await;

    let _running = open(&targets[0]);
    let refusal = Backup::take(&targets).await.err().unwrap();
    assert!(refusal.to_string().contains("stop that first"), "{refusal}");
}

#[tokio::test]
async fn a_cut_or_newer_backup_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let file = sample(folder.path()).await;
    let whole = fs::read_to_string(&file).unwrap();
    let newer = whole.replace("\"creel-backup-version\": 1", "\"creel-backup-version\": 2");
    for (text, cause) in [(&whole[..whole.len() - 9], "not a whole"), (&newer, "a newer Creel")] {
        fs::write(&file, text).unwrap();
        let refusal = Backup::load(&file).err().unwrap();
        assert!(refusal.to_string().contains(cause), "{refusal}");
    }
}

pub async fn moves_files_to_zookeeper(settings: &StoreSettings) {
    let folder = tempfile::tempdir().unwrap();
    let (file, targets) = (sample(folder.path()).await, locations(settings, folder.path()));
    restores_once(&file, &targets).await;
    let again = folder.path().join("again");
    Backup::take(&targets).await.unwrap().save(&again).unwrap();
    assert_eq!(fs::read_to_string(again).unwrap(), fs::read_to_string(file).unwrap());
}

/// One writer counts in the federation's namespace, and then in a subcluster's.
pub async fn is_of_one_moment(settings: &StoreSettings) {
    let stores = NAMESPACES.map(|namespace| connect(settings, namespace));
    let count = async |n: u32| {
        for store in &stores {
            store.commit(vec![put("count", n)]).await.unwrap();
        }
    };
    count(0).await;
    let (folder, sources) = (tempfile::tempdir().unwrap(), locations(settings, Path::new("")));
    let backup = tokio::select! {
        backup = Backup::take(&sources) => backup.unwrap(),
        () = async { for n in 1.. { count(n).await } } => unreachable!(),
    };
    let targets = locations(&StoreSettings::default(), folder.path());
    backup.restore(&targets).await.unwrap();
    let counted = async |at| open(at).read::<Note>("count").await.unwrap().unwrap().0;
    let [first, second]: [i64; 2] =
        [counted(&targets[0]).await, counted(&targets[1]).await].map(|n| n.parse().unwrap());
    assert!((0..=1).contains(&(first - second)), "{first} and {second} never stood together");
}
