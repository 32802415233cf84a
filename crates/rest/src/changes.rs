//! An app's state, queue, priority and lifetime: each can be read, and changed.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::{IntoResponse, Response};
use creel_access::Visitor;
use creel_model::{AppId, AppState, Time};
use creel_protocol::{Kill, format_expiry, parse_expiry};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::request::{Base, Body, Named, Scalar};
use crate::{Cluster, RemoteException, Reply, State};

const LIFETIME: &str = "LIFETIME";

pub(crate) async fn state<C: Cluster>(rest: State<C>, Named(id): Named<AppId>) -> Reply {
    Ok(Json(json!({"state": rest.cluster.app(id).await?.state})))
}

#[derive(Deserialize)]
pub(crate) struct NewState {
    state: String,
    diagnostics: Option<String>,
}

pub(crate) async fn kill<C: Cluster>(
    rest: State<C>,
    by: Visitor,
    Named(id): Named<AppId>,
    Base(base): Base,
    Body(NewState { state: wanted, diagnostics }): Body<NewState>,
) -> Result<Response, RemoteException> {
    let is_done = if wanted == AppState::Killed.as_str() {
        rest.cluster.kill(by.caller()?, Kill { app: id, diagnostics }).await?
    } else if wanted == rest.cluster.app(id).await?.state.as_str() {
        true
    } else {
        return Err(RemoteException::bad_request("KILLED is the only state that can be asked for"));
    };
    let reply = state(rest, Named(id)).await?;
    Ok(match is_done {
        true => reply.into_response(),
        false => (StatusCode::ACCEPTED, [(LOCATION, format!("{base}/apps/{id}/state"))], reply)
            .into_response(),
    })
}

pub(crate) async fn queue<C: Cluster>(rest: State<C>, Named(id): Named<AppId>) -> Reply {
    Ok(Json(json!({"queue": rest.cluster.app(id).await?.queue})))
}

#[derive(Deserialize)]
pub(crate) struct NewQueue {
    queue: String,
}

pub(crate) async fn move_app<C: Cluster>(
    rest: State<C>,
    by: Visitor,
    Named(id): Named<AppId>,
    Body(wanted): Body<NewQueue>,
) -> Reply {
    rest.cluster.move_app(by.caller()?, id, wanted.queue).await?;
    queue(rest, Named(id)).await
}

pub(crate) async fn priority<C: Cluster>(rest: State<C>, Named(id): Named<AppId>) -> Reply {
    Ok(Json(json!({"priority": rest.cluster.app(id).await?.priority})))
}

#[derive(Deserialize)]
pub(crate) struct NewPriority {
    priority: Scalar<i32>,
}

pub(crate) async fn set_priority<C: Cluster>(
    rest: State<C>,
    by: Visitor,
    Named(id): Named<AppId>,
    Body(wanted): Body<NewPriority>,
) -> Reply {
    Ok(Json(
        json!({"priority": rest.cluster.set_priority(by.caller()?, id, wanted.priority.0).await?}),
    ))
}

pub(crate) async fn timeouts<C: Cluster>(rest: State<C>, Named(id): Named<AppId>) -> Reply {
    let app = rest.cluster.app(id).await?;
    Ok(Json(json!({"timeouts": {"timeout": [lifetime(app.expires, app.state)]}})))
}

pub(crate) async fn timeout<C: Cluster>(rest: State<C>, Named(id): Named<AppId>) -> Reply {
    let app = rest.cluster.app(id).await?;
    Ok(Json(json!({"timeout": lifetime(app.expires, app.state)})))
}

#[derive(Deserialize)]
pub(crate) struct NewTimeout {
    timeout: Timeout,
}

#[derive(Deserialize)]
struct Timeout {
    #[serde(rename = "type")]
    kind: String,
    #[serde(rename = "expiryTime")]
    expiry: String,
}

pub(crate) async fn set_timeout<C: Cluster>(
    rest: State<C>,
    by: Visitor,
    Named(id): Named<AppId>,
    Body(NewTimeout { timeout: wanted }): Body<NewTimeout>,
) -> Reply {
    if wanted.kind != LIFETIME {
        return Err(RemoteException::bad_request(format!(
            "{LIFETIME} is the only type of timeout"
        )));
    }
    let expires = rest.cluster.set_expiry(by.caller()?, id, parse_expiry(&wanted.expiry)?).await?;
    Ok(Json(json!({"timeout": lifetime(Some(expires), AppState::Running)})))
}

pub(crate) fn lifetime(expires: Option<Time>, state: AppState) -> Value {
    let left =
        |end: Time| if state.is_final() { 0 } else { (end - creel_daemon::now()).as_secs() as i64 };
    json!({
        "type": LIFETIME,
        "expiryTime": expires.map_or("UNLIMITED".into(), format_expiry),
        "remainingTimeInSeconds": expires.map_or(-1, left),
    })
}
