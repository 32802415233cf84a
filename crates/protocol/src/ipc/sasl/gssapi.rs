//! SASL GSSAPI (RFC 4752): a Kerberos ticket, the server's proof, and then a signed choice of level.

use creel_kerberos::{Accepted, Acceptor, Context, Principal, names_of};
use creel_model::{ErrorKind, Protection};

use super::{BUFFER_BYTES, KERBEROS, Layer, Side, denied, no_common_level};
use crate::Result;
use crate::ipc::Kerberos;
use crate::ipc::frame::invalid;
use crate::ipc::handshake::Failure;
use crate::ipc::headers::sasl_state::{CHALLENGE, RESPONSE, SUCCESS};
use crate::ipc::headers::{Sasl, SaslAuth};
use crate::ipc::stream::Socket;

pub(in crate::ipc) fn offer(own: Principal) -> SaslAuth {
    SaslAuth {
        method: KERBEROS.into(),
        mechanism: "GSSAPI".into(),
        protocol: Some(own.service.into()),
        server_id: own.host.map(String::from),
        challenge: None,
    }
}

/// Gives the client's user name and its principal.
pub(in crate::ipc) async fn accept(
    socket: &mut Socket,
    acceptor: &Acceptor,
    ticket: &[u8],
    levels: &[Protection],
) -> Result<(String, String, Option<Layer>), Failure> {
    let Accepted { principal, user, mut context, reply } =
        acceptor.accept(ticket.into()).await.map_err(denied)?;
    if !reply.is_empty() {
        Side::Server.exchange(socket, Sasl::carrying(CHALLENGE, reply)).await?;
    }
    let offer = Sasl::carrying(CHALLENGE, write_levels(&mut context, levels)?);
    let answer = Side::Server.exchange(socket, offer).await?;
    let (chosen, acting_as) = read_levels(&mut context, answer.token())?;
    // Proxy users are named in the context, where they are checked.
    if !acting_as.is_empty() && acting_as != principal.as_bytes() {
        let message = format!("{principal} asked for another identity than its own");
        return Err(ErrorKind::AccessDenied.because(message).into());
    }
    match chosen[..] {
        [level] if levels.contains(&level) => Ok((user, principal, layer(context, level))),
        _ => Err(no_common_level().into()),
    }
}

pub(in crate::ipc) async fn initiate(
    socket: &mut Socket,
    offer: &SaslAuth,
    own: &Kerberos,
    address: &str,
) -> Result<Option<Layer>, Failure> {
    let server = server_principal(&own.server, offer, address).await?;
    let (initiated, ticket) = own.login.initiate(&server).await.map_err(denied)?;
    let proof = Side::Client.exchange(socket, Sasl::choosing(offer, ticket)).await?;
    let mut context = initiated.finish(proof.token()).map_err(denied)?;

    let offer = Side::Client.exchange(socket, Sasl::carrying(RESPONSE, Vec::new())).await?;
    let (offered, _) = read_levels(&mut context, offer.token())?;
    let level = offered.into_iter().max().ok_or_else(no_common_level)?;
    let choice = Sasl::carrying(RESPONSE, write_levels(&mut context, &[level])?);
    match Side::Client.exchange(socket, choice).await?.state {
        SUCCESS => Ok(layer(context, level)),
        state => Err(invalid(format!("SASL state {state} is out of place")).into()),
    }
}

/// The principal that the server names, if it is one that `pattern` allows. Otherwise any holder of
/// a keytab could pose as the server.
async fn server_principal(pattern: &str, offer: &SaslAuth, address: &str) -> Result<String> {
    let expected = Principal::parse(pattern).map_err(denied)?;
    let (service, host) = (offer.protocol(), offer.server_id());
    let dialled = address.rsplit_once(':').map_or(address, |(host, _)| host);
    let is_the_host = match expected.is_for_any_host() {
        true => {
            dialled.eq_ignore_ascii_case(host) || names_of(dialled).await.contains(&host.into())
        }
        false => [Some("*"), Some(host)].contains(&expected.host),
    };
    let named = Principal { service, host: Some(host), realm: expected.realm }.to_string();
    let is_well_formed = Principal::parse(&named).is_ok_and(|it| it.realm == expected.realm);
    if is_the_host && ["*", service].contains(&expected.service) && is_well_formed {
        return Ok(named);
    }
    let message = format!("{address} says that it is {named:?}, where {pattern} is expected");
    Err(ErrorKind::AccessDenied.because(message))
}

fn bit(level: Protection) -> u8 {
    match level {
        Protection::Authentication => 1,
        Protection::Integrity => 2,
        Protection::Privacy => 4,
    }
}

/// A byte of levels and three of buffer size, which is zero if nothing will be wrapped.
fn write_levels(context: &mut Context, levels: &[Protection]) -> Result<Vec<u8>> {
    let size = if levels == [Protection::Authentication] { 0 } else { BUFFER_BYTES };
    let mut message = size.to_be_bytes();
    message[0] = levels.iter().fold(0, |bits, level| bits | bit(*level));
    context.wrap(&message, false).map_err(denied)
}

/// Also gives the identity that may follow the four bytes.
fn read_levels(context: &mut Context, token: &[u8]) -> Result<(Vec<Protection>, Vec<u8>)> {
    let message = context.unwrap(token, false).map_err(denied)?;
    let ([bits, _, _, _], rest) = message.split_first_chunk().ok_or_else(no_common_level)?;
    Ok((Protection::ALL.into_iter().filter(|level| bits & bit(*level) != 0).collect(), rest.into()))
}

fn layer(context: Context, level: Protection) -> Option<Layer> {
    let is_private = level == Protection::Privacy;
    (level != Protection::Authentication).then_some(Layer::Kerberos { context, is_private })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_server_is_believed_only_as_far_as_the_pattern_allows() {
        for (pattern, named, ticket_for) in [
            ("rm/_HOST@R", "rm/localhost", Some("rm/localhost@R")),
            ("rm/_HOST@R", "nm/localhost", None),
            ("rm/_HOST@R", "rm/elsewhere", None),
            ("*/_HOST", "yarn/localhost", Some("yarn/localhost")),
            ("rm/shared@R", "rm/shared", Some("rm/shared@R")),
            ("rm/shared@R", "rm/localhost", None),
            ("rm/*@R", "rm/elsewhere", Some("rm/elsewhere@R")),
            ("rm/*", "rm/elsewhere@OTHER", None),
        ] {
            let (service, host) = named.split_once('/').unwrap();
            let offer = offer(Principal { service, host: Some(host), realm: None });
            let found = server_principal(pattern, &offer, "127.0.0.1:8032").await;
            assert_eq!(found.ok().as_deref(), ticket_for, "{named} for {pattern}");
        }
    }
}
