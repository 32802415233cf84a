//! Frames: a 4-byte length, then messages that each have a varint length.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use prost::Message;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::time::timeout;

const LENGTH_BYTES: usize = 4;
/// The most memory that is set aside on the word of a frame's length alone.
const TRUSTED_LENGTH: usize = 8 << 10;
/// Waiting frames are joined into writes of about this size.
const BATCH_BYTES: usize = 64 << 10;
/// A peer that takes longer than this to accept one write is dropped.
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
/// How many frames may wait for the socket before their senders wait too.
pub(super) const MAX_QUEUED_FRAMES: usize = 256;

pub(super) fn invalid(fault: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, fault.to_string())
}

/// What is left to read of a frame.
pub(super) struct Frame(pub Bytes);

impl Frame {
    pub async fn read(input: &mut (impl AsyncRead + Unpin), limit: usize) -> io::Result<Self> {
        let length = Self::read_length(input, limit).await?;
        Self::read_rest(input, length).await
    }

    pub async fn read_length(
        input: &mut (impl AsyncRead + Unpin),
        limit: usize,
    ) -> io::Result<usize> {
        let length = input.read_u32().await? as usize;
        if length > limit {
            return Err(invalid(format!("a frame of {length} bytes is over the limit of {limit}")));
        }
        Ok(length)
    }

    pub async fn read_rest(
        input: &mut (impl AsyncRead + Unpin),
        length: usize,
    ) -> io::Result<Self> {
        let mut bytes = Vec::with_capacity(length.min(TRUSTED_LENGTH));
        let mut rest = input.take(length as u64);
        while bytes.len() < length {
            if rest.read_buf(&mut bytes).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(Self(bytes.into()))
    }

    /// As it was sent, if none of it has been read.
    pub fn to_vec(&self) -> Vec<u8> {
        [&(self.0.len() as u32).to_be_bytes(), &self.0[..]].concat()
    }

    pub fn next_bytes(&mut self) -> io::Result<Bytes> {
        match prost::decode_length_delimiter(&mut self.0) {
            Ok(length) if length <= self.0.len() => Ok(self.0.split_to(length)),
            _ => Err(invalid("a frame ends in the middle of a message")),
        }
    }

    pub fn next<M: Message + Default>(&mut self) -> io::Result<M> {
        M::decode(self.next_bytes()?).map_err(invalid)
    }
}

pub(super) struct FrameBuilder(Vec<u8>);

impl FrameBuilder {
    pub fn new(header: &impl Message) -> Self {
        let mut bytes = Vec::with_capacity(256);
        bytes.extend([0; LENGTH_BYTES]);
        Self(bytes).message(header)
    }

    pub fn message(mut self, message: &impl Message) -> Self {
        message.encode_length_delimited(&mut self.0).expect("a Vec grows");
        self
    }

    pub fn bytes(mut self, body: &[u8]) -> Self {
        prost::encode_length_delimiter(body.len(), &mut self.0).expect("a Vec grows");
        self.0.extend_from_slice(body);
        self
    }

    pub fn finish(mut self) -> Vec<u8> {
        let length = u32::try_from(self.0.len() - LENGTH_BYTES).unwrap_or(u32::MAX);
        self.0[..LENGTH_BYTES].copy_from_slice(&length.to_be_bytes());
        self.0
    }
}

/// Writes frames until every sender is gone.
pub(super) async fn write_frames(
    output: &mut (impl AsyncWrite + Unpin),
    mut frames: mpsc::Receiver<impl Into<Vec<u8>>>,
) -> io::Result<()> {
    while let Some(first) = frames.recv().await {
        let mut batch: Vec<u8> = first.into();
        while batch.len() < BATCH_BYTES
            && let Ok(frame) = frames.try_recv()
        {
            batch.append(&mut frame.into());
        }
        timeout(WRITE_TIMEOUT, send(output, &batch)).await??;
    }
    Ok(())
}

/// A protected stream holds bytes back until it is flushed.
pub(super) async fn send(output: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    output.write_all(bytes).await?;
    output.flush().await
}
