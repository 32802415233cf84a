//! Accepts connections, for as long as there is room for them.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use creel_model::{ErrorKind, YarnError};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::handshake::{self, Admitted, fatal};
use super::headers::Detail;
use super::limits::{LIMITS, Limits, ShareLimits};
use super::peer::take_calls;
use super::shares::{Charge, Cost, Holder, Share, Shares};
use super::stream::Stream;
use super::{Dispatcher, Door};
use crate::calls::NodeHeartbeat;
use crate::{Caller, Result};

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
    Arc::new(Server::new(dispatcher, door.into(), LIMITS)).run(listener, stop).await;
}

pub(super) struct Server<S> {
    pub dispatcher: Dispatcher<S>,
    pub limits: Limits,
    door: Door,
    shares: Shares,
}

impl<S: Send + Sync + 'static> Server<S> {
    fn new(dispatcher: Dispatcher<S>, door: Door, limits: Limits) -> Self {
        Self { dispatcher, limits, door, shares: Shares::default() }
    }

    async fn run(self: Arc<Self>, listener: TcpListener, stop: CancellationToken) {
        let connections = TaskTracker::new();
        while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
            match accepted {
                Ok((stream, address)) => match self.find_room(connections.len(), address) {
                    Ok(room) => {
                        let stop = stop.child_token();
                        connections.spawn(self.clone().converse_until(stop, stream, address, room));
                    }
                    Err(refusal) => turn_away(stream, refusal),
                },
                Err(error) => {
                    tracing::warn!(%error, "cannot accept an RPC connection");
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
        connections.close();
        connections.wait().await;
    }

    /// Until a peer is known, its connection counts against its host.
    fn find_room(&self, open: usize, address: SocketAddr) -> Result<Charge> {
        let limit = self.limits.connections;
        if open >= limit {
            let message = format!("the server is at its limit of {limit} connections");
            return Err(ErrorKind::Unavailable.because(message));
        }
        self.share(Holder::Address(address.ip())).take(Cost::Connections, 1)
    }

    pub fn share(&self, holder: Holder) -> Arc<Share> {
        self.shares.of(holder, self.limits.share)
    }

    /// Each node and master keeps one of these futures. One that was passed to another would be
    /// stored twice.
    async fn converse_until(
        self: Arc<Self>,
        stop: CancellationToken,
        stream: TcpStream,
        address: SocketAddr,
        room: Charge,
    ) {
        tokio::select! {
            biased;
            () = stop.cancelled() => {}
            _ = self.converse(stream, address, room) => {}
        }
    }

    async fn converse(
        self: &Arc<Self>,
        stream: TcpStream,
        address: SocketAddr,
        room: Charge,
    ) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let greeting = Box::pin(handshake::accept(stream, &self.door, address));
        let (mut stream, outcome) = timeout(self.limits.handshake, greeting).await?;
        let last_words = match outcome {
            Ok(admitted) => {
                drop(room);
                self.host(&mut stream, admitted, address).await?
            }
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

    /// Serves a peer for whom there is room. Gives the last words.
    async fn host(
        self: &Arc<Self>,
        stream: &mut Stream,
        peer: Admitted,
        address: SocketAddr,
    ) -> io::Result<Vec<u8>> {
        let holder = match &peer.caller {
            Caller::User(_) if self.dispatcher.serves::<NodeHeartbeat>() => {
                Some(Holder::Address(address.ip()))
            }
            caller => Holder::of(caller),
        };
        let share = holder.map(|holder| self.share(holder));
        super::stream::charge_to(stream, share.clone());
        match share.as_ref().map(|share| self.seat(share)).transpose() {
            Ok(_seat) => take_calls(self, stream, peer, address, share).await,
            Err(refusal) => Ok(fatal(Detail::Overloaded, refusal)),
        }
    }

    fn seat(&self, share: &Arc<Share>) -> Result<[Charge; 2]> {
        let limits =
            ShareLimits { connections: self.limits.client_connections, ..self.limits.share };
        let everyone = self.shares.of(Holder::Clients, limits);
        Ok([share.take(Cost::Connections, 1)?, everyone.take(Cost::Connections, 1)?])
    }
}

/// One try that cannot block. A client that misses the reason retries all the same.
fn turn_away(stream: TcpStream, refusal: YarnError) {
    let _ =
        stream.into_std().and_then(|mut stream| stream.write(&fatal(Detail::Overloaded, refusal)));
}

#[cfg(test)]
mod tests;
