//! The routes that `yarn logs` calls for a running app. It prints their text as it is.

use std::fs::Metadata;
use std::io::{self, Cursor, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;

use axum::Json;
use axum::extract::{Path, Query};
use axum::response::Response;
use chrono::DateTime;
use creel_model::{ContainerId, ContainerState};
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncReadExt;

use super::{Reply, State, absent, from_disk, parse, refusal};
use crate::logs;

pub(super) async fn list(rest: State, Path(id): Path<String>) -> Reply {
    let (id, folders): (ContainerId, _) = (parse(&id)?, rest.folders.clone());
    // A container that has been granted, and not yet started, has no folder.
    let files = from_disk(move || logs::list(&folders, id).unwrap_or_default()).await?;
    let mut info = json!({
        "containerId": id,
        "nodeId": rest.introduction.node.to_string(),
        "logAggregationType": "LOCAL",
    });
    let describe = |(name, metadata): &(String, Metadata)| {
        let (size, modified) = (metadata.len().to_string(), modified(metadata));
        json!({"fileName": name, "fileSize": size, "lastModifiedTime": modified})
    };
    if !files.is_empty() {
        info["containerLogInfo"] = files.iter().map(describe).collect();
    }
    Ok(Json(json!({"containerLogsInfo": [info]})))
}

#[derive(Deserialize)]
pub(super) struct Extent {
    /// Bytes from the start or, if negative, from the end.
    #[serde(default)]
    size: String,
}

pub(super) async fn file(
    rest: State,
    Path((id, name)): Path<(String, String)>,
    Query(Extent { size }): Query<Extent>,
) -> Reply<Response> {
    let id: ContainerId = parse(&id)?;
    let size: i64 = match &*size {
        "" => i64::MAX,
        text => {
            text.parse().map_err(|_| refusal(format!("size={text:?} is not a whole number")))?
        }
    };
    let (folders, wanted) = (rest.folders.clone(), name.clone());
    let opening = from_disk(move || {
        let (mut file, length) = logs::open(&folders, id, &wanted)?;
        let shown = length.min(size.unsigned_abs());
        file.seek(SeekFrom::Start(if size < 0 { length - shown } else { 0 }))?;
        io::Result::Ok((file.metadata()?, tokio::fs::File::from_std(file).take(shown)))
    });
    let (metadata, content) =
        opening.await?.map_err(|_| absent(format!("log {name:?} of {id}")))?;
    let status = rest.node.with(move |node| node.status(id)).await?;
    let is_live = status.is_some_and(|status| status.state != ContainerState::Complete);
    let heading =
        heading(&format!("Container: {id} on {}", rest.introduction.node), &name, &metadata);
    let text = Cursor::new(heading).chain(content).chain(Cursor::new(ending(&name, is_live)));
    Ok(logs::http::plain_text(text))
}

/// Scripts find the contents by these lines.
fn heading(title: &str, name: &str, metadata: &Metadata) -> String {
    let (rule, modified, length) = ("=".repeat(title.len()), modified(metadata), metadata.len());
    format!(
        "{title}\nLogAggregationType: LOCAL\n{rule}\nLogType:{name}\n\
         LogLastModifiedTime:{modified}\nLogLength:{length}\nLogContents:\n"
    )
}

fn ending(name: &str, is_live: bool) -> String {
    let mark = format!("End of LogType:{name}");
    let note = if is_live { " Its container is still running, so more may follow." } else { "" };
    format!("{mark}.{note}\n{}\n\n", "*".repeat(mark.len() + 50))
}

fn modified(metadata: &Metadata) -> String {
    let time = DateTime::from_timestamp(metadata.mtime(), 0).unwrap_or_default();
    time.format("%a %b %d %H:%M:%S %z %Y").to_string()
}
