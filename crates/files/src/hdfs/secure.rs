//! An HDFS that uses Kerberos.
//!
//! The library takes delegation tokens only from the environment, which all apps share. So it
//! reaches each NameNode through a [`Tunnel`], which proves the identity. It reaches DataNodes
//! itself, with the block tokens that the NameNode gives.

use std::io::{self, ErrorKind};
use std::net::ToSocketAddrs;
use std::time::Duration;

use creel_kerberos::Login;
use creel_model::{Blob, Token, YarnError};
use creel_protocol::{Client, Credentials, Identity, Kerberos, Method, Tunnel};

use crate::hadoop::Conf;
use crate::volume::outage;
use crate::{Actor, Rights, invalid};

/// A token for a nameservice has this, and then the name, as its service.
const NAMESERVICE: &str = "ha-hdfs:";

pub(super) fn is_used(conf: &Conf) -> bool {
    conf.get("hadoop.security.authentication").is_some_and(|it| it.eq_ignore_ascii_case("kerberos"))
}

/// The settings that hold a nameservice's addresses. None, if `name` is itself an address.
fn address_keys(conf: &Conf, name: &str) -> Vec<String> {
    let ids =
        conf.get(&format!("dfs.ha.namenodes.{name}")).into_iter().flat_map(|it| it.split(','));
    let keys = ids.map(|id| format!("dfs.namenode.rpc-address.{name}.{}", id.trim()));
    keys.filter(|key| conf.contains_key(key)).collect()
}

/// Points `name`, or its addresses in `conf`, at tunnels. Gives them and the name to state.
pub(super) fn reroute(
    name: &mut String,
    conf: &mut Conf,
    actor: &Actor,
    login: Option<&Login>,
) -> io::Result<(Vec<Tunnel>, String)> {
    let keys = address_keys(conf, name);
    let identity = match &actor.rights {
        Rights::Daemon => own_identity(conf, login, None)?,
        Rights::Proxy => own_identity(conf, login, Some(actor.user.clone()))?,
        Rights::Tokens(tokens) => Identity::Token(token_for(name, !keys.is_empty(), tokens)?),
    };
    // The library knows the word in lower case only, and would look the tunnels up in DNS.
    conf.insert("hadoop.security.authentication".into(), "kerberos".into());
    conf.remove(&format!("dfs.client.failover.resolve-needed.{name}"));
    let password = Tunnel::new_password();
    let divert = |address: &mut String| {
        let tunnel = Tunnel::open(address.clone(), identity.clone(), password.clone())?;
        *address = tunnel.address.to_string();
        Ok(tunnel)
    };
    let tunnels: io::Result<_> = match keys.is_empty() {
        true => divert(name).map(|tunnel| vec![tunnel]),
        false => conf
            .iter_mut()
            .filter(|(key, _)| keys.contains(key))
            .map(|(_, it)| divert(it))
            .collect(),
    };
    Ok((tunnels?, password))
}

fn own_identity(
    conf: &Conf,
    login: Option<&Login>,
    acting_for: Option<String>,
) -> io::Result<Identity> {
    let login = login.cloned().ok_or_else(|| {
        denied("HDFS uses Kerberos, and this daemon does not; set `security.authentication`")
    })?;
    let server = conf.get("dfs.namenode.kerberos.principal").map_or("*/_HOST", String::as_str);
    Ok(Identity::Kerberos(Kerberos { login, server: server.into(), acting_for }))
}

/// Clients name a single NameNode by its IP address, unless they are set to use its host.
fn token_for(name: &str, is_nameservice: bool, tokens: &Blob) -> io::Result<Token> {
    let services: Vec<_> = match is_nameservice {
        true => vec![format!("{NAMESERVICE}{name}")],
        false => name
            .to_socket_addrs()
            .map_err(outage)?
            .map(|it| it.to_string())
            .chain([name.into()])
            .collect(),
    };
    let tokens = Credentials::decode(tokens).map_err(invalid)?;
    let token = tokens.tokens().find(|token| services.contains(&token.service));
    token.cloned().ok_or_else(|| {
        denied(format!(
            "HDFS uses Kerberos, and the container has no delegation token for {}; have its client \
             fetch one, as spark.kerberos.access.hadoopFileSystems and mapreduce.job.hdfs-servers do",
            services[0]
        ))
    })
}

/// Makes a call about `token`, as the daemon, to whichever of its NameNodes is active.
pub(crate) async fn call_issuer<M: Method<Request = Token>>(
    token: &Token,
    conf: &Conf,
    login: Option<&Login>,
    timeout: Duration,
) -> io::Result<M::Response> {
    let identity = own_identity(conf, login, None)?;
    let addresses = match token.service.strip_prefix(NAMESERVICE) {
        Some(name) => address_keys(conf, name).iter().map(|key| &conf[key]).collect(),
        None => vec![&token.service],
    };
    let mut failure = invalid(format!("hdfs-site.xml names no NameNode for {:?}", token.service));
    for address in addresses {
        let client = Client::new(address, identity.clone()).with_timeout(timeout);
        match client.call::<M>(token.clone()).await {
            Ok(response) => return Ok(response),
            Err(error) if error.kind == creel_model::ErrorKind::Unavailable => {
                failure = outage(error)
            }
            Err(error) => return Err(refusal(error)),
        }
    }
    Err(failure)
}

fn refusal(error: YarnError) -> io::Error {
    use creel_model::ErrorKind::{AccessDenied, InvalidToken};
    // The rest is a Java stack trace.
    let text = error.message.lines().next().unwrap_or_default();
    if matches!(error.kind, AccessDenied | InvalidToken) {
        denied(text)
    } else {
        io::Error::other(text)
    }
}

fn denied(why: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, why.to_string())
}

#[cfg(test)]
mod tests {
    use creel_protocol::hdfs::TOKEN_KIND;

    use super::*;
    use crate::hdfs_tokens;

    #[test]
    fn a_token_goes_only_to_the_hdfs_that_it_names() {
        let mut credentials = Credentials::default();
        for (kind, service) in
            [(TOKEN_KIND, "ha-hdfs:main"), (TOKEN_KIND, "127.0.0.1:1"), ("OTHER", "127.0.0.1:2")]
        {
            let token = Token { kind: kind.into(), service: service.into(), ..Token::default() };
            credentials.add_token(service, token);
        }
        let tokens = hdfs_tokens(&credentials.encode()).unwrap();
        let service = |name, is_nameservice| {
            token_for(name, is_nameservice, &tokens).map(|it| it.service).map_err(|it| it.kind())
        };
        assert_eq!(service("main", true).unwrap(), "ha-hdfs:main");
        assert_eq!(service("localhost:1", false).unwrap(), "127.0.0.1:1");
        assert_eq!(service("other", true), Err(ErrorKind::PermissionDenied));
        assert_eq!(service("127.0.0.1:2", false), Err(ErrorKind::PermissionDenied));
    }
}
