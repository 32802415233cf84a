//! One reducer's part of one map's output.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use axum::body::Bytes;
use creel_protocol::shuffle_header;
use futures_util::Stream;
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use crate::folders::open_own;

const CHUNK_BYTES: u64 = 128 << 10;
/// An index has three numbers for each reducer, and ends with a checksum of 8 bytes.
const ENTRY_BYTES: u64 = 24;

/// It holds no file open, since a reply may have many.
pub(super) struct Segment {
    header: Vec<u8>,
    folder: PathBuf,
    file: PathBuf,
    start: u64,
    stored_length: u64,
}

impl Segment {
    /// Reads one entry of the index, and so not its checksum. The reducer checks the segment's own.
    pub fn find(app_folders: &[PathBuf], map: &str, reduce: u32) -> io::Result<Self> {
        let file = Path::new("output").join(map).join("file.out");
        let (_, index) = open_in_any(app_folders, &file.with_extension("out.index"))?;
        let (folder, output) = open_in_any(app_folders, &file)?;
        let damaged =
            || io::Error::other(format!("the index of {map} has no valid entry {reduce}"));
        let mut entry = [[0; 8]; 3];
        let offset = u64::from(reduce) * ENTRY_BYTES;
        index.read_exact_at(entry.as_flattened_mut(), offset).map_err(|_| damaged())?;
        let [start, raw_length, stored_length] = entry.map(u64::from_be_bytes);
        if start.saturating_add(stored_length) > output.metadata()?.len() {
            return Err(damaged());
        }
        let header = shuffle_header(map, stored_length, raw_length, reduce);
        Ok(Self { header, folder: folder.into(), file, start, stored_length })
    }

    /// The bytes that [`Self::stream`] gives.
    pub fn length(&self) -> u64 {
        self.header.len() as u64 + self.stored_length
    }

    pub async fn stream(self) -> io::Result<impl Stream<Item = io::Result<Bytes>>> {
        let chunk_bytes = self.length().min(CHUNK_BYTES) as usize;
        let Self { header, folder, file, start, stored_length } = self;
        let open = move || {
            let mut output = open_own(&folder, &file)?;
            output.seek(SeekFrom::Start(start)).map(|_| output)
        };
        let output = tokio::fs::File::from_std(tokio::task::spawn_blocking(open).await??);
        let bytes = Cursor::new(header).chain(output.take(stored_length));
        Ok(ReaderStream::with_capacity(bytes, chunk_bytes))
    }
}

fn open_in_any<'a>(folders: &'a [PathBuf], file: &Path) -> io::Result<(&'a Path, File)> {
    let mut failure = io::Error::from(ErrorKind::NotFound);
    for folder in folders {
        match open_own(folder, file) {
            Ok(opened) => return Ok((folder, opened)),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => failure = error,
        }
    }
    Err(io::Error::new(failure.kind(), format!("cannot open {}: {failure}", file.display())))
}
