//! `file:`, with the rights of one account.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use creel_daemon::Account;
use futures_util::{StreamExt, stream};
use nix::fcntl::OFlag;
use tokio::sync::Semaphore;

use crate::backend::{
    Backend, Chunks, DRAFT_SUFFIX, Draft, FILE_MODE, MOST_LISTED, Modified, Status, is_open_to_all,
};
use crate::invalid;
use crate::volume::blocking;

const CHUNK_BYTES: u64 = 1 << 20;

/// By the path's text alone, since to follow its links could hang.
pub(crate) fn mount_point(path: &str) -> String {
    let mounts = procfs::mounts().into_iter().flatten().map(|mount| mount.fs_file);
    let above = mounts.filter(|mount| Path::new(path).starts_with(mount));
    above.max_by_key(String::len).unwrap_or_default()
}

#[derive(Clone)]
pub(crate) struct Disk {
    account: Account,
    threads: Arc<Semaphore>,
}

impl Disk {
    pub fn new(account: Account, threads: Arc<Semaphore>) -> Self {
        Self { account, threads }
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let thread = self.threads.clone().acquire_owned().await.map_err(io::Error::other)?;
        blocking(move || (work(), thread).0).await
    }

    async fn act<T: Send + 'static>(
        &self,
        path: &str,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let (account, path) = (self.account.clone(), PathBuf::from(path));
        self.run(move || account.act(|| work(&path))).await
    }
}

#[async_trait]
impl Backend for Disk {
    async fn status(&self, path: &str) -> io::Result<Status> {
        self.act(path, status).await
    }

    async fn read(&self, path: &str, offset: u64) -> io::Result<Chunks> {
        let (account, path) = (self.account.clone(), PathBuf::from(path));
        let open = move || {
            let mut file = account.open(&path)?;
            file.seek(SeekFrom::Start(offset))?;
            if file.metadata()?.is_file() { Ok(file) } else { Err(not_plain(&path)) }
        };
        let start = (self.clone(), self.run(open).await?);
        let next = |(disk, file): (Self, File)| async move {
            let (chunk, file) = disk.run(|| Ok((read_chunk(&file)?, file))).await?;
            Ok((!chunk.is_empty()).then_some((chunk, (disk, file))))
        };
        Ok(stream::try_unfold(start, next).boxed())
    }

    async fn check_readable(&self, path: &str) -> io::Result<()> {
        self.read(path, 0).await.map(drop)
    }

    async fn list(&self, path: &str) -> io::Result<Vec<(String, Status)>> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            let unnamed = |name| invalid(format!("the name {name:?} is not UTF-8; rename it"));
            Ok((entry.file_name().into_string().map_err(unnamed)?, status(&entry.path())?))
        };
        // An entry may go between being listed and being described.
        let is_there = |entry: &io::Result<_>| {
            !entry.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound)
        };
        self.act(path, move |path| {
            fs::read_dir(path)?.take(MOST_LISTED + 1).map(describe).filter(is_there).collect()
        })
        .await
    }

    async fn make_folder(&self, path: &str, mode: u32) -> io::Result<()> {
        self.act(path, move |path| {
            if path.is_dir() {
                return Ok(());
            }
            DirBuilder::new().recursive(true).mode(mode & 0o775).create(path)?;
            let flags = (OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW).bits();
            let folder = OpenOptions::new().read(true).custom_flags(flags).open(path)?;
            folder.set_permissions(Permissions::from_mode(mode))
        })
        .await
    }

    async fn create(&self, path: &str) -> io::Result<Box<dyn Draft>> {
        let draft = format!("{path}{DRAFT_SUFFIX}");
        let file = self.act(&draft, |draft| {
            let _left_by_a_crash = fs::remove_file(draft);
            OpenOptions::new().write(true).create_new(true).mode(FILE_MODE).open(draft)
        });
        Ok(Box::new(Upload { file: Arc::new(file.await?), disk: self.clone(), path: path.into() }))
    }

    async fn remove_folder(&self, path: &str) -> io::Result<()> {
        self.act(path, |path| fs::remove_dir_all(path)).await
    }
}

struct Upload {
    disk: Disk,
    file: Arc<File>,
    path: String,
}

#[async_trait]
impl Draft for Upload {
    async fn write(&mut self, bytes: Bytes) -> io::Result<()> {
        let mut file = self.file.clone();
        self.disk.run(move || file.write_all(&bytes)).await
    }

    async fn finish(&mut self) -> io::Result<()> {
        let (file, draft) = (self.file.clone(), format!("{}{DRAFT_SUFFIX}", self.path));
        self.disk
            .act(&self.path, move |path| file.sync_all().and_then(|()| fs::rename(draft, path)))
            .await
    }
}

/// A link may lead anywhere, so each item answers for the folders above where it really is.
fn status(path: &Path) -> io::Result<Status> {
    let real = path.canonicalize()?;
    let metadata = real.metadata()?;
    let is_folder = metadata.is_dir();
    if !is_folder && !metadata.is_file() {
        return Err(not_plain(path));
    }
    let is_passable = |folder: &Path| folder.metadata().is_ok_and(|it| it.mode() & 0o001 != 0);
    Ok(Status {
        is_folder,
        bytes: Some(metadata.len()),
        modified: Modified::Millis(metadata.mtime() * 1000 + metadata.mtime_nsec() / 1_000_000),
        is_open_to_all: is_open_to_all(metadata.mode(), is_folder)
            && real.ancestors().skip(1).all(is_passable),
    })
}

fn read_chunk(file: &File) -> io::Result<Bytes> {
    let mut chunk = Vec::new();
    file.take(CHUNK_BYTES).read_to_end(&mut chunk)?;
    Ok(chunk.into())
}

fn not_plain(path: &Path) -> io::Error {
    invalid(format!("{} is neither a file nor a folder", path.display()))
}
