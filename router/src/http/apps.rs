//! Listing, explaining and killing apps.

use axum::Json;
use creel_api::member::Explain;
use creel_api::views::{App, Why};
use creel_model::{AppFilter, AppId, ErrorKind, Explanation, YarnError};
use creel_protocol::{Caller, Kill};

use super::identity::Identified;
use super::{Named, Reply, State};
use crate::Router;

pub(super) async fn list(web: State) -> Json<Vec<App>> {
    let apps = web.router.apps(&Caller::Daemon, AppFilter::default()).await;
    Json(apps.into_iter().map(|(subcluster, report)| App::new(&subcluster, report)).collect())
}

pub(super) async fn one(web: State, Named(id): Named<AppId>) -> Reply<App> {
    Ok(Json(best_known(&web.router, id).await?))
}

pub(super) async fn kill(
    web: State,
    Identified(caller): Identified,
    Named(id): Named<AppId>,
) -> Reply<App> {
    web.router.kill(&caller, Kill { app: id, diagnostics: None }).await?;
    Ok(Json(best_known(&web.router, id).await?))
}

pub(super) async fn why(web: State, Named(id): Named<AppId>) -> Reply<Why> {
    let App { subcluster, queue, state, diagnostics, .. } = best_known(&web.router, id).await?;
    let plain = |reason: &str, message: String| Explanation {
        reason: reason.into(),
        message,
        setting: None,
        suggested_value: None,
    };
    let (waiting, explanation) = if state.is_final() {
        (false, plain("ended", format!("It has ended as {state}. {diagnostics}").trim_end().into()))
    } else if let Some(wait) = web.router.wait_for_lost_home(id) {
        (true, plain("subcluster-lost", wait))
    } else {
        match web.router.member(&subcluster)?.call::<Explain>(id).await {
            Ok(Some(wait)) => (true, wait),
            Ok(None) => (
                false,
                plain(
                    "none",
                    "Nothing holds it back: it has every container that it has asked for.".into(),
                ),
            ),
            Err(error) if error.kind == ErrorKind::AppNotFound => {
                (true, plain("subcluster-away", diagnostics))
            }
            Err(error) => {
                (true, plain("subcluster-away", format!("It is waiting because {error}")))
            }
        }
    };
    Ok(Json(Why { id, subcluster, queue, state, waiting, explanation }))
}

/// People are better served by the last state known than by an error.
async fn best_known(router: &Router, id: AppId) -> Result<App, YarnError> {
    match (router.report(&Caller::Daemon, id).await, router.homes.cached(&id.to_string())) {
        (Ok((subcluster, report)), _) => Ok(App::new(&subcluster, report)),
        (Err(_), Some(home)) => Ok(App::new(&home.value.subcluster, home.value.last_report())),
        (Err(error), None) => Err(error),
    }
}
