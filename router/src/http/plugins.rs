//! Plugin releases, for the administrator alone.

use std::sync::Arc;

use axum::Json;
use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use creel_model::AppId;
use creel_plugin_host::MAX_COMPONENT_BYTES;
use creel_releases::Trace;
use creel_releases::api::{Deployment, Event, Outcome, Place, Selector};

use super::identity::{Administrator, Author};
use super::{Body, Named, Reply, State, Web};

/// The largest component in Base64, and its settings.
const LARGEST_DEPLOYMENT: usize = MAX_COMPONENT_BYTES / 2 * 3;

pub(super) fn routes() -> axum::Router<Arc<Web>> {
    axum::Router::new()
        .route("/", get(list))
        .route("/history", get(history))
        .route("/explain/{app}", get(explain))
        .route("/deploy", post(deploy).layer(DefaultBodyLimit::max(LARGEST_DEPLOYMENT)))
        .route("/promote", post(promote))
        .route("/rollback", post(roll_back))
        .route("/remove", post(remove))
}

async fn list(web: State, _: Administrator) -> Reply<Vec<Place>> {
    Ok(Json(web.router.places().await?))
}

async fn history(web: State, _: Administrator) -> Reply<Vec<Event>> {
    Ok(Json(web.router.plugins.history().await?))
}

async fn explain(web: State, _: Administrator, Named(app): Named<AppId>) -> Reply<Trace> {
    Ok(Json(web.router.explain_plugins(app).await?))
}

async fn deploy(web: State, Author(by): Author, Body(asked): Body<Deployment>) -> Reply<Outcome> {
    Ok(Json(web.router.deploy(asked, &by).await?))
}

async fn promote(web: State, Author(by): Author, Body(asked): Body<Selector>) -> Reply<Outcome> {
    Ok(Json(web.router.promote(asked, &by).await?))
}

async fn roll_back(web: State, Author(by): Author, Body(asked): Body<Selector>) -> Reply<Outcome> {
    Ok(Json(web.router.roll_back(asked, &by).await?))
}

async fn remove(web: State, Author(by): Author, Body(asked): Body<Selector>) -> Reply<Outcome> {
    Ok(Json(web.router.remove(asked, &by).await?))
}
