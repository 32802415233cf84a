//! SASL DIGEST-MD5 (RFC 2831) as Hadoop uses it, to prove that one holds a token's password.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use creel_model::{ErrorKind, Protection, Token, YarnError};
use md5::{Digest, Md5};
use subtle::ConstantTimeEq;

use super::{BUFFER_BYTES, DigestLayer, Layer, Side, TOKEN, no_common_level};
use crate::ipc::headers::SaslAuth;
use crate::{Authenticator, Caller, Result};

const REALM: &str = "default";
const URI: &str = "/default";
const NONCE_COUNT: &str = "00000001";
/// The RFC's strongest, which Java always offers and prefers.
const CIPHER: &str = "3des";

pub(in crate::ipc) fn fresh_nonce() -> String {
    BASE64.encode(rand::random::<[u8; 24]>())
}

/// The server's side of one handshake.
pub(in crate::ipc) struct Challenge<'a> {
    nonce: String,
    levels: &'a [Protection],
}

impl<'a> Challenge<'a> {
    pub fn new(levels: &'a [Protection]) -> Self {
        Self { nonce: fresh_nonce(), levels }
    }

    pub fn offer(&self) -> SaslAuth {
        let qops: Vec<_> = self.levels.iter().copied().map(qop).collect();
        let (nonce, qops, cipher) = (&self.nonce, qops.join(","), cipher(self.levels));
        let challenge = format!(
            r#"realm="{REALM}",nonce="{nonce}",qop="{qops}",charset=utf-8,algorithm=md5-sess{cipher}"#
        );
        SaslAuth {
            method: TOKEN.into(),
            mechanism: "DIGEST-MD5".into(),
            protocol: Some(String::new()),
            server_id: Some(REALM.into()),
            challenge: Some(challenge.into()),
        }
    }

    /// Checks a client's answer, and gives the server's proof.
    pub fn verify(
        &self,
        response: &[u8],
        auth: &dyn Authenticator,
    ) -> Result<(Caller, String, Option<Layer>)> {
        let level = strongest(response).filter(|level| self.levels.contains(level));
        let level = level.ok_or_else(no_common_level)?;
        let (username, client_nonce) =
            (directive(response, "username")?, directive(response, "cnonce")?);
        let (caller, password) = auth.recognise(&identifier(response)?)?;
        let session = Session::new(username, &password, &self.nonce, client_nonce, level);
        let proof = directive(response, "response")?;
        if !bool::from(proof.as_bytes().ct_eq(session.client_proof().as_bytes())) {
            return Err(invalid(
                "the token's password is wrong; was it issued by another cluster?",
            ));
        }
        Ok((caller, session.server_proof(), session.layer(Side::Server)))
    }
}

/// That of the token with which a client answers.
pub(in crate::ipc) fn identifier(response: &[u8]) -> Result<Vec<u8>> {
    let username = directive(response, "username")?;
    BASE64.decode(username).map_err(|_| invalid("the user name is not base64"))
}

/// The client's answer, and the proof that it expects back from the server.
pub(in crate::ipc) fn respond(
    challenge: &[u8],
    token: &Token,
    client_nonce: &str,
) -> Result<(String, String, Option<Layer>)> {
    let nonce = directive(challenge, "nonce")?;
    let level = strongest(challenge).ok_or_else(no_common_level)?;
    let username = BASE64.encode(&*token.identifier);
    let session = Session::new(&username, &token.password, nonce, client_nonce, level);
    let response = format!(
        "charset=utf-8,username=\"{username}\",realm=\"{REALM}\",nonce=\"{nonce}\",\
         nc={NONCE_COUNT},cnonce=\"{client_nonce}\",digest-uri=\"{URI}\",maxbuf={BUFFER_BYTES},\
         response={},qop={}{}",
        session.client_proof(),
        qop(level),
        cipher(&[level])
    );
    Ok((response, session.server_proof(), session.layer(Side::Client)))
}

fn qop(level: Protection) -> &'static str {
    match level {
        Protection::Authentication => "auth",
        Protection::Integrity => "auth-int",
        Protection::Privacy => "auth-conf",
    }
}

fn cipher(levels: &[Protection]) -> String {
    if levels.contains(&Protection::Privacy) { format!(",cipher=\"{CIPHER}\"") } else { "".into() }
}

/// Of the levels that a message names.
fn strongest(message: &[u8]) -> Option<Protection> {
    let lists = |name, default, item| {
        directive(message, name).unwrap_or(default).split(',').any(|it| it.trim() == item)
    };
    Protection::ALL.into_iter().rfind(|level| {
        lists("qop", "auth", qop(*level))
            && (*level != Protection::Privacy || lists("cipher", "", CIPHER))
    })
}

fn invalid(fault: &str) -> YarnError {
    ErrorKind::InvalidToken.because(format!("authentication failed: {fault}"))
}

/// Finds `name=value` or `name="value"`. The values that matter are base64, hex or lists of words,
/// so none holds a quote.
fn directive<'a>(message: &'a [u8], name: &str) -> Result<&'a str> {
    let mut is_quoted = false;
    let mut directives = str::from_utf8(message).unwrap_or_default().split(|letter| {
        is_quoted ^= letter == '"';
        letter == ',' && !is_quoted
    });
    directives
        .find_map(|directive| directive.trim().strip_prefix(name)?.strip_prefix('='))
        .map(|value| value.trim_matches('"'))
        .ok_or_else(|| invalid(&format!("the DIGEST-MD5 message has no {name}")))
}

/// All that both sides work out.
struct Session {
    key: [u8; 16],
    /// The start of what each proof digests.
    prefix: String,
    level: Protection,
}

impl Session {
    fn new(
        username: &str,
        password: &[u8],
        nonce: &str,
        client_nonce: &str,
        level: Protection,
    ) -> Self {
        let secret = Md5::digest(format!("{username}:{REALM}:{}", BASE64.encode(password)));
        let key = Md5::digest([&secret, format!(":{nonce}:{client_nonce}").as_bytes()].concat());
        let prefix =
            format!("{}:{nonce}:{NONCE_COUNT}:{client_nonce}:{}", hex::encode(key), qop(level));
        Self { key: key.into(), prefix, level }
    }

    fn client_proof(&self) -> String {
        self.proof("AUTHENTICATE")
    }

    fn server_proof(&self) -> String {
        format!("rspauth={}", self.proof(""))
    }

    fn proof(&self, purpose: &str) -> String {
        let body = match self.level {
            Protection::Authentication => "",
            _ => ":00000000000000000000000000000000",
        };
        md5_hex(format!("{}:{}", self.prefix, md5_hex(format!("{purpose}:{URI}{body}"))))
    }

    fn layer(&self, side: Side) -> Option<Layer> {
        let layer = || DigestLayer::new(&self.key, side, self.level == Protection::Privacy);
        (self.level != Protection::Authentication).then(|| Layer::Digest(layer().into()))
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

    const PLAIN: &[Protection] = &[Protection::Authentication];

    #[test]
    fn a_challenge_is_answered_as_java_answers_it() {
        let token =
            Token { identifier: "who".into(), password: "secret".into(), ..Token::default() };
        let offer = Challenge { nonce: "abc".into(), levels: PLAIN }.offer();
        let client_nonce = "k2ViLslGH2N6XY6hOOKHQ18tXHhMk0DmGaLiHGrD";
        let (response, ..) = respond(offer.challenge(), &token, client_nonce).unwrap();
        assert_eq!(
            directive(response.as_bytes(), "response"),
            Ok("d846bc18c246d5ff167218c6d5e3b73d")
        );
    }

    #[test]
    fn an_answer_is_good_for_its_own_challenge_only() {
        let (secret, challenge) = (Secret::new("s"), Challenge::new(&Protection::ALL));
        let (response, expected, _) =
            respond(challenge.offer().challenge(), &secret.daemon_token(), "c").unwrap();
        assert_eq!(directive(response.as_bytes(), "qop"), Ok("auth-conf"));
        let (caller, proof, _) = challenge.verify(response.as_bytes(), &secret).unwrap();
        assert_eq!((caller, proof), (Caller::Daemon, expected));
        let replayed = Challenge::new(&Protection::ALL).verify(response.as_bytes(), &secret);
        assert_eq!(replayed.err().unwrap().kind, ErrorKind::InvalidToken);
    }

    #[test]
    fn a_level_that_was_not_offered_is_refused() {
        let (secret, challenge) = (Secret::new("s"), Challenge::new(&[Protection::Privacy]));
        let lowered = Challenge { nonce: challenge.nonce.clone(), levels: PLAIN }.offer();
        let (response, ..) = respond(lowered.challenge(), &secret.daemon_token(), "c").unwrap();
        assert_eq!(challenge.verify(response.as_bytes(), &secret).err(), Some(no_common_level()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn made_up_answers_are_refused(answer in "((username|cnonce|response|qop)=\"?.{0,8}\"?,){0,5}") {
            prop_assert!(Challenge::new(PLAIN).verify(answer.as_bytes(), &Secret::new("s")).is_err());
        }
    }
}
