//! Failovers and changes, newest first.

use std::collections::BTreeSet;

use axum::Json;
use creel_access::Visitor;

use super::{Reply, State};
use crate::timeline::Entry;

/// An entry does not name an app that the visitor may not view.
pub(super) async fn list(web: State, visitor: Visitor) -> Reply<Vec<Entry>> {
    let mut entries = web.router.failovers_and_changes().await?;
    let named = entries.iter().flat_map(|entry| &entry.apps);
    let homes: Vec<_> = named.filter_map(|app| web.router.homes.cached(&app.to_string())).collect();
    let reports: Vec<_> = homes.iter().map(|home| &home.value.report).collect();
    let verdicts = reports.iter().zip(visitor.may_view(&reports).await);
    let hidden: BTreeSet<_> = verdicts.filter(|(_, may)| !may).map(|(app, _)| app.id).collect();
    entries.iter_mut().for_each(|entry| entry.apps.retain(|app| !hidden.contains(app)));
    Ok(Json(entries))
}
