//! Lends an identity to a library that can only state a name.
//!
//! The library dials a loopback port, and states the tunnel's password as its name. The tunnel then
//! dials the real server, proves the identity, and copies the calls and replies.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use subtle::ConstantTimeEq;
use tokio::io::{BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::Identity;
use super::connection::explain;
use super::frame::{Frame, invalid, send};
use super::handshake::{Failure, expect, wants_sasl};
use super::headers::{
    Context, Detail, RequestHeader, ResponseHeader, Sasl, call_id, sasl_state, status,
};
use super::introduction::introduce;
use super::limits::MAX_REPLY_FRAME;
use super::sasl::Side;
use super::stream::{Socket, Stream};

/// Any local user can connect, and then say nothing. Past this many, they are all dropped.
const MAX_STRANGERS: usize = 16;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Dropping it closes its port and its connections.
pub struct Tunnel {
    pub address: SocketAddr,
    _task: AbortOnDropHandle<()>,
}

struct Route {
    server: String,
    identity: Identity,
    password: String,
}

impl Tunnel {
    pub fn new_password() -> String {
        hex::encode(rand::random::<[u8; 16]>())
    }

    pub fn open(server: String, identity: Identity, password: String) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let (address, listener) = (listener.local_addr()?, TcpListener::from_std(listener)?);
        let task = tokio::spawn(Arc::new(Route { server, identity, password }).serve(listener));
        Ok(Self { address, _task: AbortOnDropHandle::new(task) })
    }
}

impl Route {
    async fn serve(self: Arc<Self>, listener: TcpListener) {
        let (mut strangers, mut admitted) = (JoinSet::new(), JoinSet::new());
        loop {
            tokio::select! {
                biased;
                Some(_) = admitted.join_next() => {}
                Some(outcome) = strangers.join_next() => {
                    if let Ok(Ok((near, protocol))) = outcome {
                        admitted.spawn(self.clone().carry(near, protocol));
                    }
                }
                accepted = listener.accept() => match accepted {
                    Ok((socket, _)) => {
                        if strangers.len() >= MAX_STRANGERS {
                            strangers = JoinSet::new();
                        }
                        strangers.spawn(self.clone().admit(socket));
                    }
                    Err(_) => sleep(ACCEPT_PAUSE).await,
                },
            }
        }
    }

    async fn carry(self: Arc<Self>, mut near: Socket, protocol: String) -> Result<(), Failure> {
        loop {
            let call = Frame::read(&mut near, MAX_REPLY_FRAME).await?;
            let header: RequestHeader = Frame(call.0.clone()).next()?;
            match self.first_call(&protocol, call).await {
                Ok((mut far, reply)) => {
                    send(&mut near, &reply.to_vec()).await?;
                    return Ok(copy_bidirectional(&mut near, &mut far).await.map(drop)?);
                }
                // The library would take a refused connection for a broken one, and lose the cause.
                Err(Failure::Refused(error)) => {
                    let refusal =
                        ResponseHeader::answering(&header).refuse(Detail::Application, error);
                    send(&mut near, &refusal).await?;
                }
                Err(broken) => return Err(broken),
            }
        }
    }

    /// A server that refuses a proxy user says so in place of the first reply.
    async fn first_call(&self, protocol: &str, call: Frame) -> Result<(Stream, Frame), Failure> {
        let client_id = Bytes::copy_from_slice(&rand::random::<[u8; 16]>());
        let far = introduce(&self.server, &self.identity, protocol, client_id).await;
        let mut far = far.map_err(|failure| explain(&self.server, failure))?;
        // If this fails, the reply says why.
        let _ = send(&mut far, &call.to_vec()).await;
        let reply = Frame::read(&mut far, MAX_REPLY_FRAME).await?;
        let header: ResponseHeader = Frame(reply.0.clone()).next()?;
        if header.status == status::FATAL {
            header.check()?;
        }
        Ok((far, reply))
    }

    /// Gives the protocol that the library wants.
    async fn admit(self: Arc<Self>, socket: TcpStream) -> Result<(Socket, String), Failure> {
        socket.set_nodelay(true)?;
        let mut socket = BufReader::new(socket);
        let near = &mut socket;
        if wants_sasl(near).await.map_err(|_| invalid("it is not IPC"))? {
            // This tells a client to state its name after all.
            Side::Server.receive(near).await?;
            Side::Server.send(near, Sasl { state: sasl_state::SUCCESS, ..Sasl::default() }).await?;
        }
        let Context { user, protocol } = expect(near, call_id::CONTEXT).await?;
        match user.effective().as_bytes().ct_eq(self.password.as_bytes()).into() {
            true => Ok((socket, protocol)),
            false => Err(invalid("the password is wrong").into()),
        }
    }
}
