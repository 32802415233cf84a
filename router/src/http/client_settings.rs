//! Clients' settings. Hadoop's XML reader sends no credential, so anyone may read the present ones.

use std::sync::Arc;

use axum::Json;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use creel_api::client_settings::{ClientSettings, SettingsEdit, SettingsRollback};

use super::described::{Operation, Part, Routes};
use super::identity::Author;
use super::{Body, Named, Problem, Reply, State};
use crate::client_settings::check_file;

pub(super) fn routes() -> Routes {
    Routes::default()
        .get("/client-settings", present, "The settings for Hadoop clients")
        .post("/client-settings", edit, "Change them")
        .get("/client-settings/history", history, "Their latest versions, oldest first")
        .post("/client-settings/rollback", roll_back, "Go back to an earlier version")
        .get("/client-settings/files/{file}", file, "One site file, for Hadoop to include")
}

async fn present(web: State) -> Json<ClientSettings> {
    Json(Arc::unwrap_or_clone(web.router.client_settings.present()))
}

async fn history(web: State) -> Json<Vec<ClientSettings>> {
    Json(web.router.client_settings.history().into_iter().map(Arc::unwrap_or_clone).collect())
}

async fn edit(
    web: State,
    Author(by): Author,
    Body(edit): Body<SettingsEdit>,
) -> Reply<ClientSettings> {
    let settings = web.router.client_settings.edit(&edit, &by).await?;
    web.router.timeline.changed_client_settings(&settings);
    Ok(Json(settings))
}

async fn roll_back(
    web: State,
    Author(by): Author,
    Body(rollback): Body<SettingsRollback>,
) -> Reply<ClientSettings> {
    let settings = web.router.client_settings.roll_back(rollback.to, &by).await?;
    web.router.timeline.changed_client_settings(&settings);
    Ok(Json(settings))
}

async fn file(web: State, Named(file): Named<String>) -> Result<Xml, Problem> {
    check_file(&file)?;
    let properties = web.router.client_settings.present().properties_xml(&file);
    Ok(Xml(format!("<?xml version=\"1.0\"?>\n<configuration>\n{properties}</configuration>\n")))
}

struct Xml(String);

impl IntoResponse for Xml {
    fn into_response(self) -> Response {
        ([(CONTENT_TYPE, "application/xml"), (CACHE_CONTROL, "no-cache")], self.0).into_response()
    }
}

impl Part for Xml {
    fn describe(operation: &mut Operation) {
        operation.answers_with_text("application/xml");
    }
}
