//! Who makes a request, for handlers that record it. The guard has already let them in.

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use creel_access::Visitor;

use super::described::{Operation, Part};

const LONGEST_AUTHOR: usize = 64;

impl Part for Visitor {
    fn describe(_: &mut Operation) {}
}

/// The name under which an administrator's change is recorded.
pub(super) struct Author(pub String);

impl Part for Author {
    fn describe(_: &mut Operation) {}
}

impl<S: Send + Sync> FromRequestParts<S> for Author {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, StatusCode> {
        let visitor = Visitor::from_request_parts(parts, state).await?;
        Ok(Self(visitor.name().unwrap_or("admin").chars().take(LONGEST_AUTHOR).collect()))
    }
}
