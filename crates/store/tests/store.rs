use std::path::Path;

use creel_store::{Embedded, LARGEST_RECORD, Record, Store, StoreError, Write};
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Note<const VERSION: u32 = 1>(String);

impl<const VERSION: u32> Record for Note<VERSION> {
    const FOLDER: &str = "notes";
    const VERSION: u32 = VERSION;
}

#[derive(Serialize, Deserialize)]
struct Neighbour;

impl Record for Neighbour {
    const FOLDER: &str = "notes-old";
    const VERSION: u32 = 1;
}

fn note(text: &str) -> Note {
    Note(text.into())
}

fn open(folder: &Path) -> Box<dyn Store> {
    Box::new(Embedded::open(&folder.join("store")).unwrap())
}

#[tokio::test]
async fn commits_apply_in_order_and_survive_reopening() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path());
    for round in 0..100 {
        drop(store.commit(vec![Write::put("a", &note(&round.to_string())).unwrap()]));
    }
    store.put("b", &note("gone")).await.unwrap();
    store.put("a", &Neighbour).await.unwrap();
    store.commit(vec![Write::delete::<Note>("b")]).await.unwrap();
    drop(store);

    let store = open(folder.path());
    assert_eq!(store.read_all::<Note>().await.unwrap(), [note("99")]);
    assert_eq!(store.read::<Note>("b").await.unwrap(), None);
}

#[tokio::test]
async fn a_record_from_a_newer_release_is_refused_and_kept() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path());
    store.put("a", &Note::<2>("new".into())).await.unwrap();
    let refusal = store.read::<Note<1>>("a").await.unwrap_err();
    assert!(matches!(refusal, StoreError::Newer { found: 2, known: 1, .. }), "{refusal}");
    assert_eq!(store.read::<Note<2>>("a").await.unwrap().unwrap().0, "new");
}

#[test]
fn an_oversized_record_never_reaches_the_store() {
    let refusal = Write::put("a", &note(&"x".repeat(LARGEST_RECORD))).unwrap_err();
    assert!(matches!(refusal, StoreError::TooLarge { .. }), "{refusal}");
}
