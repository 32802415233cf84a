//! Accepts connections, and runs each call as a task of its own.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use creel_model::ErrorKind;
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::frame::{Frame, MAX_QUEUED_FRAMES, invalid, write_frames};
use super::handshake::{self, Admitted, Failure, fatal};
use super::headers::{Detail, MethodHeader, RequestHeader, ResponseHeader, call_id};
use super::limits::{Allowance, LIMITS, Limits};
use super::stream::Stream;
use super::{Dispatcher, Door};
use crate::audit::Attempted;
use crate::wire::Wire;
use crate::{Body, Call, Caller, NATIVE_PROTOCOL, Proof, Result};

/// How long a closing connection waits for its last bytes to be read.
const LINGER: Duration = Duration::from_secs(1);
/// The pause after `accept` fails, which usually means that file handles have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Serves until `stop`, which also closes every connection.
pub async fn serve<S: Send + Sync + 'static>(
    listener: TcpListener,
    dispatcher: Dispatcher<S>,
    door: impl Into<Door>,
    stop: CancellationToken,
) {
    Arc::new(Server { dispatcher, door: door.into(), limits: LIMITS }).run(listener, stop).await;
}

pub(super) struct Server<S> {
    pub dispatcher: Dispatcher<S>,
    pub door: Door,
    pub limits: Limits,
}

/// A connection whose handshake is done.
struct Peer {
    caller: Caller,
    proof: Proof,
    address: SocketAddr,
    allowance: Allowance,
    in_flight: Arc<Semaphore>,
    replies: mpsc::Sender<Vec<u8>>,
}

impl<S: Send + Sync + 'static> Server<S> {
    pub async fn run(self: Arc<Self>, listener: TcpListener, stop: CancellationToken) {
        let connections = TaskTracker::new();
        while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
            match accepted {
                Ok((stream, _)) if connections.len() >= self.limits.connections => {
                    self.turn_away(stream)
                }
                Ok((stream, address)) => {
                    let conversation = self.clone().converse(stream, address);
                    connections.spawn(stop.child_token().run_until_cancelled_owned(conversation));
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept an RPC connection");
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
        connections.close();
        connections.wait().await;
    }

    fn turn_away(&self, stream: TcpStream) {
        let message =
            format!("the server is at its limit of {} connections", self.limits.connections);
        let refusal = fatal(Detail::Overloaded, ErrorKind::Unavailable.because(message));
        // One try that cannot block. A client that misses the reason retries all the same.
        let _ = stream.into_std().and_then(|mut stream| stream.write(&refusal));
    }

    async fn converse(self: Arc<Self>, stream: TcpStream, address: SocketAddr) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let greeting = Box::pin(handshake::accept(stream, &self.door, address));
        let (mut stream, outcome) = timeout(self.limits.handshake, greeting).await?;
        let last_words = match outcome {
            Ok(admitted) => self.take_calls(&mut stream, admitted, address).await?,
            Err(last_words) => last_words,
        };
        // Closing with input unread would reset the connection, and lose the last words.
        let part = async {
            stream.write_all(&last_words).await?;
            stream.shutdown().await?;
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
        };
        timeout(LINGER, part).await?.map(drop)
    }

    /// Ends when the peer has stopped calling and has had every reply. Gives the last words.
    async fn take_calls(
        self: &Arc<Self>,
        stream: &mut Stream,
        Admitted { caller, proof }: Admitted,
        address: SocketAddr,
    ) -> io::Result<Vec<u8>> {
        let (mut input, mut output) = tokio::io::split(stream);
        let (replies, queued) = mpsc::channel(MAX_QUEUED_FRAMES);
        let allowance =
            if caller == Caller::Daemon { self.limits.daemon } else { self.limits.client };
        let in_flight = Arc::new(Semaphore::new(allowance.calls_in_flight));
        let reading = async {
            let peer = Peer { caller, proof, address, allowance, in_flight, replies };
            loop {
                if let Err(error) = self.take_call(&mut input, &peer).await {
                    return Ok(Failure::Io(error).last_words());
                }
            }
        };
        Ok(tokio::try_join!(reading, write_frames(&mut output, queued))?.0)
    }

    async fn take_call(
        self: &Arc<Self>,
        input: &mut (impl AsyncRead + Unpin),
        peer: &Peer,
    ) -> io::Result<()> {
        let mut frame = peer.next_frame(input, self.limits.idle).await?;
        let header: RequestHeader = frame.next()?;
        match header.call_id {
            call_id::PING => return Ok(()),
            ..0 => return Err(invalid(format!("call id {} is out of place", header.call_id))),
            _ => {}
        }
        let (method, body): (MethodHeader, _) = (frame.next()?, Body(frame.next_bytes()?));
        let reply = ResponseHeader::answering(&header);
        match peer.admit(header, &method) {
            Ok((call, permit)) => {
                let (server, replies) = (self.clone(), peer.replies.clone());
                tokio::spawn(async move {
                    let reply = server.dispatcher.answer(reply, method, call, body).await;
                    let room = replies.reserve().await;
                    drop(permit);
                    room.map(|room| room.send(reply))
                });
                Ok(())
            }
            Err(error) => {
                let refusal = reply.refuse(Detail::Application, error);
                peer.replies.send(refusal).await.map_err(io::Error::other)
            }
        }
    }
}

impl Peer {
    async fn next_frame(
        &self,
        input: &mut (impl AsyncRead + Unpin),
        idle: Duration,
    ) -> io::Result<Frame> {
        let mut frame = pin!(Frame::read(input, self.allowance.frame_bytes));
        loop {
            match timeout(idle, &mut frame).await {
                Err(_) if self.in_flight.available_permits() < self.allowance.calls_in_flight => {}
                result => return result?,
            }
        }
    }

    fn admit(
        &self,
        header: RequestHeader,
        method: &MethodHeader,
    ) -> Result<(Call, tokio::sync::OwnedSemaphorePermit)> {
        let relayed = header.on_behalf_of.is_some();
        if self.caller != Caller::Daemon && (relayed || method.protocol == NATIVE_PROTOCOL) {
            let message = "only this cluster's own daemons may make this call";
            let by = self.caller.user().map_or("master".into(), |name| format!("user:{name}"));
            let (from, action) = (self.address.ip(), method.method.clone());
            Attempted { by, from, action, subject: String::new() }.denied(message);
            return Err(ErrorKind::AccessDenied.because(message));
        }
        let stated: Option<Caller> = header.on_behalf_of.unpack()?;
        let caller = stated.unwrap_or_else(|| self.caller.clone());
        let permit = self.in_flight.clone().try_acquire_owned().map_err(|_| {
            let limit = self.allowance.calls_in_flight;
            ErrorKind::Unavailable
                .because(format!("this connection is at its limit of {limit} calls in flight"))
        })?;
        let groups = if relayed { header.groups } else { Vec::new() };
        Ok((
            Call { caller, relayed, groups, peer: self.address, proof: self.proof.clone() },
            permit,
        ))
    }
}

#[cfg(test)]
mod tests;
