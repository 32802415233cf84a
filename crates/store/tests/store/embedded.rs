use std::sync::Arc;

use creel_store::{Embedded, Memory, Record, Store, Write};

use crate::{Note, put, suite, text, version};

fn twice(store: impl Store + 'static) -> suite::Pair {
    let store = Arc::new(store);
    [store.clone(), store]
}

#[tokio::test]
async fn the_memory_store_passes_the_suite() {
    suite::run(|_| twice(Memory::default())).await;
}

#[tokio::test]
async fn the_embedded_store_passes_the_suite() {
    let folder = tempfile::tempdir().unwrap();
    suite::run(|name| twice(Embedded::open(&folder.path().join(name)).unwrap())).await;
}

#[tokio::test]
async fn commits_that_nobody_waited_for_survive_reopening() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Arc::new(Embedded::open(&folder.path().join("store")).unwrap()) as Arc<dyn Store>;
    drop(open().commit(vec![put("a", "kept")]));
    assert_eq!(text(&open(), "a").await.unwrap(), "kept");
}

#[tokio::test]
async fn a_watched_record_reads_back_as_its_last_commit_left_it() {
    let folder = tempfile::tempdir().unwrap();
    let store: Arc<dyn Store> = Arc::new(Embedded::open(&folder.path().join("store")).unwrap());
    let _watch = store.watch(<Note>::FOLDER);
    store.commit(vec![put("a", "first")]).await.unwrap();
    let first = version(&store, "a").await;
    store.commit(vec![put("a", "second").if_unchanged(first)]).await.unwrap();
    store.commit(vec![put("a", "late").if_unchanged(first)]).await.unwrap_err();
    assert_eq!(text(&store, "a").await.unwrap(), "second");
    store.commit(vec![Write::delete::<Note>("a")]).await.unwrap();
    assert_eq!(text(&store, "a").await, None);
}
