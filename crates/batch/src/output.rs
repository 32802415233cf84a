//! Copies the tasks' logs to the client's own output as they grow.

use std::collections::HashMap;
use std::io;

use creel_api::Api;
use creel_api::views::{ContainerLogs, LogFile};
use creel_model::{AppId, ContainerId};
use tokio::io::{AsyncWrite, AsyncWriteExt};

use crate::shell::{STDERR, STDOUT};

/// A longer line is printed in pieces, between which other tasks' lines may come.
const MAX_HELD_BYTES: usize = 64 << 10;

pub(crate) type Sink<'a> = &'a mut (dyn AsyncWrite + Unpin + Send);

pub(crate) struct Output<'a> {
    stdout: Sink<'a>,
    stderr: Sink<'a>,
    /// Keeps several tasks' lines from mixing.
    whole_lines: bool,
    cursors: HashMap<(ContainerId, String), Cursor>,
}

#[derive(Default)]
struct Cursor {
    fetched: u64,
    /// The start of a line that has not ended yet.
    held: Vec<u8>,
}

/// What one round of copying did.
#[derive(Default)]
pub(crate) struct Copied {
    pub anything: bool,
    /// Why some output could not be read. The next round tries again.
    pub problems: Vec<String>,
}

impl<'a> Output<'a> {
    pub fn new(stdout: Sink<'a>, stderr: Sink<'a>, tasks: u32) -> Self {
        Self { stdout, stderr, whole_lines: tasks > 1, cursors: HashMap::new() }
    }

    /// A message of the client's own.
    pub async fn note(&mut self, message: &str) -> io::Result<()> {
        print(self.stderr, format!("creel: {message}\n").as_bytes()).await
    }

    /// Prints what is new. The `last` round also prints lines that never ended.
    pub async fn copy(&mut self, api: &Api, app: AppId, last: bool) -> io::Result<Copied> {
        let mut copied = Copied::default();
        match api.logs(app).await {
            Err(error) => copied.problems.push(format!("{error:#}")),
            Ok(logs) => {
                let unreachable =
                    logs.unreachable.iter().map(|(node, cause)| format!("{node}: {cause}"));
                copied.problems.extend(unreachable);
                for container in &logs.containers {
                    for file in &container.files {
                        self.copy_file(api, container, file, last, &mut copied).await?;
                    }
                }
            }
        }
        Ok(copied)
    }

    async fn copy_file(
        &mut self,
        api: &Api,
        of: &ContainerLogs,
        file: &LogFile,
        last: bool,
        copied: &mut Copied,
    ) -> io::Result<()> {
        let sink = match file.name.as_str() {
            STDOUT => &mut *self.stdout,
            STDERR => &mut *self.stderr,
            _ => return Ok(()),
        };
        let cursor = self.cursors.entry((of.container, file.name.clone())).or_default();
        if file.bytes > cursor.fetched {
            let mut reply = api.log_file(of, &file.name, cursor.fetched).await;
            while let Ok(body) = &mut reply {
                match body.chunk().await {
                    Ok(Some(chunk)) => {
                        print(sink, &cursor.take_in(&chunk, self.whole_lines)).await?
                    }
                    Ok(None) => break,
                    Err(error) => reply = Err(error.into()),
                }
            }
            copied.anything |= reply.is_ok();
            copied.problems.extend(reply.err().map(|error| format!("{}: {error:#}", of.container)));
        }
        if last { print(sink, &std::mem::take(&mut cursor.held)).await } else { Ok(()) }
    }
}

impl Cursor {
    /// Gives the bytes that may be printed now.
    fn take_in(&mut self, chunk: &[u8], whole_lines: bool) -> Vec<u8> {
        self.fetched += chunk.len() as u64;
        self.held.extend_from_slice(chunk);
        let unended = self.held.iter().rev().take_while(|byte| **byte != b'\n').count();
        let kept = if whole_lines && unended <= MAX_HELD_BYTES { unended } else { 0 };
        let rest = self.held.split_off(self.held.len() - kept);
        std::mem::replace(&mut self.held, rest)
    }
}

async fn print(sink: Sink<'_>, bytes: &[u8]) -> io::Result<()> {
    sink.write_all(bytes).await?;
    sink.flush().await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_held_until_it_ends_or_grows_too_long() {
        let mut cursor = Cursor::default();
        assert_eq!(cursor.take_in(b"one\ntw", true), b"one\n");
        assert_eq!(cursor.take_in(b"o\nthr", true), b"two\n");
        assert_eq!(cursor.take_in(&[b'e'; MAX_HELD_BYTES], true).len(), MAX_HELD_BYTES + 3);
        assert_eq!(cursor.take_in(b"50%", false), b"50%");
    }
}
