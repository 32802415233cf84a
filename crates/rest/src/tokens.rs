//! Getting, renewing and cancelling delegation tokens.

use axum::Json;
use axum::http::HeaderMap;
use creel_access::{TOKEN_HEADER, Visitor};
use creel_model::Token;
use creel_protocol::{token_from_text, token_to_text};
use serde::Deserialize;
use serde_json::json;

use crate::request::Body;
use crate::{Cluster, RemoteException, Reply, State};

#[derive(Deserialize)]
pub(crate) struct Wanted {
    #[serde(default)]
    renewer: String,
}

pub(crate) async fn issue<C: Cluster>(
    rest: State<C>,
    visitor: Visitor,
    Body(Wanted { renewer }): Body<Wanted>,
) -> Reply {
    let (owner, proxy) = (visitor.caller()?, visitor.proxy().map(String::from));
    let (token, id, expires) = rest.cluster.issue_token(owner.user()?, proxy, &renewer).await?;
    Ok(Json(json!({
        "token": token_to_text(&token),
        "renewer": renewer,
        "owner": id.owner,
        "kind": token.kind,
        "expiration-time": expires,
        "max-validity": id.last_expiry,
    })))
}

pub(crate) async fn renew<C: Cluster>(
    rest: State<C>,
    visitor: Visitor,
    headers: HeaderMap,
) -> Reply {
    let expires = rest.cluster.renew_token(visitor.caller()?.user()?, &named(&headers)?).await?;
    Ok(Json(json!({"expiration-time": expires})))
}

pub(crate) async fn cancel<C: Cluster>(
    rest: State<C>,
    visitor: Visitor,
    headers: HeaderMap,
) -> Result<(), RemoteException> {
    Ok(rest.cluster.cancel_token(visitor.caller()?.user()?, &named(&headers)?).await?)
}

fn named(headers: &HeaderMap) -> Result<Token, RemoteException> {
    let text = headers.get(TOKEN_HEADER).and_then(|text| text.to_str().ok());
    text.and_then(token_from_text).ok_or_else(|| {
        RemoteException::bad_request(format!("put a whole token in the {TOKEN_HEADER} header"))
    })
}
