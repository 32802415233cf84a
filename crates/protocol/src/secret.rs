//! The tokens that routers and managers check. Any holder of the secret can check any of them.

use std::time::Duration;

use creel_model::{AttemptId, Blob, ErrorKind, Time, Token};
use prost::Message;

use crate::tokens::{hmac_sha1, sign, unreadable};
use crate::wire::ids::AttemptIdProto;
use crate::wire::{Wire, pack};
use crate::{Authenticator, Caller, Result};

pub const MASTER_TOKEN_KIND: &str = "YARN_AM_RM_TOKEN";
const CLIENT_TOKEN_KIND: &str = "YARN_CLIENT_TOKEN";
const DAEMON_TOKEN_KIND: &str = "CREEL_DAEMON";
/// No protobuf message starts with a zero, so this is no other token's identifier.
const DAEMON_IDENTIFIER: &[u8] = b"\0creel daemon 1";
/// A master is sent a new token each day, so only a longer outage than this shuts it out.
const MASTER_TOKEN_DAYS: i32 = 7;

message! {
    MasterTokenProto {
        1 => attempt: AttemptIdProto,
        2 => key_id: i32,
    }

    ClientTokenProto {
        1 => attempt: AttemptIdProto,
        2 => client: String,
    }
}

/// The id of one day's keys. Daemons work it out from their clocks, so they need not agree on a roll.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyDay(pub(crate) i32);

impl KeyDay {
    /// The key of releases that had only one. Masters that they started still hold its tokens.
    const UNDATED: Self = Self(1);

    pub fn of(time: Time) -> Self {
        let days = (time - Time(0)).as_secs() / Duration::from_hours(24).as_secs();
        Self(i32::try_from(days + 2).unwrap_or(i32::MAX))
    }
}

/// A secret that daemons share. Each kind of token has keys of its own, derived from it.
#[derive(Clone, Debug)]
pub struct Secret(Blob);

impl Secret {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        Self(bytes.as_ref().to_vec().into())
    }

    fn key(&self, purpose: &str) -> Blob {
        hmac_sha1(&self.0, purpose.as_bytes())
    }

    pub(crate) fn key_of_day(&self, kind: &str, day: KeyDay) -> Blob {
        match day {
            KeyDay::UNDATED => self.key(kind),
            KeyDay(number) => hmac_sha1(&self.key(kind), &number.to_be_bytes()),
        }
    }

    /// The service is empty, since the master fills it in from its own configuration.
    pub fn master_token(&self, attempt: AttemptId, now: Time) -> Token {
        let day = KeyDay::of(now);
        let identifier = MasterTokenProto { attempt: pack(attempt), key_id: day.0 }.encode_to_vec();
        sign(identifier, &self.key_of_day(MASTER_TOKEN_KIND, day), MASTER_TOKEN_KIND, String::new())
    }

    /// Refuses a master's token whose key has been retired. Other kinds pass.
    pub fn check_age(identifier: &[u8], now: Time) -> Result<()> {
        let Ok(MasterTokenProto { key_id, .. }) = Message::decode(identifier) else {
            return Ok(());
        };
        let today = KeyDay::of(now).0;
        // The manager that signed it may have seen midnight first.
        let current = today - MASTER_TOKEN_DAYS..=today.saturating_add(1);
        if KeyDay(key_id) == KeyDay::UNDATED || current.contains(&key_id) {
            return Ok(());
        }
        Err(ErrorKind::InvalidToken.because(format!(
            "the ApplicationMaster's token is over {MASTER_TOKEN_DAYS} days old, or the clocks disagree"
        )))
    }

    /// What an attempt's master checks its clients' tokens by.
    pub fn client_key(&self, attempt: AttemptId) -> Blob {
        hmac_sha1(&self.key(CLIENT_TOKEN_KIND), attempt.to_string().as_bytes())
    }

    /// Proves `client`'s name to that master alone. The client fills in the service.
    pub fn client_token(&self, attempt: AttemptId, client: &str) -> Token {
        let identifier = ClientTokenProto { attempt: pack(attempt), client: client.into() };
        sign(
            identifier.encode_to_vec(),
            &self.client_key(attempt),
            CLIENT_TOKEN_KIND,
            String::new(),
        )
    }

    pub fn daemon_token(&self) -> Token {
        sign(
            DAEMON_IDENTIFIER.into(),
            &self.key(DAEMON_TOKEN_KIND),
            DAEMON_TOKEN_KIND,
            String::new(),
        )
    }

    /// A bearer value for HTTP between daemons. Whoever overhears it gains nothing over RPC.
    pub fn http_pass(&self) -> String {
        hex::encode(&*self.key("CREEL_HTTP"))
    }
}

impl Authenticator for Secret {
    fn recognise(&self, identifier: &[u8]) -> Result<(Caller, Blob)> {
        if identifier == DAEMON_IDENTIFIER {
            return Ok((Caller::Daemon, self.daemon_token().password));
        }
        let claim = MasterTokenProto::decode(identifier).map_err(unreadable)?;
        let key = self.key_of_day(MASTER_TOKEN_KIND, KeyDay(claim.key_id));
        Ok((
            Caller::Master(claim.attempt.unpack().map_err(unreadable)?),
            hmac_sha1(&key, identifier),
        ))
    }
}
