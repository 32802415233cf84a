//! A client's open connection, which matches replies to the calls that wait for them.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use creel_model::{ErrorKind, YarnError};
use tokio::io::AsyncRead;
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::Identity;
use super::frame::{Frame, FrameBuilder, MAX_QUEUED_FRAMES, write_frames};
use super::handshake::Failure;
use super::headers::{MethodHeader, RequestHeader, ResponseHeader, status};
use super::introduction::introduce;
use super::limits::MAX_REPLY_FRAME;
use super::stream::Stream;
use crate::wire::pack;
use crate::{Body, Caller, Result};

pub(super) struct Connection {
    client_id: Bytes,
    requests: mpsc::Sender<Vec<u8>>,
    calls: Calls,
    _socket_task: AbortOnDropHandle<()>,
}

#[derive(Clone, Default)]
struct Calls(Arc<Mutex<CallTable>>);

#[derive(Default)]
struct CallTable {
    last_id: i32,
    waiting: HashMap<i32, oneshot::Sender<Result<Body>>>,
    retired: bool,
    /// Why the connection closed.
    ended: Option<YarnError>,
}

/// Takes a call out of the table when its caller stops waiting.
struct Waiting<'a>(&'a Calls, i32);

impl Connection {
    pub async fn open(address: &str, identity: &Identity, protocol: &str) -> Result<Self> {
        let client_id = Bytes::copy_from_slice(&rand::random::<[u8; 16]>());
        let opening = introduce(address, identity, protocol, client_id.clone());
        let stream = opening.await.map_err(|failure| explain(address, failure))?;
        let (requests, queued) = mpsc::channel(MAX_QUEUED_FRAMES);
        let calls = Calls::default();
        let task = tokio::spawn(calls.clone().run(stream, queued, address.into()));
        Ok(Self { client_id, requests, calls, _socket_task: AbortOnDropHandle::new(task) })
    }

    pub fn takes_calls(&self) -> bool {
        let table = self.calls.lock();
        !table.retired && table.ended.is_none()
    }

    /// Calls in flight go on, but new ones will use another connection.
    pub fn retire(&self) {
        self.calls.lock().retired = true;
    }

    pub async fn call(
        &self,
        protocol: &str,
        method: &str,
        caller: Option<Caller>,
        request: Body,
    ) -> Result<Body> {
        let (sender, reply) = oneshot::channel();
        let waiting = self.calls.add(sender)?;
        let header = RequestHeader {
            retry_count: 0,
            on_behalf_of: pack(caller),
            ..RequestHeader::new(waiting.1, self.client_id.clone())
        };
        let method = MethodHeader { method: method.into(), protocol: protocol.into(), version: 1 };
        let frame = FrameBuilder::new(&header).message(&method).bytes(&request.0).finish();
        // If the connection has closed, the reply says why.
        let _ = self.requests.send(frame).await;
        reply.await.unwrap_or_else(|_| Err(ErrorKind::Unavailable.because("the connection closed")))
    }
}

impl Calls {
    fn lock(&self) -> MutexGuard<'_, CallTable> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, sender: oneshot::Sender<Result<Body>>) -> Result<Waiting<'_>> {
        let mut table = self.lock();
        if let Some(error) = &table.ended {
            return Err(error.clone());
        }
        let id = table.last_id.checked_add(1).unwrap_or(0);
        table.last_id = id;
        table.waiting.insert(id, sender);
        Ok(Waiting(self, id))
    }

    async fn run(self, stream: Stream, requests: mpsc::Receiver<Vec<u8>>, address: String) {
        let (mut input, mut output) = tokio::io::split(stream);
        // A failed write leaves the reader to find the server's last words.
        let writing = async {
            match write_frames(&mut output, requests).await {
                Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(Failure::Io(error)),
                _ => std::future::pending().await,
            }
        };
        let Err(failure) = tokio::select! {
            ended = self.read_replies(&mut input) => ended,
            ended = writing => ended,
        };
        let error = explain(&address, failure);
        let mut table = self.lock();
        for (_, call) in table.waiting.drain() {
            let _ = call.send(Err(error.clone()));
        }
        table.ended = Some(error);
    }

    async fn read_replies(
        &self,
        input: &mut (impl AsyncRead + Unpin),
    ) -> Result<Infallible, Failure> {
        loop {
            let mut frame = Frame::read(input, MAX_REPLY_FRAME).await?;
            let header: ResponseHeader = frame.next()?;
            let reply = match header.check() {
                Ok(()) => Ok(Body(frame.next_bytes()?)),
                Err(error) if header.status == status::FATAL => return Err(error.into()),
                Err(error) => Err(error),
            };
            if let Some(call) = self.lock().waiting.remove(&header.call_id.cast_signed()) {
                let _ = call.send(reply);
            }
        }
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.lock().waiting.remove(&self.1);
    }
}

pub(super) fn explain(address: &str, failure: Failure) -> YarnError {
    let error = match failure {
        Failure::Refused(error) => return error,
        Failure::Io(error) => error,
    };
    ErrorKind::Unavailable.because(match error.kind() {
        io::ErrorKind::UnexpectedEof => format!("{address} closed the connection"),
        io::ErrorKind::InvalidData => format!("{address} does not answer in Hadoop IPC: {error}"),
        _ => format!("cannot reach {address}: {error}"),
    })
}
