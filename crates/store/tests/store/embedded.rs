use std::sync::Arc;

use creel_store::{Embedded, Memory, Store};

use crate::{put, suite, text};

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
