//! Plugin releases, for the administrator alone.

use axum::Json;
use creel_model::AppId;
use creel_plugin_host::MAX_COMPONENT_BYTES;
use creel_releases::Trace;
use creel_releases::api::{Deployment, Event, Outcome, Place, Selector};

use super::described::Routes;
use super::identity::Author;
use super::{Body, Named, Reply, State};

/// The largest component in Base64, and its settings.
const LARGEST_DEPLOYMENT: usize = MAX_COMPONENT_BYTES / 2 * 3;

pub(super) fn routes() -> Routes {
    Routes::default()
        .post("/plugins/deploy", deploy, "Release a plugin")
        .accepting(LARGEST_DEPLOYMENT)
        .get("/plugins", list, "What each router and manager runs")
        .get("/plugins/history", history, "Every change of plugins")
        .get("/plugins/explain/{app}", explain, "What plugins were asked about an app")
        .post("/plugins/promote", promote, "Make a shadow or a canary live")
        .post("/plugins/rollback", roll_back, "Go back to the release before")
        .post("/plugins/remove", remove, "Remove a plugin")
}

async fn list(web: State) -> Reply<Vec<Place>> {
    Ok(Json(web.router.places().await?))
}

async fn history(web: State) -> Reply<Vec<Event>> {
    Ok(Json(web.router.plugins.history().await?))
}

async fn explain(web: State, Named(app): Named<AppId>) -> Reply<Trace> {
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
