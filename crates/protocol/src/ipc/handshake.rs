//! How a connection opens, from each side: a preamble, SASL if there is a token, and a context.

use std::io;

use bytes::Bytes;
use creel_model::{ErrorKind, Token, YarnError};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::frame::{Frame, FrameBuilder, invalid};
use super::headers::{
    Context, Detail, MAGIC, NO_AUTH, RequestHeader, ResponseHeader, SASL_AUTH, Sasl, SaslAuth,
    UserInfo, VERSION, call_id, sasl_state,
};
use super::limits::{MAX_HANDSHAKE_FRAME, MAX_USER_NAME};
use super::{Identity, digest};
use crate::{Authenticator, Caller};

pub(super) type Stream = BufReader<TcpStream>;

const TOKEN: &str = "TOKEN";
const SIMPLE: &str = "SIMPLE";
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

/// The server's side. Gives the caller, or the last words to send.
pub(super) async fn accept(
    stream: &mut Stream,
    auth: &dyn Authenticator,
) -> Result<Caller, Vec<u8>> {
    let mut preamble = [0; 7];
    stream.read_exact(&mut preamble).await.map_err(|_| Vec::new())?;
    let [magic @ .., version, _service_class, auth_protocol] = preamble;
    match (magic, version, auth_protocol) {
        (MAGIC, VERSION, NO_AUTH | SASL_AUTH) => {
            identify(stream, auth_protocol, auth).await.map_err(Failure::last_words)
        }
        _ if magic[..3].iter().all(u8::is_ascii_uppercase) => Err(HTTP_REPLY.into()),
        _ => {
            let message =
                format!("this port speaks Hadoop IPC version {VERSION}, plain or with SASL");
            Err(fatal(Detail::VersionMismatch, ErrorKind::Refused.because(message)))
        }
    }
}

async fn identify(
    stream: &mut Stream,
    auth_protocol: u8,
    auth: &dyn Authenticator,
) -> Result<Caller, Failure> {
    let proven = if auth_protocol == SASL_AUTH { challenge(stream, auth).await? } else { None };
    let context: Context = expect(stream, call_id::CONTEXT).await?;
    Ok(proven.map_or_else(|| stated_user(context.user), Ok)?)
}

/// Gives `None` if the client has no token for this server and falls back to stating its name.
async fn challenge(
    stream: &mut Stream,
    auth: &dyn Authenticator,
) -> Result<Option<Caller>, Failure> {
    let reply =
        |sasl: Sasl| FrameBuilder::new(&ResponseHeader::new(call_id::SASL)).message(&sasl).finish();
    let _negotiate: Sasl = expect(stream, call_id::SASL).await?;
    let nonce = digest::fresh_nonce();
    let auths = vec![
        SaslAuth { challenge: Some(digest::challenge(&nonce).into()), ..token_auth() },
        SaslAuth { method: SIMPLE.into(), ..SaslAuth::default() },
    ];
    stream.write_all(&reply(Sasl { state: sasl_state::NEGOTIATE, token: None, auths })).await?;

    let choice: Sasl = expect(stream, call_id::SASL).await?;
    match choice.auths.first().map(|auth| auth.method.as_str()) {
        // Java does not wait for an answer to this, and breaks if it gets one.
        Some(SIMPLE) => Ok(None),
        Some(TOKEN) => {
            let (caller, proof) = digest::verify(choice.token(), &nonce, auth)?;
            let token = Some(proof.into());
            stream
                .write_all(&reply(Sasl { state: sasl_state::SUCCESS, token, auths: vec![] }))
                .await?;
            Ok(Some(caller))
        }
        _ => Err(ErrorKind::AccessDenied.because("use TOKEN or SIMPLE authentication").into()),
    }
}

async fn expect<M: prost::Message + Default>(stream: &mut Stream, id: i32) -> io::Result<M> {
    let mut frame = Frame::read(stream, MAX_HANDSHAKE_FRAME).await?;
    match frame.next::<RequestHeader>()?.call_id {
        found if found == id => frame.next(),
        found => Err(invalid(format!("the handshake needs call id {id} next, not {found}"))),
    }
}

fn stated_user(user: UserInfo) -> crate::Result<Caller> {
    let name = user.effective.unwrap_or_default();
    if name.is_empty() || name.len() > MAX_USER_NAME || name.contains(char::is_control) {
        return Err(ErrorKind::AccessDenied.because(format!(
            "state a user name of 1 to {MAX_USER_NAME} bytes, with no control characters"
        )));
    }
    Ok(Caller::User(name))
}

fn token_auth() -> SaslAuth {
    SaslAuth {
        method: TOKEN.into(),
        mechanism: "DIGEST-MD5".into(),
        protocol: Some(String::new()),
        server_id: Some(digest::REALM.into()),
        challenge: None,
    }
}

/// The client's side.
pub(super) async fn introduce(
    stream: &mut Stream,
    identity: &Identity,
    protocol: &str,
    client_id: Bytes,
) -> Result<(), Failure> {
    let preamble = |auth| [&MAGIC[..], &[VERSION, 0, auth]].concat();
    let (unsent, effective) = match identity {
        Identity::User(name) => (preamble(NO_AUTH), Some(name.clone())),
        Identity::Token(token) => {
            stream.write_all(&preamble(SASL_AUTH)).await?;
            prove(stream, token).await?;
            (Vec::new(), None)
        }
    };
    let context = Context { user: UserInfo { effective }, protocol: protocol.into() };
    let frame =
        FrameBuilder::new(&RequestHeader::new(call_id::CONTEXT, client_id)).message(&context);
    Ok(stream.write_all(&[unsent, frame.finish()].concat()).await?)
}

async fn prove(stream: &mut Stream, token: &Token) -> Result<(), Failure> {
    let offer = exchange(stream, Sasl { state: sasl_state::NEGOTIATE, ..Sasl::default() }).await?;
    let offer = offer.auths.iter().find(|auth| auth.method == TOKEN);
    let offer =
        offer.ok_or_else(|| ErrorKind::InvalidToken.because("the server takes no tokens"))?;
    let (response, expected) = digest::respond(offer.challenge(), token, &digest::fresh_nonce())?;
    let (token, auths) = (Some(response.into()), vec![token_auth()]);
    let verdict = exchange(stream, Sasl { state: sasl_state::INITIATE, token, auths }).await?;
    if verdict.token() != expected.as_bytes() {
        let message = "the server could not prove that it knows the token's password";
        return Err(ErrorKind::InvalidToken.because(message).into());
    }
    Ok(())
}

async fn exchange(stream: &mut Stream, sasl: Sasl) -> Result<Sasl, Failure> {
    let header = RequestHeader::new(call_id::SASL, Bytes::new());
    stream.write_all(&FrameBuilder::new(&header).message(&sasl).finish()).await?;
    let mut frame = Frame::read(stream, MAX_HANDSHAKE_FRAME).await?;
    frame.next::<ResponseHeader>()?.check()?;
    Ok(frame.next()?)
}
