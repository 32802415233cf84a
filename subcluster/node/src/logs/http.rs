//! The routes that serve logs.

use std::io::{self, ErrorKind, Seek, SeekFrom};

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use creel_model::{AppId, ContainerId};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_util::io::ReaderStream;

use crate::folders::Folders;

const CHUNK_BYTES: usize = 64 << 10;

pub(crate) fn routes(folders: Folders) -> Router {
    Router::new()
        .route("/api/v1/apps/{app}/logs", get(app_logs))
        .route("/api/v1/containers/{container}/logs", get(container_logs))
        .route("/api/v1/containers/{container}/logs/{file}", get(log_file))
        .with_state(folders)
}

type Reply<T> = Result<T, (StatusCode, String)>;

#[derive(Serialize)]
struct ContainerLogs {
    container: ContainerId,
    files: Vec<LogFile>,
}

#[derive(Serialize)]
struct LogFile {
    name: String,
    bytes: u64,
}

#[derive(Deserialize)]
struct Position {
    #[serde(default)]
    offset: u64,
}

async fn app_logs(
    State(folders): State<Folders>,
    Path(app): Path<AppId>,
) -> Reply<Json<Vec<ContainerLogs>>> {
    let listing = read(format!("logs of {app}"), move || {
        let containers = folders.logged_containers(app);
        let logs =
            |container| Some(ContainerLogs { container, files: files(&folders, container).ok()? });
        Ok(containers.into_iter().filter_map(logs).collect())
    });
    listing.await.map(Json)
}

async fn container_logs(
    State(folders): State<Folders>,
    Path(id): Path<ContainerId>,
) -> Reply<Json<Vec<LogFile>>> {
    read(format!("logs of {id}"), move || files(&folders, id)).await.map(Json)
}

async fn log_file(
    State(folders): State<Folders>,
    Path((id, name)): Path<(ContainerId, String)>,
    Query(Position { offset }): Query<Position>,
) -> Reply<Response> {
    let rest = read(format!("log {name:?} of {id}"), move || {
        let (mut file, length) = super::open(&folders, id, &name)?;
        let start = file.seek(SeekFrom::Start(offset.min(length)))?;
        Ok(tokio::fs::File::from_std(file).take(length - start))
    });
    rest.await.map(plain_text)
}

pub(crate) fn plain_text(text: impl AsyncRead + Send + 'static) -> Response {
    let body = Body::from_stream(ReaderStream::with_capacity(text, CHUNK_BYTES));
    let headers =
        [(CONTENT_TYPE, "text/plain; charset=utf-8"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    (headers, body).into_response()
}

fn files(folders: &Folders, id: ContainerId) -> io::Result<Vec<LogFile>> {
    let files = super::list(folders, id)?.into_iter();
    Ok(files.map(|(name, metadata)| LogFile { name, bytes: metadata.len() }).collect())
}

async fn read<T: Send + 'static>(
    subject: String,
    from_disk: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Reply<T> {
    let result = tokio::task::spawn_blocking(from_disk).await.map_err(io::Error::other).flatten();
    result.map_err(|error| {
        if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidInput) {
            (StatusCode::NOT_FOUND, format!("this node has no {subject}\n"))
        } else {
            (StatusCode::INTERNAL_SERVER_ERROR, format!("cannot read the {subject}: {error}\n"))
        }
    })
}
