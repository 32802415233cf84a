//! The history of a subcluster's apps, a page at a time.

use axum::Json;
use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use creel_api::history::{AppHistory, GetHistory};
use creel_model::AppId;
use serde::Deserialize;

use super::{Named, Problem, Reply, State};

#[derive(Deserialize)]
pub(super) struct Page {
    after: Option<AppId>,
}

pub(super) async fn page(
    web: State,
    Named(subcluster): Named<String>,
    page: Result<Query<Page>, QueryRejection>,
) -> Reply<Vec<AppHistory>> {
    let page = page.map_err(|bad| Problem(bad.status(), bad.body_text()))?;
    Ok(Json(web.router.member(&subcluster)?.call::<GetHistory>(page.after).await?))
}
