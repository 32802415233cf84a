//! Subclusters that join, leave or change their labels.

use axum::Json;
use creel_api::views::{Joining, LabelChanges};
use creel_config::{Address, SubclusterSettings};
use creel_model::{ErrorKind, YarnError};

use super::identity::Author;
use super::{Body, Named, Reply, State};

pub(super) async fn join(
    web: State,
    Author(by): Author,
    Named(name): Named<String>,
    Body(joining): Body<Joining>,
) -> Reply<()> {
    let Joining { kind, managers, schedulers, user, principal, labels, standby } = joining;
    let (managers, schedulers) = (addresses(managers)?, addresses(schedulers)?);
    let settings = SubclusterSettings {
        kind,
        managers,
        schedulers,
        user,
        principal,
        labels,
        standby,
        ..Default::default()
    };
    web.router.enrol(&name, settings).await?;
    web.router.timeline.joined(&name, &by);
    Ok(Json(()))
}

pub(super) async fn relabel(
    web: State,
    Author(by): Author,
    Named(name): Named<String>,
    Body(changes): Body<LabelChanges>,
) -> Reply<()> {
    web.router.relabel(&name, &changes.labels).await?;
    web.router.timeline.relabelled(&name, &by);
    Ok(Json(()))
}

pub(super) async fn leave(web: State, Author(by): Author, Named(name): Named<String>) -> Reply<()> {
    web.router.leave(&name).await?;
    web.router.timeline.left(&name, &by);
    Ok(Json(()))
}

fn addresses(written: Vec<String>) -> Result<Vec<Address>, YarnError> {
    let read = |text| Address::try_from(text).map_err(|bad| ErrorKind::Refused.because(bad));
    written.into_iter().map(read).collect()
}
