//! For Prometheus, and for `creel debug bundle`.

use axum::Json;
use creel_api::monitoring::{Examined, TargetGroup};

use super::State;

pub(super) async fn targets(web: State) -> Json<Vec<TargetGroup>> {
    Json(web.directory.targets(&web.router.members).await)
}

pub(super) async fn diagnoses(web: State) -> Json<Vec<Examined>> {
    Json(web.directory.examine(&web.router.members).await)
}
