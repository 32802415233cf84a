//! Listing, explaining and killing apps.

use axum::Json;
use creel_access::Visitor;
use creel_api::listings::{AppDetail, Attempt, Container, ContainerPage, CostedApp};
use creel_api::member::Explain;
use creel_api::search::FindContainers;
use creel_api::views::{App, Why};
use creel_model::{AppFilter, AppId, AppReport, AppState, ContainerId, ErrorKind, Explanation};
use creel_protocol::{Caller, Kill};
use serde::Deserialize;
use utoipa::IntoParams;

use super::search::page_size;
use super::{Asked, Named, Reply, State};

pub(super) async fn list(web: State, visitor: Visitor) -> Json<Vec<App>> {
    let mut apps = web.router.apps(&Caller::Daemon, AppFilter::default()).await;
    visitor.screen(apps.iter_mut().map(|(_, report)| report).collect()).await;
    Json(apps.into_iter().map(|(subcluster, report)| App::new(&subcluster, report)).collect())
}

pub(super) async fn one(web: State, Named(id): Named<AppId>) -> Reply<AppDetail> {
    let (subcluster, report) = web.router.best_known(id).await?;
    let attempts = web.router.attempts(id).await?.into_iter();
    Ok(Json(AppDetail {
        launched: report.launched,
        expires: report.expires,
        tracking_url: report.tracking_url.clone(),
        unmanaged: report.unmanaged,
        label: report.label.clone(),
        attempts: attempts.map(|(subcluster, attempt)| Attempt::new(subcluster, attempt)).collect(),
        app: CostedApp::new(&subcluster, report, creel_daemon::now()),
    }))
}

#[derive(Deserialize, IntoParams)]
pub(super) struct Paging {
    /// 50 by default, and at most 1000.
    limit: Option<usize>,
    /// The `next` of the page before.
    #[param(value_type = Option<String>)]
    after: Option<ContainerId>,
}

pub(super) async fn containers(
    web: State,
    Named(id): Named<AppId>,
    Asked(paging, _): Asked<Paging>,
) -> Reply<ContainerPage> {
    let (limit, (subcluster, app)) = (page_size(paging.limit)?, web.router.best_known(id).await?);
    let asking = async {
        web.router.member(&subcluster)?.call::<FindContainers>((id, paging.after, limit + 1)).await
    };
    let mut reports = match asking.await {
        Err(error) if error.kind == ErrorKind::AppNotFound || app.state.is_final() => Vec::new(),
        answer => answer?,
    };
    let next = (reports.len() > limit).then(|| reports[limit - 1].id);
    reports.truncate(limit);
    let master = app.master_place.map(|place| place.container);
    let containers = reports.into_iter().map(|report| Container::new(report, master)).collect();
    Ok(Json(ContainerPage { containers, next }))
}

pub(super) async fn kill(web: State, visitor: Visitor, Named(id): Named<AppId>) -> Reply<App> {
    web.router.kill(&visitor.caller()?, Kill { app: id, diagnostics: None }).await?;
    let (subcluster, mut report) = web.router.best_known(id).await?;
    visitor.screen(vec![&mut report]).await;
    Ok(Json(App::new(&subcluster, report)))
}

pub(super) async fn why(web: State, Named(id): Named<AppId>) -> Reply<Why> {
    let (subcluster, AppReport { queue, state, diagnostics, .. }) =
        web.router.best_known(id).await?;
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
    } else if let Some(wait) = web.router.wait_to_move(id) {
        (true, wait)
    } else {
        let member = web.router.member(&subcluster)?;
        let is_stock = member.is_stock();
        match member.call::<Explain>(id).await {
            Ok(Some(wait)) => (!is_stock || state != AppState::Running, wait),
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
            Err(error) => (
                true,
                plain("subcluster-away", format!("This is its last known state, since {error}")),
            ),
        }
    };
    Ok(Json(Why { id, subcluster, queue, state, waiting, explanation }))
}
