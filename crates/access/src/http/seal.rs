//! Texts that a daemon signs, and that are good for a time.

use std::time::Duration;

use creel_daemon::now;
use creel_model::{AppId, Time};
use creel_protocol::Secret;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// Enough for the clocks of a router and a node to differ as much as Kerberos allows.
const PASS_LIFETIME: Duration = Duration::from_mins(5);

#[derive(Clone)]
pub(super) struct Seal(Hmac<Sha256>);

impl Seal {
    pub fn new(key: impl AsRef<[u8]>) -> Self {
        Self(Hmac::new_from_slice(key.as_ref()).expect("HMAC takes a key of any length"))
    }

    /// In the shape of Hadoop's cookie.
    pub fn close(&self, text: &str, expires: Time) -> String {
        let signed = format!("{text}&e={}", expires.0);
        let signature = self.0.clone().chain_update(&signed).finalize().into_bytes();
        format!("{signed}&s={}", hex::encode(signature))
    }

    pub fn open<'a>(&self, sealed: &'a str, now: Time) -> Option<&'a str> {
        let (signed, signature) = sealed.rsplit_once("&s=")?;
        self.0.clone().chain_update(signed).verify_slice(&hex::decode(signature).ok()?).ok()?;
        let (text, expires) = signed.rsplit_once("&e=")?;
        (now < Time(expires.parse().ok()?)).then_some(text)
    }
}

/// What a router shows a node to read logs. Each is for one app, so a node that has been sent one
/// learns no way into the others'.
#[derive(Clone)]
pub struct LogPasses(Seal);

impl LogPasses {
    pub fn new(node_secret: &Secret) -> Self {
        Self(Seal::new(node_secret.http_pass()))
    }

    /// A bearer token.
    pub fn issue(&self, app: AppId) -> String {
        self.0.close(&app.to_string(), now() + PASS_LIFETIME)
    }

    pub(super) fn check(&self, pass: &str) -> Option<AppId> {
        self.0.open(pass, now())?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..Default::default() })]

        #[test]
        fn a_text_opens_only_unchanged_in_time_and_with_its_key(
            text in "(u=|&e=9|&s=|[a-zé]){0,8}",
            place in any::<prop::sample::Index>(),
        ) {
            let seal = Seal::new("key");
            let sealed = seal.close(&text, Time(100));
            prop_assert_eq!(seal.open(&sealed, Time(99)), Some(&*text));
            prop_assert_eq!(seal.open(&sealed, Time(100)), None);
            prop_assert_eq!(Seal::new("other").open(&sealed, Time(99)), None);
            let mut shorter = sealed.clone();
            shorter.remove(sealed.floor_char_boundary(place.index(sealed.len())));
            prop_assert_eq!(seal.open(&shorter, Time(99)), None);
        }
    }
}
