//! SASL DIGEST-MD5 (RFC 2831) as Hadoop uses it, to prove that one holds a token's password.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use creel_model::{ErrorKind, Token, YarnError};
use md5::{Digest, Md5};
use subtle::ConstantTimeEq;

use crate::{Authenticator, Caller, Result};

pub(super) const REALM: &str = "default";
const URI: &str = "/default";
const NONCE_COUNT: &str = "00000001";

pub(super) fn fresh_nonce() -> String {
    BASE64.encode(rand::random::<[u8; 24]>())
}

/// The server's first message.
pub(super) fn challenge(nonce: &str) -> String {
    format!(r#"realm="{REALM}",nonce="{nonce}",qop="auth",charset=utf-8,algorithm=md5-sess"#)
}

/// The client's answer, and the proof that it expects back from the server.
pub(super) fn respond(
    challenge: &[u8],
    token: &Token,
    client_nonce: &str,
) -> Result<(String, String)> {
    let nonce = directive(challenge, "nonce")?;
    let username = BASE64.encode(&*token.identifier);
    let session = Session::new(&username, &token.password, nonce, client_nonce);
    let response = format!(
        "charset=utf-8,username=\"{username}\",realm=\"{REALM}\",nonce=\"{nonce}\",\
         nc={NONCE_COUNT},cnonce=\"{client_nonce}\",digest-uri=\"{URI}\",maxbuf=65536,\
         response={},qop=auth",
        session.client_proof()
    );
    Ok((response, session.server_proof()))
}

/// Checks a client's answer to the challenge with `nonce`, and gives the server's proof.
pub(super) fn verify(
    response: &[u8],
    nonce: &str,
    auth: &dyn Authenticator,
) -> Result<(Caller, String)> {
    let username = directive(response, "username")?;
    let identifier = BASE64.decode(username).map_err(|_| invalid("the user name is not base64"))?;
    let (caller, password) = auth.recognise(&identifier)?;
    let session = Session::new(username, &password, nonce, directive(response, "cnonce")?);
    let proof = directive(response, "response")?;
    if !bool::from(proof.as_bytes().ct_eq(session.client_proof().as_bytes())) {
        return Err(invalid("the token's password is wrong; was it issued by another cluster?"));
    }
    Ok((caller, session.server_proof()))
}

fn invalid(fault: &str) -> YarnError {
    ErrorKind::InvalidToken.because(format!("authentication failed: {fault}"))
}

/// Finds `name=value` or `name="value"`. The values that matter are base64 or hex, so none
/// holds a comma or a quote.
fn directive<'a>(message: &'a [u8], name: &str) -> Result<&'a str> {
    let mut directives = str::from_utf8(message).unwrap_or_default().split(',');
    directives
        .find_map(|directive| directive.trim().strip_prefix(name)?.strip_prefix('='))
        .map(|value| value.trim_matches('"'))
        .ok_or_else(|| invalid(&format!("the DIGEST-MD5 message has no {name}")))
}

/// All that both proofs share.
struct Session(String);

impl Session {
    fn new(username: &str, password: &[u8], nonce: &str, client_nonce: &str) -> Self {
        let secret = Md5::digest(format!("{username}:{REALM}:{}", BASE64.encode(password)));
        let key = md5_hex([&secret, format!(":{nonce}:{client_nonce}").as_bytes()].concat());
        Self(format!("{key}:{nonce}:{NONCE_COUNT}:{client_nonce}:auth"))
    }

    fn client_proof(&self) -> String {
        self.proof("AUTHENTICATE")
    }

    fn server_proof(&self) -> String {
        format!("rspauth={}", self.proof(""))
    }

    fn proof(&self, purpose: &str) -> String {
        md5_hex(format!("{}:{}", self.0, md5_hex(format!("{purpose}:{URI}"))))
    }
}

fn md5_hex(input: impl AsRef<[u8]>) -> String {
    hex::encode(Md5::digest(input))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::Secret;

    #[test]
    fn a_challenge_is_answered_as_java_answers_it() {
        let token =
            Token { identifier: "who".into(), password: "secret".into(), ..Token::default() };
        let client_nonce = "k2ViLslGH2N6XY6hOOKHQ18tXHhMk0DmGaLiHGrD";
        let (response, _) = respond(challenge("abc").as_bytes(), &token, client_nonce).unwrap();
        assert_eq!(
            directive(response.as_bytes(), "response"),
            Ok("d846bc18c246d5ff167218c6d5e3b73d")
        );
    }

    #[test]
    fn an_answer_is_good_for_its_own_challenge_only() {
        let secret = Secret::new("s");
        let (response, proof) =
            respond(challenge("one").as_bytes(), &secret.daemon_token(), "c").unwrap();
        assert_eq!(verify(response.as_bytes(), "one", &secret), Ok((Caller::Daemon, proof)));
        assert_eq!(
            verify(response.as_bytes(), "two", &secret).unwrap_err().kind,
            ErrorKind::InvalidToken
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn made_up_answers_are_refused(answer in "((username|cnonce|response)=\"?.{0,8}\"?,){0,5}") {
            prop_assert!(verify(answer.as_bytes(), "n", &Secret::new("s")).is_err());
        }
    }
}
