//! How a connection opens, from the client's side.

use bytes::Bytes;
use creel_kerberos::Login;
use creel_model::{ErrorKind, Token};
use tokio::io::BufReader;
use tokio::net::TcpStream;

use super::frame::{FrameBuilder, send};
use super::handshake::Failure;
use super::headers::{
    Context, MAGIC, NO_AUTH, RequestHeader, SASL_AUTH, Sasl, SaslAuth, UserInfo, VERSION, call_id,
    sasl_state,
};
use super::sasl::{KERBEROS, Layer, SIMPLE, Side, TOKEN, digest, gssapi};
use super::stream::{Socket, Stream, protect};

/// Who a client says that it is. With a token or a ticket, it takes the strongest protection that
/// the server offers.
#[derive(Clone, Debug)]
pub enum Identity {
    User(String),
    Token(Token),
    Kerberos(Kerberos),
    /// Whichever the server asks for.
    KerberosOrUser(Kerberos, String),
}

#[derive(Clone, Debug)]
pub struct Kerberos {
    pub login: Login,
    /// The principal that the server must have, such as `rm/_HOST@EXAMPLE.COM`. `_HOST` is the host
    /// that is dialled, and `*` lets the server name that part.
    pub server: String,
    /// The user for whom this one acts, as a proxy user.
    pub acting_for: Option<String>,
}

impl Identity {
    /// Whoever runs this process: the holder of its tickets, or else `name`.
    pub fn at_terminal(name: String, server: String) -> Self {
        let login = Login::from_ticket_cache();
        Self::KerberosOrUser(Kerberos { login, server, acting_for: None }, name)
    }
}

pub(super) async fn introduce(
    address: &str,
    identity: &Identity,
    protocol: &str,
    client_id: Bytes,
) -> Result<Stream, Failure> {
    let mut socket = BufReader::new(TcpStream::connect(address).await?);
    socket.get_ref().set_nodelay(true)?;
    let preamble = |auth| [&MAGIC[..], &[VERSION, 0, auth]].concat();
    let (unsent, (effective, layer)) = match identity {
        Identity::User(name) => (preamble(NO_AUTH), (Some(name.clone()), None)),
        _ => {
            send(&mut socket, &preamble(SASL_AUTH)).await?;
            (Vec::new(), negotiate(&mut socket, identity, address).await?)
        }
    };
    let context = Context { user: UserInfo { effective, real: None }, protocol: protocol.into() };
    let frame =
        FrameBuilder::new(&RequestHeader::new(call_id::CONTEXT, client_id)).message(&context);
    let mut stream = protect(socket, layer, Side::Client);
    send(&mut stream, &[unsent, frame.finish()].concat()).await?;
    Ok(stream)
}

/// Gives the name to state in the context.
async fn negotiate(
    socket: &mut Socket,
    identity: &Identity,
    address: &str,
) -> Result<(Option<String>, Option<Layer>), Failure> {
    let ask = Sasl { state: sasl_state::NEGOTIATE, ..Sasl::default() };
    let offers = Side::Client.exchange(socket, ask).await?.auths;
    let offered = |method| offers.iter().find(|auth| auth.method == method);
    match (identity, offered(TOKEN), offered(KERBEROS), offered(SIMPLE)) {
        (Identity::Token(token), Some(offer), ..) => Ok((None, prove(socket, offer, token).await?)),
        (Identity::Token(_), ..) => {
            Err(ErrorKind::InvalidToken.because("the server takes no tokens").into())
        }
        (Identity::Kerberos(own) | Identity::KerberosOrUser(own, _), _, Some(offer), _) => {
            Ok((own.acting_for.clone(), gssapi::initiate(socket, offer, own, address).await?))
        }
        (Identity::KerberosOrUser(_, name), .., Some(offer)) => {
            Side::Client.send(socket, Sasl::choosing(offer, Vec::new())).await?;
            Ok((Some(name.clone()), None))
        }
        _ => {
            Err(ErrorKind::AccessDenied.because(format!("{address} does not use Kerberos")).into())
        }
    }
}

async fn prove(
    socket: &mut Socket,
    offer: &SaslAuth,
    token: &Token,
) -> Result<Option<Layer>, Failure> {
    let (response, expected, layer) =
        digest::respond(offer.challenge(), token, &digest::fresh_nonce())?;
    let verdict = Side::Client.exchange(socket, Sasl::choosing(offer, response.into())).await?;
    if verdict.token() != expected.as_bytes() {
        let message = "the server could not prove that it knows the token's password";
        return Err(ErrorKind::InvalidToken.because(message).into());
    }
    Ok(layer)
}
