//! Writing one node's logs of one app.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind, Seek, SeekFrom};
use std::sync::Arc;

use bytes::Bytes;
use creel_files::Actor;
use creel_model::{AppId, ContainerId, NodeId};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use crate::LogArchive;
use crate::index::{Index, StoredContainer, StoredLog};
use crate::tfile::{Layout, Piece, java_utf};

/// These are YARN's, so that a history server in the root's group can read everything.
const ROOT_MODE: u32 = 0o1777;
const FOLDER_MODE: u32 = 0o770;
const FORMAT_VERSION: u32 = 1;
const CHUNK_BYTES: usize = 1 << 20;

pub struct Upload {
    pub app: AppId,
    pub owner: Actor,
    pub view_acl: Option<String>,
    pub node: NodeId,
    pub node_http: String,
    pub containers: BTreeMap<ContainerId, Vec<LocalLog>>,
}

pub struct LocalLog {
    pub name: String,
    pub bytes: u64,
}

/// The end of a log, from `start`.
struct Tail {
    container: ContainerId,
    name: String,
    start: u64,
}

type Opener = dyn Fn(ContainerId, &str) -> io::Result<File> + Send + Sync;

impl LogArchive {
    /// It replaces any earlier upload of the app by the same node.
    pub async fn upload(&self, upload: &Upload, open: Arc<Opener>) -> io::Result<()> {
        let root = self.files.locate(&self.root, &Actor::this_process().await?).await;
        match async { root?.make_folder(ROOT_MODE).await }.await {
            // Only the user has to get in.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
            made => made?,
        }
        let user_folder = self.own_folder(&upload.owner).await?;
        let folder = self.app_in(&user_folder, upload.app);
        user_folder.make_folder(FOLDER_MODE).await?;
        folder.make_folder(FOLDER_MODE).await?;
        let pieces = lay_out(upload, self.settings.container_size.0 << 20);
        let content =
            stream::iter(pieces).then(move |piece| fill(piece, open.clone())).try_flatten();
        folder.join(&upload.node.to_string().replace(':', "_")).write(content.boxed()).await
    }
}

fn lay_out(upload: &Upload, container_bytes: u64) -> Vec<Piece<Tail>> {
    let ready = |bytes: Vec<u8>| Piece::Ready(bytes.into());
    let acl = upload.view_acl.iter().flat_map(|acl| ["VIEW_APP", acl]);
    let mut layout = Layout::new();
    layout.record("VERSION", vec![ready(FORMAT_VERSION.to_be_bytes().into())]);
    layout.record("APPLICATION_ACL", vec![ready(acl.flat_map(java_utf).collect())]);
    layout.record("APPLICATION_OWNER", vec![ready(java_utf(&upload.owner.user))]);
    let add = |(id, logs): (&ContainerId, &Vec<LocalLog>)| {
        add_container(&mut layout, *id, logs, container_bytes)
    };
    let containers = upload.containers.iter().map(add).collect();
    layout.finish(&Index { node_http: upload.node_http.clone(), containers }.encode())
}

/// Each log is three pieces: its name and length, a note of what was cut, and the rest of it.
fn add_container(
    layout: &mut Layout<Tail>,
    id: ContainerId,
    logs: &[LocalLog],
    most_bytes: u64,
) -> StoredContainer {
    let most_of_one = longest_kept(logs.iter().map(|log| log.bytes).collect(), most_bytes);
    let (mut value, mut stored) = (Vec::new(), Vec::new());
    for LocalLog { name, bytes } in logs {
        let start = bytes.saturating_sub(most_of_one);
        let note = match start {
            0 => String::new(),
            _ => format!("[{start} bytes were cut here: see `log-aggregation.container-size`]\n"),
        };
        let length = note.len() as u64 + bytes - start;
        value.extend([
            Piece::Ready([java_utf(name), java_utf(&length.to_string())].concat().into()),
            Piece::Ready(note.into()),
            Piece::Later(Tail { container: id, name: name.clone(), start }, bytes - start),
        ]);
        stored.push(StoredLog { name: name.clone(), bytes: length, offset: 0 });
    }
    let offsets = layout.record(&id.to_string(), value);
    for (log, [_, note, _]) in stored.iter_mut().zip(offsets.as_chunks().0) {
        log.offset = *note;
    }
    StoredContainer { id, logs: stored }
}

/// The length to cut logs to, so that they fit. A flood in one so costs the short ones nothing.
fn longest_kept(mut lengths: Vec<u64>, mut room: u64) -> u64 {
    lengths.sort_unstable();
    for (length, sharers) in lengths.iter().zip((1..=lengths.len() as u64).rev()) {
        if *length > room / sharers {
            return room / sharers;
        }
        room -= length;
    }
    u64::MAX
}

async fn fill(
    piece: Piece<Tail>,
    open: Arc<Opener>,
) -> io::Result<BoxStream<'static, io::Result<Bytes>>> {
    let (Tail { container, name, start }, length) = match piece {
        Piece::Ready(bytes) => return Ok(stream::iter([Ok(bytes)]).boxed()),
        Piece::Later(tail, length) => (tail, length),
    };
    let mut file = tokio::task::spawn_blocking(move || open(container, &name)).await??;
    file.seek(SeekFrom::Start(start))?;
    // Its length is written already, so a log that has shrunk since is padded.
    let padded = tokio::fs::File::from_std(file).chain(tokio::io::repeat(b'\n')).take(length);
    Ok(ReaderStream::with_capacity(padded, CHUNK_BYTES.min(length as usize + 1)).boxed())
}
