//! The history of a subcluster's apps, a page at a time.

use axum::Json;
use creel_api::history::{AppHistory, GetHistory};
use creel_model::AppId;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Given, Named, Reply, State};

#[derive(Deserialize, IntoParams)]
pub(super) struct Page {
    /// The last app of the page before.
    #[param(value_type = Option<String>)]
    after: Option<AppId>,
}

pub(super) async fn page(
    web: State,
    Named(subcluster): Named<String>,
    Given(page): Given<Page>,
) -> Reply<Vec<AppHistory>> {
    Ok(Json(web.router.member(&subcluster)?.call::<GetHistory>(page.after).await?))
}
