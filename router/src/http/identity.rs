//! Who makes a change over HTTP.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use creel_api::USER_HEADER;
use creel_protocol::Caller;
use subtle::ConstantTimeEq;

use super::{Problem, Web};

const LONGEST_AUTHOR: usize = 64;

/// The administrator, who holds the token, or else the user that a header states.
pub(super) struct Identified(pub Caller);

impl FromRequestParts<Arc<Web>> for Identified {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, web: &Arc<Web>) -> Result<Self, Problem> {
        let refuse = |message: String| Err(Problem(StatusCode::UNAUTHORIZED, message));
        if let Some(credential) = parts.headers.get(AUTHORIZATION) {
            let expected = format!("Bearer {}", web.admin_token);
            return match credential.as_bytes().ct_eq(expected.as_bytes()).into() {
                true => Ok(Self(Caller::Daemon)),
                false => refuse("that is not this router's admin token".into()),
            };
        }
        let user =
            parts.headers.get(USER_HEADER).and_then(|name| str::from_utf8(name.as_bytes()).ok());
        match user.filter(|name| !name.is_empty()) {
            Some(name) => Ok(Self(Caller::User(name.into()))),
            None => refuse(format!(
                "state your name in the {USER_HEADER} header, or send the admin token"
            )),
        }
    }
}

/// The holder of the admin token. A stated name is never enough.
pub(super) struct Administrator;

impl FromRequestParts<Arc<Web>> for Administrator {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, web: &Arc<Web>) -> Result<Self, Problem> {
        match Identified::from_request_parts(parts, web).await? {
            Identified(Caller::Daemon) => Ok(Self),
            _ => Err(Problem(
                StatusCode::FORBIDDEN,
                "this needs the admin token; give its file with --token-file".into(),
            )),
        }
    }
}

/// The administrator, under the name that they state.
pub(super) struct Author(pub String);

impl FromRequestParts<Arc<Web>> for Author {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, web: &Arc<Web>) -> Result<Self, Problem> {
        Administrator::from_request_parts(parts, web).await?;
        let stated = parts.headers.get(USER_HEADER).map_or(&b"admin"[..], |name| name.as_bytes());
        Ok(Self(String::from_utf8_lossy(stated).chars().take(LONGEST_AUTHOR).collect()))
    }
}
