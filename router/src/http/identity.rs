//! Who makes a change over HTTP.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use creel_api::USER_HEADER;
use creel_protocol::Caller;

use super::described::{Operation, Part};
use super::{Problem, Web};

const LONGEST_AUTHOR: usize = 64;

/// The administrator, who holds the token, or else the user that a header states.
pub(super) struct Identified(pub Caller);

impl FromRequestParts<Arc<Web>> for Identified {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, web: &Arc<Web>) -> Result<Self, Problem> {
        let refuse = |message: String| Problem(StatusCode::UNAUTHORIZED, message);
        let caller = creel_rest::identify(&parts.headers, Some(&web.admin_token));
        caller.map_err(|bad| refuse(bad.into()))?.map(Self).ok_or_else(|| {
            refuse(format!("state your name in the {USER_HEADER} header, or send the admin token"))
        })
    }
}

impl Part for Identified {
    fn describe(operation: &mut Operation) {
        operation.needs(&["user", "token"]);
    }
}

/// The holder of the admin token. A stated name is never enough.
pub(super) struct Administrator;

impl Part for Administrator {
    fn describe(operation: &mut Operation) {
        operation.needs(&["token"]);
    }
}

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

impl Part for Author {
    fn describe(operation: &mut Operation) {
        Administrator::describe(operation);
    }
}

impl FromRequestParts<Arc<Web>> for Author {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, web: &Arc<Web>) -> Result<Self, Problem> {
        Administrator::from_request_parts(parts, web).await?;
        let stated = parts.headers.get(USER_HEADER).map_or(&b"admin"[..], |name| name.as_bytes());
        Ok(Self(String::from_utf8_lossy(stated).chars().take(LONGEST_AUTHOR).collect()))
    }
}
