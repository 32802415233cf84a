//! The tokens that routers and managers check. Any holder of the secret can check any of them.

use creel_model::{AttemptId, Blob, Token};
use prost::Message;

use crate::tokens::{hmac_sha1, sign, unreadable};
use crate::wire::ids::AttemptIdProto;
use crate::wire::{Wire, pack};
use crate::{Authenticator, Caller, Result};

pub const MASTER_TOKEN_KIND: &str = "YARN_AM_RM_TOKEN";
const DAEMON_TOKEN_KIND: &str = "CREEL_DAEMON";
/// No protobuf message starts with a zero, so this is no other token's identifier.
const DAEMON_IDENTIFIER: &[u8] = b"\0creel daemon 1";

message! {
    MasterTokenProto {
        1 => attempt: AttemptIdProto,
        2 => key_id: i32,
    }
}

/// The deployment's secret. Each kind of token has a key of its own, derived from it.
#[derive(Clone, Debug)]
pub struct Secret {
    master_key: Blob,
    daemon_key: Blob,
}

impl Secret {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let key_for = |kind: &str| hmac_sha1(bytes.as_ref(), kind.as_bytes());
        Self { master_key: key_for(MASTER_TOKEN_KIND), daemon_key: key_for(DAEMON_TOKEN_KIND) }
    }

    /// The service is empty, since the master fills it in from its own configuration.
    pub fn master_token(&self, attempt: AttemptId) -> Token {
        let identifier = MasterTokenProto { attempt: pack(attempt), key_id: 1 }.encode_to_vec();
        sign(identifier, &self.master_key, MASTER_TOKEN_KIND, String::new())
    }

    pub fn daemon_token(&self) -> Token {
        sign(DAEMON_IDENTIFIER.into(), &self.daemon_key, DAEMON_TOKEN_KIND, String::new())
    }
}

impl Authenticator for Secret {
    fn recognise(&self, identifier: &[u8]) -> Result<(Caller, Blob)> {
        if identifier == DAEMON_IDENTIFIER {
            return Ok((Caller::Daemon, self.daemon_token().password));
        }
        let claim = MasterTokenProto::decode(identifier).map_err(unreadable)?;
        let attempt = claim.attempt.unpack().map_err(unreadable)?;
        Ok((Caller::Master(attempt), hmac_sha1(&self.master_key, identifier)))
    }
}
