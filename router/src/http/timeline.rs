//! Failovers and changes, newest first.

use axum::Json;

use super::{Reply, State};
use crate::timeline::Entry;

pub(super) async fn list(web: State) -> Reply<Vec<Entry>> {
    Ok(Json(web.router.failovers_and_changes().await?))
}
