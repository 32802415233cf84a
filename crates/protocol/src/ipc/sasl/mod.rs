//! SASL's messages in IPC's frames, and the two mechanisms that Hadoop uses.

pub(super) mod digest;
mod digest_layer;
pub(super) mod gssapi;

use std::io;

use bytes::Bytes;
use creel_kerberos::Context;
use creel_model::{ErrorKind, YarnError};

use self::digest_layer::DigestLayer;
use super::frame::{Frame, FrameBuilder, invalid, send};
use super::handshake::Failure;
use super::headers::{RequestHeader, ResponseHeader, Sasl, SaslAuth, call_id, sasl_state};
use super::limits::MAX_HANDSHAKE_FRAME;
use super::stream::Socket;

pub(super) const TOKEN: &str = "TOKEN";
pub(super) const KERBEROS: &str = "KERBEROS";
pub(super) const SIMPLE: &str = "SIMPLE";
/// The size of wrapped message that each side asks for, which is Java's default.
const BUFFER_BYTES: u32 = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Client,
    Server,
}

impl Side {
    pub fn frame(self, sasl: &Sasl) -> Vec<u8> {
        let frame = match self {
            Self::Client => FrameBuilder::new(&RequestHeader::new(call_id::SASL, Bytes::new())),
            Self::Server => FrameBuilder::new(&ResponseHeader::new(call_id::SASL)),
        };
        frame.message(sasl).finish()
    }

    /// Reads what the other side framed.
    pub fn unframe(self, mut frame: Frame) -> Result<Sasl, Failure> {
        let id = match self {
            Self::Server => frame.next::<RequestHeader>()?.call_id,
            Self::Client => {
                let header: ResponseHeader = frame.next()?;
                header.check()?;
                header.call_id.cast_signed()
            }
        };
        match id {
            call_id::SASL => Ok(frame.next()?),
            _ => {
                Err(invalid(format!("SASL needs call id {} next, not {id}", call_id::SASL)).into())
            }
        }
    }

    pub async fn send(self, socket: &mut Socket, sasl: Sasl) -> io::Result<()> {
        send(socket, &self.frame(&sasl)).await
    }

    pub async fn receive(self, socket: &mut Socket) -> Result<Sasl, Failure> {
        self.unframe(Frame::read(socket, MAX_HANDSHAKE_FRAME).await?)
    }

    pub async fn exchange(self, socket: &mut Socket, sasl: Sasl) -> Result<Sasl, Failure> {
        self.send(socket, sasl).await?;
        self.receive(socket).await
    }
}

impl Sasl {
    pub(super) fn carrying(state: i32, token: Vec<u8>) -> Self {
        Self { state, token: Some(token.into()), auths: Vec::new() }
    }

    /// A stock server wants its own offer back, less the challenge.
    pub(super) fn choosing(offer: &SaslAuth, token: Vec<u8>) -> Self {
        let SaslAuth { method, mechanism, protocol, server_id, .. } = offer;
        let auths = vec![SaslAuth {
            method: method.clone(),
            mechanism: mechanism.clone(),
            protocol: protocol.clone(),
            server_id: server_id.clone(),
            challenge: None,
        }];
        Self { auths, ..Self::carrying(sasl_state::INITIATE, token) }
    }
}

/// Signs, and perhaps encrypts, all that follows the negotiation.
pub(super) enum Layer {
    Kerberos { context: Context, is_private: bool },
    Digest(Box<DigestLayer>),
}

impl Layer {
    pub fn wrap(&mut self, message: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Kerberos { context, is_private } => {
                context.wrap(message, *is_private).map_err(invalid)
            }
            Self::Digest(layer) => Ok(layer.wrap(message)),
        }
    }

    pub fn unwrap(&mut self, token: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Kerberos { context, is_private } => {
                context.unwrap(token, *is_private).map_err(invalid)
            }
            Self::Digest(layer) => {
                layer.unwrap(token).ok_or_else(|| invalid("a message is altered or out of order"))
            }
        }
    }
}

pub(super) fn denied(error: creel_kerberos::Error) -> YarnError {
    let kind = if error.is_outage { ErrorKind::Unavailable } else { ErrorKind::AccessDenied };
    kind.because(error.to_string())
}

fn no_common_level() -> YarnError {
    ErrorKind::AccessDenied.because(
        "client and server have no level of protection in common; compare hadoop.rpc.protection \
         with the server's `security.protection`",
    )
}
