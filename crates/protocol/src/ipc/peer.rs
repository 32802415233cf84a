//! A connection whose handshake is done: reading its calls, within its limits, and answering them.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;

use creel_model::ErrorKind;
use tokio::io::AsyncRead;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::timeout;

use super::dispatch::Request;
use super::frame::{Frame, MAX_QUEUED_FRAMES, invalid, write_frames};
use super::handshake::{Admitted, Failure, fatal};
use super::headers::{Detail, MethodHeader, RequestHeader, ResponseHeader, call_id};
use super::limits::{Allowance, MAX_HANDSHAKE_FRAME};
use super::server::Server;
use super::shares::{Charge, Cost, Holder, Share};
use super::stream::Stream;
use crate::audit::Attempted;
use crate::wire::Wire;
use crate::{Body, Call, Caller, NATIVE_PROTOCOL, Proof, Result};

struct Peer<'a, S> {
    server: &'a Arc<Server<S>>,
    caller: Caller,
    proof: Proof,
    address: SocketAddr,
    allowance: Allowance,
    in_flight: Arc<Semaphore>,
    /// A daemon has none.
    share: Option<Arc<Share>>,
    /// The channel keeps 32 slots or more, so they are small.
    replies: mpsc::Sender<Box<Reply>>,
}

/// It counts against its caller until the socket is ready for it.
struct Reply {
    frame: Vec<u8>,
    _charge: Option<Charge>,
}

impl From<Box<Reply>> for Vec<u8> {
    fn from(reply: Box<Reply>) -> Self {
        reply.frame
    }
}

/// What a call holds while it is in flight.
struct Place {
    _on_connection: OwnedSemaphorePermit,
    in_share: Option<(Arc<Share>, Charge)>,
}

/// Ends when the peer has stopped calling and has had every reply. Gives the last words.
pub(super) async fn take_calls<S: Send + Sync + 'static>(
    server: &Arc<Server<S>>,
    stream: &mut Stream,
    Admitted { caller, proof }: Admitted,
    address: SocketAddr,
    share: Option<Arc<Share>>,
) -> io::Result<Vec<u8>> {
    let (mut input, mut output) = tokio::io::split(stream);
    let (replies, queued) = mpsc::channel(MAX_QUEUED_FRAMES);
    let allowance =
        if caller == Caller::Daemon { server.limits.daemon } else { server.limits.client };
    let in_flight = Arc::new(Semaphore::new(allowance.calls_in_flight));
    let reading = async {
        let peer = Peer { server, caller, proof, address, allowance, in_flight, share, replies };
        loop {
            match peer.take_call(&mut input).await {
                Ok(()) => {}
                Err(Failure::Refused(error)) => return Ok(fatal(Detail::Overloaded, error)),
                Err(broken) => return Ok(broken.last_words()),
            }
        }
    };
    Ok(tokio::try_join!(reading, write_frames(&mut output, queued))?.0)
}

impl<S: Send + Sync + 'static> Peer<'_, S> {
    async fn take_call(&self, input: &mut (impl AsyncRead + Unpin)) -> Result<(), Failure> {
        let (frame, bytes) = self.next_frame(input).await?;
        if let Some(frame) = self.start_call(frame, bytes)? {
            let sent = self.replies.send(Box::new(Reply { frame, _charge: None })).await;
            sent.map_err(|_| io::Error::other("closed"))?;
        }
        Ok(())
    }

    /// Gives the refusal, if there is one.
    fn start_call(&self, mut frame: Frame, bytes: Option<Charge>) -> io::Result<Option<Vec<u8>>> {
        let header: RequestHeader = frame.next()?;
        match header.call_id {
            call_id::PING => return Ok(None),
            ..0 => return Err(invalid(format!("call id {} is out of place", header.call_id))),
            _ => {}
        }
        let (method, body): (MethodHeader, _) = (frame.next()?, Body(frame.next_bytes()?));
        let reply = ResponseHeader::answering(&header);
        let (call, place) = match self.admit(header, &method) {
            Ok(admitted) => admitted,
            Err(error) => return Ok(Some(reply.refuse(Detail::Application, error))),
        };
        let request = Box::new(Request { reply, method, call, body });
        let (server, replies) = (self.server.clone(), self.replies.clone());
        tokio::spawn(async move {
            let reply = {
                let share = place.in_share.as_ref().map(|(share, _)| share);
                let answering = pin!(server.answer(share, request));
                match share {
                    Some(share) => share.in_turn(answering).await,
                    None => answering.await,
                }
            };
            let room = replies.reserve().await;
            drop((place, bytes));
            room.map(|room| room.send(reply))
        });
        Ok(None)
    }

    /// A large frame is charged for before it is read. If it is refused, the connection must close.
    async fn next_frame(
        &self,
        input: &mut (impl AsyncRead + Unpin),
    ) -> Result<(Frame, Option<Charge>), Failure> {
        let mut frame = pin!(async {
            let length = Frame::read_length(input, self.allowance.frame_bytes).await?;
            let share = self.share.as_ref().filter(|_| length > MAX_HANDSHAKE_FRAME);
            let bytes = share.map(|share| share.take(Cost::Bytes, length)).transpose()?;
            Ok((Frame::read_rest(input, length).await?, bytes))
        });
        loop {
            match timeout(self.server.limits.idle, &mut frame).await {
                Err(_) if self.in_flight.available_permits() < self.allowance.calls_in_flight => {}
                result => return result.map_err(io::Error::from)?,
            }
        }
    }

    fn admit(&self, header: RequestHeader, method: &MethodHeader) -> Result<(Call, Place)> {
        let relayed = header.on_behalf_of.is_some();
        if self.caller != Caller::Daemon && (relayed || method.protocol == NATIVE_PROTOCOL) {
            let message = "only this cluster's own daemons may make this call";
            let by = self.caller.user().map_or("master".into(), |name| format!("user:{name}"));
            let (from, action) = (self.address.ip(), method.method.clone());
            Attempted { by, from, action, subject: String::new() }.denied(message);
            return Err(ErrorKind::AccessDenied.because(message));
        }
        let stated: Option<Caller> = header.on_behalf_of.unpack()?;
        let place = self.find_place(stated.as_ref())?;
        let caller = stated.unwrap_or_else(|| self.caller.clone());
        Ok((Call { caller, relayed, peer: self.address, proof: self.proof.clone() }, place))
    }

    /// Users have a share behind a router too, since its one connection carries masters' calls.
    fn find_place(&self, stated: Option<&Caller>) -> Result<Place> {
        let _on_connection = self.in_flight.clone().try_acquire_owned().map_err(|_| {
            let limit = self.allowance.calls_in_flight;
            ErrorKind::Unavailable
                .because(format!("this connection is at its limit of {limit} calls in flight"))
        })?;
        let share = match stated {
            Some(Caller::User(name)) => Some(self.server.share(Holder::User(name.clone()))),
            _ => self.share.clone(),
        };
        let in_share = share.map(|share| share.take(Cost::Calls, 1).map(|call| (share, call)));
        Ok(Place { _on_connection, in_share: in_share.transpose()? })
    }
}

impl<S: Send + Sync + 'static> Server<S> {
    /// A caller that does not read its replies is given no more work to pile up.
    async fn answer(&self, share: Option<&Arc<Share>>, request: Box<Request>) -> Box<Reply> {
        let frame = match share.and_then(|share| share.take(Cost::Bytes, 0).err()) {
            Some(refusal) => request.reply.refuse(Detail::Application, refusal),
            None => self.dispatcher.answer(request).await,
        };
        Box::new(Reply { _charge: share.map(|share| share.overdraw(frame.len())), frame })
    }
}
