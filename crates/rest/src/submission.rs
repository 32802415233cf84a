//! Submitting over HTTP, which is off unless an operator turns it on.

use std::sync::Arc;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use creel_access::Visitor;
use serde_json::json;

use crate::request::{Base, Body};
use crate::shapes::resource;
use crate::submission_body::Application;
use crate::{Cluster, RemoteException, Reply, Rest, State};

type Result<T> = std::result::Result<T, RemoteException>;

/// A user's name, if submission is on.
pub(crate) struct Submitter(String);

impl<C: Send + Sync> FromRequestParts<Arc<Rest<C>>> for Submitter {
    type Rejection = RemoteException;

    async fn from_request_parts(parts: &mut Parts, rest: &Arc<Rest<C>>) -> Result<Self> {
        if !rest.settings.takes_submissions {
            let message = format!(
                "submitting over REST is off, since whoever reaches this port could then run \
                 commands on every node; set `{}.rest-submission = true` to turn it on",
                rest.settings.role
            );
            return Err(RemoteException(StatusCode::FORBIDDEN, message));
        }
        let visitor = Visitor::from_request_parts(parts, rest).await;
        let visitor = visitor.map_err(|status| RemoteException(status, status.to_string()))?;
        Ok(Self(visitor.caller()?.user()?.into()))
    }
}

pub(crate) async fn new_app<C: Cluster>(rest: State<C>, _: Submitter) -> Reply {
    let app = rest.cluster.new_app().await?;
    let largest = resource(&app.maximum_allocation);
    Ok(Json(json!({"application-id": app.id, "maximum-resource-capability": largest})))
}

pub(crate) async fn submit<C: Cluster>(
    rest: State<C>,
    Submitter(user): Submitter,
    Base(base): Base,
    Body(app): Body<Application>,
) -> Result<Response> {
    let location = format!("{base}/apps/{}", app.application_id);
    rest.cluster.submit(&user, app.into_submission()?).await?;
    Ok((StatusCode::ACCEPTED, [(LOCATION, location)]).into_response())
}
