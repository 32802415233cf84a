//! Who makes an HTTP request.

use std::net::IpAddr;
use std::time::Duration;

use axum::http::header::{AUTHORIZATION, COOKIE, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue};
use creel_daemon::now;
use creel_kerberos::Acceptor;
use creel_protocol::token_from_text;
use subtle::ConstantTimeEq;
use url::form_urlencoded;

use super::origin::Origins;
use super::seal::{LogPasses, Seal};
use crate::Guard;
use crate::party::Party;

pub(super) const USER_HEADER: &str = "x-creel-user";
/// Carries the delegation token that is to be renewed or cancelled. Elsewhere it is a credential.
pub const TOKEN_HEADER: &str = "hadoop-yarn-rm-delegation-token";
const TOKEN_HEADERS: [&str; 2] = ["x-hadoop-delegation-token", TOKEN_HEADER];
/// If one token could fetch the next, a stolen one would never expire.
const TOKEN_ROUTES: &str = "/ws/v1/cluster/delegation-token";
/// Hadoop's clients sign in once, and from then on send this back.
const COOKIE_NAME: &str = "hadoop.auth";
const COOKIE_LIFETIME: Duration = Duration::from_hours(1);
const LONGEST_NAME: usize = 255;

/// What one daemon checks credentials by.
pub(crate) struct Proofs {
    /// A router's.
    pub admin_token: Option<String>,
    /// A node's.
    pub log_passes: Option<LogPasses>,
    pub spnego: Option<Acceptor>,
    pub(super) origins: Origins,
    /// Lasts as long as the process. A client whose cookie fails is asked to negotiate again.
    cookies: Seal,
}

impl Proofs {
    /// `own_names` and `public_url` are those by which browsers reach the daemon.
    pub fn new(spnego: Option<Acceptor>, own_names: Vec<String>, public_url: Option<&str>) -> Self {
        Self {
            admin_token: None,
            log_passes: None,
            spnego,
            origins: Origins::new(own_names, public_url),
            cookies: Seal::new(rand::random::<[u8; 32]>()),
        }
    }
}

/// A credential that fails leaves its bearer anonymous, which is enough for some routes.
pub(super) struct Identified {
    pub party: Party,
    /// The proxy user that acts for `party`.
    pub proxy: Option<String>,
    pub fault: Option<String>,
}

impl Guard {
    /// Puts any cookie, and SPNEGO's last word, in `reply`.
    pub(super) async fn identify(
        &self,
        request: &Parts,
        from: IpAddr,
        reply: &mut HeaderMap,
    ) -> Identified {
        let identifying = async {
            let party = self.bearer_of(request, reply).await?;
            match (party, parameter(request, "doAs")) {
                (Party::User(real), Some(effective)) if real != effective => {
                    let effective = checked(effective)?;
                    self.check_proxy(&real, &effective, from).await.map_err(|it| it.message)?;
                    Ok((Party::User(effective), Some(real)))
                }
                (party, _) => Ok::<_, String>((party, None)),
            }
        };
        match identifying.await {
            Ok((party, proxy)) => Identified { party, proxy, fault: None },
            Err(fault) => Identified { party: Party::Anonymous, proxy: None, fault: Some(fault) },
        }
    }

    async fn bearer_of(&self, request: &Parts, reply: &mut HeaderMap) -> Result<Party, String> {
        let (proofs, headers) = (&self.policy.proofs, &request.headers);
        let credential = text(headers, AUTHORIZATION.as_str()).unwrap_or_default();
        let (scheme, secret) = credential.split_once(' ').unwrap_or_default();
        if scheme.eq_ignore_ascii_case("bearer") {
            return proofs.holder_of(secret, headers);
        }
        if let Some(token) = TOKEN_HEADERS.into_iter().find_map(|name| text(headers, name))
            && !request.uri.path().starts_with(TOKEN_ROUTES)
        {
            let token =
                token_from_text(token).ok_or("the delegation token is cut short or damaged")?;
            let owner = self.records.token_owner(&token).await;
            return owner.map(Party::Delegated).map_err(|error| error.message);
        }
        let Some(acceptor) = &proofs.spnego else { return self.stated(request, reply) };
        if !scheme.eq_ignore_ascii_case("negotiate") {
            let signed = cookies(headers).find_map(|cookie| proofs.cookies.open(cookie, now()));
            return Ok(signed
                .and_then(|it| value_of("u", it))
                .map_or(Party::Anonymous, Party::User));
        }
        let proven = acceptor.negotiate(credential).await.map_err(|error| error.to_string())?;
        let last_word = proven.reply.and_then(|token| HeaderValue::try_from(token).ok());
        reply.extend(last_word.map(|token| (WWW_AUTHENTICATE, token)));
        let claim = format!("u={}&t=kerberos", encoded(&proven.user));
        self.set_cookie(&proofs.cookies.close(&claim, now() + COOKIE_LIFETIME), reply);
        Ok(Party::User(proven.user))
    }

    fn stated(&self, request: &Parts, reply: &mut HeaderMap) -> Result<Party, String> {
        let in_query = parameter(request, "user.name").map(checked).transpose()?;
        if let Some(name) = &in_query {
            self.set_cookie(&format!("u={}&t=simple", encoded(name)), reply);
        }
        let in_header = text(&request.headers, USER_HEADER).map(String::from);
        let in_cookie = || cookies(&request.headers).find_map(|cookie| value_of("u", cookie));
        let name = in_header.or(in_query).or_else(in_cookie);
        name.map_or(Ok(Party::Anonymous), |name| checked(name).map(Party::Stated))
    }

    fn set_cookie(&self, value: &str, reply: &mut HeaderMap) {
        let secure = if self.policy.tls.is_some() { "; Secure" } else { "" };
        let cookie =
            format!("{COOKIE_NAME}=\"{value}\"; Path=/; HttpOnly; SameSite=Strict{secure}");
        reply.extend(HeaderValue::try_from(cookie).ok().map(|cookie| (SET_COOKIE, cookie)));
    }
}

impl Proofs {
    fn holder_of(&self, secret: &str, headers: &HeaderMap) -> Result<Party, String> {
        match (&self.admin_token, &self.log_passes) {
            (Some(token), _) if token.as_bytes().ct_eq(secret.as_bytes()).into() => {
                Ok(Party::TokenHolder(text(headers, USER_HEADER).map(String::from)))
            }
            (Some(_), _) => Err("that is not this router's admin token".into()),
            (None, Some(passes)) => passes.check(secret).map(Party::LogFetcher).ok_or_else(|| {
                "that is no router's pass; compare their `node-secret-file` and their clocks".into()
            }),
            (None, None) => Err("a manager has no admin token; call a router".into()),
        }
    }
}

fn checked(name: String) -> Result<String, String> {
    match name.len() <= LONGEST_NAME && !name.contains(char::is_control) {
        true => Ok(name),
        false => Err(format!(
            "a user's name has at most {LONGEST_NAME} bytes, and no control characters"
        )),
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    str::from_utf8(headers.get(name)?.as_bytes()).ok().filter(|text| !text.is_empty())
}

fn cookies(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let lines = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
    let pairs = lines.flat_map(|line| line.split(';')).filter_map(|it| it.trim().split_once('='));
    pairs.filter(|(name, _)| *name == COOKIE_NAME).map(|(_, value)| value.trim_matches('"'))
}

fn parameter(request: &Parts, name: &str) -> Option<String> {
    value_of(name, request.uri.query()?)
}

fn value_of(key: &str, form: &str) -> Option<String> {
    let (_, value) = form_urlencoded::parse(form.as_bytes()).find(|(name, _)| name == key)?;
    (!value.is_empty()).then(|| value.into())
}

fn encoded(name: &str) -> String {
    form_urlencoded::byte_serialize(name.as_bytes()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_comes_back_from_its_cookie() {
        for name in ["ada", "zoë o'neil", "a\"; Path=/\r\nX: y", "x&u=root"] {
            let sent = format!("other=1; {COOKIE_NAME}=\"u={}&t=simple\"", encoded(name));
            let headers = HeaderMap::from_iter([(COOKIE, sent.parse().unwrap())]);
            assert_eq!(cookies(&headers).find_map(|it| value_of("u", it)).as_deref(), Some(name));
        }
    }
}
