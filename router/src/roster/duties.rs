//! Endless work for each of a set that changes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::{AbortHandle, abortable};
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, sleep_until, timeout_at};

const ROLL_CALL: Duration = Duration::from_millis(500);

/// Starts `work` for each key that appears, and drops it when the key goes. Never ends.
pub(crate) async fn for_each<Key: Ord + Clone, Work: Future<Output = ()>>(
    keys: impl Fn() -> BTreeSet<Key>,
    work: impl Fn(Key) -> Work,
) {
    let mut running = FuturesUnordered::new();
    let mut stops = BTreeMap::<Key, AbortHandle>::new();
    loop {
        let wanted = keys();
        stops.extract_if(.., |key, _| !wanted.contains(key)).for_each(|(_, stop)| stop.abort());
        for key in wanted {
            stops.entry(key).or_insert_with_key(|key| {
                let (work, stop) = abortable(work(key.clone()));
                running.push(work);
                stop
            });
        }
        let next = Instant::now() + ROLL_CALL;
        while let Ok(Some(_)) = timeout_at(next, running.next()).await {}
        sleep_until(next).await;
    }
}
