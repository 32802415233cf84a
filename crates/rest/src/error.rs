//! Failures, in the shape that YARN's clients read.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use creel_access::Refusal;
use creel_api::views::Failure;
use creel_model::{ErrorKind, YarnError};
use serde_json::json;

#[derive(Debug)]
pub struct RemoteException(pub StatusCode, pub String);

impl RemoteException {
    pub(crate) fn bad_request(message: impl ToString) -> Self {
        Self(StatusCode::BAD_REQUEST, message.to_string())
    }

    pub(crate) fn not_found(message: String) -> Self {
        Self(StatusCode::NOT_FOUND, message)
    }
}

impl From<YarnError> for RemoteException {
    fn from(error: YarnError) -> Self {
        let status = match error.kind {
            ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::AccessDenied | ErrorKind::InvalidToken => StatusCode::FORBIDDEN,
            ErrorKind::AppNotFound | ErrorKind::AttemptNotFound | ErrorKind::ContainerNotFound => {
                StatusCode::NOT_FOUND
            }
            _ => StatusCode::BAD_REQUEST,
        };
        Self(status, error.message)
    }
}

impl IntoResponse for RemoteException {
    fn into_response(self) -> Response {
        let (package, exception) = match self.0 {
            StatusCode::NOT_FOUND => ("yarn.webapp", "NotFoundException"),
            StatusCode::FORBIDDEN => ("yarn.webapp", "ForbiddenException"),
            StatusCode::UNAUTHORIZED => ("security.authorize", "AuthorizationException"),
            StatusCode::SERVICE_UNAVAILABLE => ("ipc", "StandbyException"),
            status if status.is_client_error() => ("yarn.webapp", "BadRequestException"),
            _ => ("yarn.webapp", "WebAppException"),
        };
        let class = format!("org.apache.hadoop.{package}.{exception}");
        let failure = json!({"exception": exception, "message": self.1, "javaClassName": class});
        (self.0, Json(json!({"RemoteException": failure}))).into_response()
    }
}

/// A guard's refusal, in the shape that the clients of `path` read. Pages get plain text.
pub fn word_refusal(path: &str, Refusal(status, message): Refusal) -> Response {
    match path.split('/').nth(1) {
        Some("ws" | "jmx") => RemoteException(status, message).into_response(),
        Some("api") => (status, Json(Failure { error: message })).into_response(),
        _ => (status, message + "\n").into_response(),
    }
}
