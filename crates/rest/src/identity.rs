//! Who makes a change. As over RPC, a name is stated and not proven.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Request};
use axum::http::header::{AUTHORIZATION, COOKIE, ORIGIN, SET_COOKIE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::Response;
use creel_api::USER_HEADER;
use creel_protocol::Caller;
use subtle::ConstantTimeEq;
use url::form_urlencoded;

use crate::{RemoteException, Rest};

const NAME_PARAMETER: &str = "user.name";
/// Hadoop's clients state their name once, and from then on send this back.
const NAME_COOKIE: &str = "hadoop.auth";
const LONGEST_NAME: usize = 255;

/// The administrator, who holds the token, or else the user that Creel's header states.
pub fn identify(
    headers: &HeaderMap,
    admin_token: Option<&str>,
) -> Result<Option<Caller>, &'static str> {
    if let Some(credential) = headers.get(AUTHORIZATION) {
        let token =
            admin_token.ok_or("a manager has no admin token; state a name, or call a router")?;
        return match credential.as_bytes().ct_eq(format!("Bearer {token}").as_bytes()).into() {
            true => Ok(Some(Caller::Daemon)),
            false => Err("that is not this router's admin token"),
        };
    }
    let user = headers.get(USER_HEADER).and_then(|name| str::from_utf8(name.as_bytes()).ok());
    Ok(user.filter(|name| !name.is_empty()).map(|name| Caller::User(name.into())))
}

/// Whom [`identify`] finds, or else the user stated in one of Hadoop's ways.
pub(crate) struct Identified(pub Caller);

impl<C: Send + Sync> FromRequestParts<Arc<Rest<C>>> for Identified {
    type Rejection = RemoteException;

    async fn from_request_parts(
        parts: &mut Parts,
        rest: &Arc<Rest<C>>,
    ) -> Result<Self, RemoteException> {
        let refuse = |message: &str| RemoteException(StatusCode::UNAUTHORIZED, message.into());
        // Any page can put a name in a URL, but a browser then adds this header.
        if parts.headers.contains_key(ORIGIN) {
            let message =
                "YARN's REST API takes no changes from web pages; leave out the Origin header";
            return Err(RemoteException(StatusCode::FORBIDDEN, message.into()));
        }
        let stated = || name_in_query(&parts.uri).or_else(|| name_in_cookie(&parts.headers));
        let caller =
            identify(&parts.headers, rest.settings.admin_token.as_deref()).map_err(refuse)?;
        match caller.or_else(|| stated().map(Caller::User)) {
            Some(Caller::User(name)) if name.len() > LONGEST_NAME => {
                Err(refuse(&format!("a user's name may have at most {LONGEST_NAME} bytes")))
            }
            Some(caller) => Ok(Self(caller)),
            None => Err(refuse(&format!(
                "state your name with ?{NAME_PARAMETER}= or in the {USER_HEADER} header, or send the admin token"
            ))),
        }
    }
}

/// Sets Hadoop's cookie if the query states a name. Clients also expect that of `/cluster`.
pub async fn remember_name(request: Request, next: Next) -> Response {
    let name = name_in_query(request.uri()).filter(|name| name.len() <= LONGEST_NAME);
    let mut response = next.run(request).await;
    if let Some(cookie) = name.and_then(|name| HeaderValue::try_from(cookie_for(&name)).ok()) {
        response.headers_mut().insert(SET_COOKIE, cookie);
    }
    response
}

fn cookie_for(name: &str) -> String {
    let name: String = form_urlencoded::byte_serialize(name.as_bytes()).collect();
    format!("{NAME_COOKIE}=\"u={name}&t=simple\"; Path=/ws; HttpOnly; SameSite=Strict")
}

fn name_in_query(uri: &Uri) -> Option<String> {
    value_of(NAME_PARAMETER, uri.query()?)
}

fn name_in_cookie(headers: &HeaderMap) -> Option<String> {
    let lines = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut cookies =
        lines.flat_map(|line| line.split(';')).filter_map(|it| it.trim().split_once('='));
    value_of("u", cookies.find(|(name, _)| *name == NAME_COOKIE)?.1.trim_matches('"'))
}

fn value_of(key: &str, form: &str) -> Option<String> {
    let (_, value) = form_urlencoded::parse(form.as_bytes()).find(|(name, _)| name == key)?;
    (!value.is_empty()).then(|| value.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_comes_back_from_its_cookie() {
        for name in ["ada", "zoë o'neil", "a\"; Path=/\r\nX: y", "x&u=root"] {
            let cookie = cookie_for(name);
            let sent = format!("other=1; {}", cookie.split(';').next().unwrap());
            let headers = HeaderMap::from_iter([(COOKIE, sent.parse().unwrap())]);
            assert_eq!(name_in_cookie(&headers).as_deref(), Some(name));
        }
    }
}
