//! Containers' logs, fetched from where their nodes uploaded them.
//!
//! Such a container's `node` is the name of its node's file, `host_port`.

use std::io::ErrorKind;
use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use creel_api::views::{ContainerLogs, LogFile, Logs};
use creel_logs::{LogArchive, StoredContainer};
use creel_model::{AppId, ContainerId};
use tokio::time::timeout;

use super::Problem;

const LIST_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) fn names_a_file(node: &str) -> bool {
    !node.contains(':')
}

/// Adds the containers that no node has listed.
pub(super) async fn fill_in(logs: &mut Logs, archive: &LogArchive, user: &str, app: AppId) {
    let listing = timeout(LIST_TIMEOUT, archive.list(user, app)).await;
    let files = match listing.unwrap_or_else(|_| Err(ErrorKind::TimedOut.into())) {
        Ok(files) => files,
        Err(cause) => {
            return drop(logs.unreachable.insert(archive.url().to_string(), cause.to_string()));
        }
    };
    for (node, index) in files {
        match index {
            Ok(index) => {
                logs.unreachable.remove(&index.node_http);
                logs.containers.extend(index.containers.into_iter().map(|it| describe(it, &node)));
            }
            Err(cause) => drop(logs.unreachable.insert(node, cause.to_string())),
        }
    }
    // The sort is stable, so a node's own copy, which nothing was cut from, is the one that stays.
    logs.containers.sort_by_key(|logs| logs.container);
    logs.containers.dedup_by_key(|logs| logs.container);
}

fn describe(StoredContainer { id, logs }: StoredContainer, node: &str) -> ContainerLogs {
    let files = logs.into_iter().map(|log| LogFile { name: log.name, bytes: log.bytes });
    ContainerLogs { container: id, node: node.into(), files: files.collect() }
}

pub(super) async fn read(
    archive: &LogArchive,
    user: &str,
    node: &str,
    (container, file): (ContainerId, &str),
    offset: u64,
) -> Result<Body, Problem> {
    let chunks = archive.read(user, node, (container, file), offset).await;
    chunks.map(Body::from_stream).map_err(|cause| {
        let is_absent = matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::InvalidInput);
        let status = if is_absent { StatusCode::NOT_FOUND } else { StatusCode::BAD_GATEWAY };
        Problem(
            status,
            format!("cannot read {file:?} of {container} from {}: {cause}", archive.url()),
        )
    })
}
