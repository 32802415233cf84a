//! What every store must do.

use std::sync::Arc;

use creel_store::{Change, LARGEST_RECORD, Record, Store, StoreError, Write};
use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt};
use serde::{Deserialize, Serialize};

use crate::{Note, note, put, soon, text, version};

/// Two handles on one store: on ZooKeeper, two sessions.
pub type Pair = [Arc<dyn Store>; 2];

#[derive(Serialize, Deserialize)]
struct Neighbour;

impl Record for Neighbour {
    const FOLDER: &str = "notes-old";
    const VERSION: u32 = 1;
}

/// `open` gives an empty store for each name.
pub async fn run(open: impl Fn(&str) -> Pair) {
    soon(commits_apply_in_order(open("order"))).await;
    soon(any_name_is_kept_as_written(open("names"))).await;
    soon(a_conflict_fails_its_own_commit_alone(open("conflicts"))).await;
    soon(a_version_is_not_reused_after_a_delete(open("versions"))).await;
    soon(racing_writers_lose_no_update(open("races"))).await;
    soon(size_limits_a_commit_but_not_a_series(open("sizes"))).await;
    soon(a_newer_record_is_refused_and_kept(open("newer"))).await;
    soon(a_watch_hears_its_own_folder(open("watches"))).await;
    soon(a_watch_that_falls_behind_says_so(open("lag"))).await;
    soon(one_contender_leads_at_a_time(open("posts"))).await;
    soon(its_size_follows_its_records(open("measures"))).await;
}

async fn its_size_follows_its_records([writer, reader]: Pair) {
    assert_eq!(reader.size().await.unwrap().records, 0);
    let notes = (0..600).map(|name| put(&name.to_string(), "x".repeat(1000)));
    writer.commit_each(notes.collect()).await.unwrap();
    writer.put("a", &Neighbour).await.unwrap();
    let size = reader.size().await.unwrap();
    assert_eq!(size.records, 601);
    // A file has room to grow.
    assert!((600_000..20_000_000).contains(&size.bytes), "{size:?}");
}

async fn commits_apply_in_order([writer, reader]: Pair) {
    assert_eq!(reader.read_all::<Note>().await.unwrap(), []);
    for round in 0..100 {
        drop(writer.commit(vec![put("a", round)]));
    }
    writer.put("b", &note("gone")).await.unwrap();
    writer.put("a", &Neighbour).await.unwrap();
    writer.commit(["b", "never"].map(Write::delete::<Note>).into()).await.unwrap();
    assert_eq!(reader.read_all::<Note>().await.unwrap(), [note(99)]);
    assert_eq!(text(&reader, "b").await, None);
}

async fn any_name_is_kept_as_written([writer, reader]: Pair) {
    let names = ["", "%", "%2F", ".", "..", "a b", "a/b/c", "zoë\0🧶"];
    writer.commit(names.map(|name| put(name, name)).into()).await.unwrap();
    let stored = reader.read_all_versioned::<Note>().await.unwrap();
    assert!(stored.iter().all(|(name, stored)| *name == stored.value.0));
    assert_eq!(stored.into_iter().map(|(name, _)| name).collect::<Vec<_>>(), names);
}

async fn a_conflict_fails_its_own_commit_alone([store, _]: Pair) {
    store.commit(vec![put("lease", 1), put("home", 1)]).await.unwrap();
    let (lease, home) = (version(&store, "lease").await, version(&store, "home").await);
    let commits = [
        vec![put("lease", 2).if_unchanged(lease), Write::check::<Note>("home", home)],
        vec![put("lost", 1), put("lease", 3).if_unchanged(lease)],
        vec![put("new", 1).if_absent()],
        vec![put("new", 2).if_absent()],
        vec![put("lost", 2), Write::check::<Note>("lease", lease)],
        vec![
            Write::delete::<Note>("home").if_unchanged(home),
            Write::delete::<Note>("x").if_absent(),
        ],
    ];
    let outcomes = join_all(commits.map(|writes| store.commit(writes))).await;
    let conflicts = outcomes.iter().map(|outcome| matches!(outcome, Err(StoreError::Conflict)));
    assert_eq!(conflicts.collect::<Vec<_>>(), [false, true, false, true, true, false]);
    assert_eq!(store.read_all::<Note>().await.unwrap(), [note(2), note(1)]);
    assert!(version(&store, "lease").await > lease);
}

async fn a_version_is_not_reused_after_a_delete([store, other]: Pair) {
    store.put("a", &note(1)).await.unwrap();
    let first = version(&store, "a").await;
    other.commit(vec![Write::delete::<Note>("a")]).await.unwrap();
    other.put("a", &note(2)).await.unwrap();
    assert!(version(&store, "a").await > first);
    let stale = store.commit_first(vec![put("a", 3).if_unchanged(first)]).await;
    assert!(matches!(stale, Err(StoreError::Conflict)), "{stale:?}");
}

async fn racing_writers_lose_no_update(stores: Pair) {
    stores[0].put("count", &note(0)).await.unwrap();
    let add_ten = async |store: &Arc<dyn Store>| {
        let mut added = 0;
        while added < 10 {
            let seen = store.read_versioned::<Note>("count").await.unwrap().unwrap();
            let next = put("count", seen.value.0.parse::<u32>().unwrap() + 1);
            match store.commit(vec![next.if_unchanged(seen.version)]).await {
                Err(StoreError::Conflict) => {}
                outcome => added += outcome.map(|()| 1).unwrap(),
            }
        }
    };
    join_all(stores.iter().chain(&stores).map(add_ten)).await;
    assert_eq!(text(&stores[1], "count").await.unwrap(), "40");
}

async fn size_limits_a_commit_but_not_a_series([store, _]: Pair) {
    let refusal = Write::put("a", &note("x".repeat(LARGEST_RECORD))).unwrap_err();
    assert!(matches!(refusal, StoreError::TooLarge { .. }), "{refusal}");

    let large = ["a", "b", "c"].map(|name| put(name, "x".repeat(LARGEST_RECORD - 100)));
    let refusal = store.commit(large.to_vec()).await.unwrap_err();
    assert!(matches!(refusal, StoreError::CommitTooLarge { .. }), "{refusal}");
    store.commit_each(large.into()).await.unwrap();
    assert_eq!(store.read_all::<Note>().await.unwrap().len(), 3);
}

async fn a_newer_record_is_refused_and_kept([store, _]: Pair) {
    store.put("a", &Note::<2>("new".into())).await.unwrap();
    let refusal = store.read::<Note<1>>("a").await.unwrap_err();
    assert!(matches!(refusal, StoreError::Newer { found: 2, known: 1, .. }), "{refusal}");
    assert_eq!(store.read::<Note<2>>("a").await.unwrap().unwrap().0, "new");
}

async fn a_watch_hears_its_own_folder([writer, reader]: Pair) {
    let mut changes = reader.watch("notes");
    assert_eq!(changes.next().await, Some(Change::Missed));
    writer.put("elsewhere", &Neighbour).await.unwrap();
    for write in [put("a/b", 1), put("a/b", 2), Write::delete::<Note>("a/b")] {
        writer.commit(vec![write]).await.unwrap();
        assert_eq!(changes.next().await, Some(Change::Written("a/b".into())));
    }
}

async fn a_watch_that_falls_behind_says_so([store, _]: Pair) {
    const MANY: usize = 5000;
    let mut idle = store.watch("notes");
    assert_eq!(idle.next().await, Some(Change::Missed));
    store.commit_each((0..MANY).map(|n| put(&n.to_string(), n)).collect()).await.unwrap();
    assert_eq!(store.read_all::<Note>().await.unwrap().len(), MANY);
    assert_eq!(idle.next().await, Some(Change::Missed));

    store.put("later", &note(1)).await.unwrap();
    while idle.next().await.unwrap() != Change::Written("later".into()) {}
}

async fn one_contender_leads_at_a_time([first, second]: Pair) {
    let old = first.clone().lead("manager").await.unwrap();
    let mut contending = tokio::spawn(second.clone().lead("manager"));
    let _other_post = second.lead("reconciler").await.unwrap();
    old.store.put("a", &note("old")).await.unwrap();
    assert!((&mut contending).now_or_never().is_none() && !old.lost.is_cancelled());

    let (old_store, old_lost) = (old.store.clone(), old.lost.clone());
    drop(old);
    let new = contending.await.unwrap().unwrap();
    let late = old_store.put("a", &note("late")).await;
    assert!(matches!(late, Err(StoreError::Deposed)) && old_lost.is_cancelled(), "{late:?}");
    assert_eq!(text(&new.store, "a").await.unwrap(), "old");
}
