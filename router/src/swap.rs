//! Changing a record that other routers may be changing too.

use creel_model::YarnError;
use creel_store::{Record, Store, StoreError, Write};

use crate::mirror::{replacing, unavailable};

/// Lost races for one record before the caller is told to come back.
const MOST_TRIES: usize = 20;

/// Changes a record as it now stands, again if another writer gets in first. Nothing is written
/// if `change` leaves it alone.
pub(crate) async fn update<R: Record + Clone + PartialEq, T>(
    store: &(dyn Store + 'static),
    name: &str,
    change: impl Fn(&mut Option<R>) -> T,
) -> Result<T, YarnError> {
    update_with(store, name, || std::future::ready(Ok(None)), change).await
}

/// The same, in one commit with a `companion` write that is made afresh for each try.
pub(crate) async fn update_with<R: Record + Clone + PartialEq, T, Companion>(
    store: &(dyn Store + 'static),
    name: &str,
    companion: impl Fn() -> Companion,
    change: impl Fn(&mut Option<R>) -> T,
) -> Result<T, YarnError>
where
    Companion: Future<Output = Result<Option<Write>, StoreError>>,
{
    for _ in 0..MOST_TRIES {
        let companion = companion().await.map_err(unavailable)?;
        let before = store.read_versioned::<R>(name).await.map_err(unavailable)?;
        let mut record = before.as_ref().map(|stored| stored.value.clone());
        let answer = change(&mut record);
        let is_changed = |record: &R| before.as_ref().is_none_or(|before| before.value != *record);
        let Some(record) = record.filter(is_changed) else { return Ok(answer) };
        let write = replacing(before.as_ref(), name, &record)?;
        match store.commit(companion.into_iter().chain([write]).collect()).await {
            Err(StoreError::Conflict) => {}
            outcome => return outcome.map(|()| answer).map_err(unavailable),
        }
    }
    Err(unavailable(StoreError::Conflict))
}
