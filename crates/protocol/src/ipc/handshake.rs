//! How a connection opens, from the server's side: a preamble, perhaps SASL, and a context.

use std::io;
use std::net::SocketAddr;

use creel_kerberos::Principal;
use creel_model::{ErrorKind, YarnError};
use tokio::io::{AsyncRead, AsyncReadExt, BufReader};
use tokio::net::TcpStream;

use super::frame::{Frame, invalid};
use super::headers::{
    Context, Detail, MAGIC, NO_AUTH, RequestHeader, ResponseHeader, SASL_AUTH, Sasl, SaslAuth,
    UserInfo, VERSION, call_id, sasl_state,
};
use super::limits::{MAX_HANDSHAKE_FRAME, MAX_USER_NAME, READ_AHEAD};
use super::sasl::{KERBEROS, Layer, SIMPLE, Side, TOKEN, denied, digest, gssapi};
use super::stream::{Socket, Stream, protect};
use super::{Door, Users};
use crate::{Caller, Mechanism, Proof, Result};

const HTTP_REPLY: &str = "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\n\
    Connection: close\r\n\r\n\
    This port speaks Hadoop IPC, for clients such as spark-submit and yarn.\n\
    For web pages, the REST API and metrics, use this daemon's HTTP port.\n";

/// Why a handshake failed.
pub(super) enum Failure {
    Io(io::Error),
    Refused(YarnError),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<YarnError> for Failure {
    fn from(error: YarnError) -> Self {
        Self::Refused(error)
    }
}

impl Failure {
    /// What a server says before it closes the connection. Nothing, if the peer has gone.
    pub fn last_words(self) -> Vec<u8> {
        match self {
            Self::Io(error) if error.kind() != io::ErrorKind::InvalidData => Vec::new(),
            Self::Io(error) => {
                fatal(Detail::BadFrame, ErrorKind::Refused.because(error.to_string()))
            }
            Self::Refused(error) => {
                ResponseHeader::new(call_id::SASL).refuse(Detail::Unauthorised, error)
            }
        }
    }
}

pub(super) fn fatal(detail: Detail, error: YarnError) -> Vec<u8> {
    ResponseHeader::new(call_id::NONE).refuse(detail, error)
}

pub(super) struct Admitted {
    pub caller: Caller,
    pub proof: Proof,
}

/// Gives the stream, protected as agreed, and either the caller or the last words to send.
pub(super) async fn accept(
    socket: TcpStream,
    door: &Door,
    peer: SocketAddr,
) -> (Stream, Result<Admitted, Vec<u8>>) {
    let refuse = |failure: Failure| {
        if let Failure::Refused(error) = &failure {
            door.keeper.refused(peer, error);
        }
        failure.last_words()
    };
    let mut socket = BufReader::with_capacity(READ_AHEAD, socket);
    let negotiated = match wants_sasl(&mut socket).await {
        Ok(true) => negotiate(&mut socket, door).await.map_err(refuse),
        Ok(false) => door.take_stated_names().map(|()| (None, None)).map_err(refuse),
        Err(last_words) => Err(last_words),
    };
    match negotiated {
        Ok((proven, layer)) => {
            let mut stream = protect(socket, layer, Side::Server);
            let admitted = identify(&mut stream, proven, door, peer).await.map_err(refuse);
            (stream, admitted)
        }
        Err(last_words) => (protect(socket, None, Side::Server), Err(last_words)),
    }
}

/// Reads the preamble. The error is the last words to send.
pub(super) async fn wants_sasl(socket: &mut Socket) -> Result<bool, Vec<u8>> {
    let mut preamble = [0; 7];
    socket.read_exact(&mut preamble).await.map_err(|_| Vec::new())?;
    let [magic @ .., version, _service_class, auth_protocol] = preamble;
    match (magic, version, auth_protocol) {
        (MAGIC, VERSION, NO_AUTH | SASL_AUTH) => Ok(auth_protocol == SASL_AUTH),
        _ if magic[..3].iter().all(u8::is_ascii_uppercase) => Err(HTTP_REPLY.into()),
        _ => {
            let message =
                format!("this port speaks Hadoop IPC version {VERSION}, plain or with SASL");
            Err(fatal(Detail::VersionMismatch, ErrorKind::Refused.because(message)))
        }
    }
}

/// Nobody is proven if the client falls back to stating its name.
async fn negotiate(
    socket: &mut Socket,
    door: &Door,
) -> Result<(Option<Admitted>, Option<Layer>), Failure> {
    Side::Server.receive(socket).await?;
    let challenge = digest::Challenge::new(&door.protection);
    let auths = vec![challenge.offer(), door.offer_to_users()?];
    Side::Server.send(socket, Sasl { state: sasl_state::NEGOTIATE, token: None, auths }).await?;

    let choice = Side::Server.receive(socket).await?;
    let method = choice.auths.first().map_or("", |auth| &auth.method);
    let (caller, proof, layer, token) = match (method, &door.users) {
        // Java does not wait for an answer to this, and breaks if it gets one.
        (SIMPLE, _) => return door.take_stated_names().map(|()| (None, None)),
        (TOKEN, _) => {
            let (caller, answer, layer) = challenge.verify(choice.token(), &*door.tokens)?;
            door.tokens.confirm(&digest::identifier(choice.token())?).await?;
            let proof = Proof { mechanism: Mechanism::Token, ..Proof::default() };
            (caller, proof, layer, Some(answer.into()))
        }
        (KERBEROS, Users::Kerberos(acceptor)) => {
            let (user, principal, layer) =
                gssapi::accept(socket, acceptor, choice.token(), &door.protection).await?;
            let principal = Some(principal);
            let proof = Proof { mechanism: Mechanism::Kerberos, principal, real_user: None };
            (Caller::User(usable_name(user)?), proof, layer, None)
        }
        _ => return Err(door.not_enabled(method)),
    };
    Side::Server.send(socket, Sasl { state: sasl_state::SUCCESS, token, auths: vec![] }).await?;
    Ok((Some(Admitted { caller, proof }), layer))
}

/// Reads the context, in which a client states its name, or that of the user for whom it acts.
async fn identify(
    stream: &mut Stream,
    proven: Option<Admitted>,
    door: &Door,
    peer: SocketAddr,
) -> Result<Admitted, Failure> {
    let Context { user: UserInfo { effective, real }, .. } =
        expect(stream, call_id::CONTEXT).await?;
    let (real, effective, mut proof) = match (proven, &door.users, effective) {
        (None, _, effective) => {
            let effective = usable_name(effective.unwrap_or_default())?;
            (real.map_or(Ok(effective.clone()), usable_name)?, effective, Proof::default())
        }
        (
            Some(Admitted { caller: Caller::User(real), proof }),
            Users::Kerberos(own),
            Some(stated),
        ) if proof.mechanism == Mechanism::Kerberos => {
            (real, usable_name(own.rules().user(&stated).map_err(denied)?)?, proof)
        }
        // A token names its holder for good.
        (Some(proven), ..) => return Ok(proven),
    };
    if real != effective {
        door.keeper.may_impersonate(&real, &effective, peer.ip().to_canonical()).await?;
        proof.real_user = Some(real);
    }
    Ok(Admitted { caller: Caller::User(effective), proof })
}

pub(super) async fn expect<M: prost::Message + Default>(
    input: &mut (impl AsyncRead + Unpin),
    id: i32,
) -> io::Result<M> {
    let mut frame = Frame::read(input, MAX_HANDSHAKE_FRAME).await?;
    match frame.next::<RequestHeader>()?.call_id {
        found if found == id => frame.next(),
        found => Err(invalid(format!("the handshake needs call id {id} next, not {found}"))),
    }
}

fn usable_name(name: String) -> Result<String> {
    if name.is_empty() || name.len() > MAX_USER_NAME || name.contains(char::is_control) {
        return Err(ErrorKind::AccessDenied.because(format!(
            "state a user name of 1 to {MAX_USER_NAME} bytes, with no control characters"
        )));
    }
    Ok(name)
}

impl Door {
    fn offer_to_users(&self) -> Result<SaslAuth> {
        Ok(match &self.users {
            Users::Stated => SaslAuth { method: SIMPLE.into(), ..SaslAuth::default() },
            Users::Kerberos(own) => {
                gssapi::offer(Principal::parse(own.principal()).map_err(denied)?)
            }
        })
    }

    fn take_stated_names(&self) -> Result<(), Failure> {
        match self.users {
            Users::Stated => Ok(()),
            _ => Err(self.not_enabled(SIMPLE)),
        }
    }

    /// In Hadoop's words, which people search for and tools match.
    fn not_enabled(&self, method: &str) -> Failure {
        let other = match self.users {
            Users::Stated => SIMPLE,
            Users::Kerberos(_) => KERBEROS,
        };
        let message =
            format!("{method} authentication is not enabled.  Available:[TOKEN, {other}]");
        ErrorKind::AccessDenied.because(message).into()
    }
}
