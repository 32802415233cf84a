//! Levers for the person on call.

use axum::Json;
use creel_api::views::{Evacuation, FailoverHold, SubclusterChange};

use super::identity::Author;
use super::{Body, Named, Reply, State};

pub(super) async fn change_subcluster(
    web: State,
    Author(by): Author,
    Named(name): Named<String>,
    Body(change): Body<SubclusterChange>,
) -> Reply<()> {
    web.router.member(&name)?;
    web.router
        .change_controls(|controls| {
            let subcluster = controls.subclusters.entry(name.clone()).or_default();
            match change {
                SubclusterChange::Service(service) => subcluster.service = service,
                SubclusterChange::ActiveApps(limit) => subcluster.active_apps = limit,
            }
        })
        .await?;
    web.router.timeline.changed(&name, change, &by);
    tracing::info!(subcluster = %name, ?change, "changed by an administrator");
    Ok(Json(()))
}

pub(super) async fn hand_over(
    web: State,
    Author(by): Author,
    Named(name): Named<String>,
) -> Reply<()> {
    web.router.member(&name)?.hand_over().await?;
    web.router.timeline.handed_over(&name, &by);
    tracing::info!(subcluster = %name, "handed over by an administrator");
    Ok(Json(()))
}

pub(super) async fn evacuation(web: State, Named(name): Named<String>) -> Reply<Evacuation> {
    Ok(Json(web.router.preview_evacuation(&name).await?))
}

pub(super) async fn hold(web: State) -> Json<FailoverHold> {
    Json(FailoverHold { held: web.router.controls().hold_failover })
}

pub(super) async fn set_hold(
    web: State,
    Author(by): Author,
    Body(hold): Body<FailoverHold>,
) -> Reply<()> {
    web.router.change_controls(|controls| controls.hold_failover = hold.held).await?;
    web.router.timeline.held(hold.held, &by);
    tracing::info!(held = hold.held, "failover changed by an administrator");
    Ok(Json(()))
}
