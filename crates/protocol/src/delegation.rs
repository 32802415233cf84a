//! The ResourceManager's delegation token, laid out as Hadoop's clients read it.

use creel_model::{Blob, ErrorKind, Time, Token};
use prost::Message;
use subtle::ConstantTimeEq;

use crate::tokens::{hmac_sha1, sign, unreadable};
use crate::wire::{Or, Wire};
use crate::{KeyDay, Result, Secret};

pub const DELEGATION_TOKEN_KIND: &str = "RM_DELEGATION_TOKEN";

/// Lets its holder call as `owner`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DelegationId {
    pub owner: String,
    pub renewer: Option<String>,
    /// Who asked for it in the owner's name.
    pub real_user: Option<String>,
    pub issued: Time,
    /// No renewal takes it past this.
    pub last_expiry: Time,
    pub sequence: u32,
}

// Field 2 is a number in a master's token, so neither kind can be read as the other.
mirror! {
    DelegationProto for DelegationId {
        1 => owner: String,
        2 => renewer: String as Or(""),
        3 => real_user: String as Or(""),
        4 => issued: i64,
        5 => last_expiry: i64,
        6 => sequence: i32,
    } + |id| {
        7 => key_id: i32 = KeyDay::of(id.issued).0,
    }
}

impl DelegationId {
    /// The service is empty, since the client fills it in.
    pub fn sign(&self, secret: &Secret) -> Token {
        let identifier = DelegationProto::pack(self.clone()).encode_to_vec();
        sign(identifier, &self.key(secret), DELEGATION_TOKEN_KIND, String::new())
    }

    /// What `identifier` claims, and the password that would prove it.
    pub fn recognise(identifier: &[u8], secret: &Secret) -> Result<(Self, Blob)> {
        let claim: Self = DelegationProto::decode(identifier)
            .map_err(unreadable)?
            .unpack()
            .map_err(unreadable)?;
        let password = hmac_sha1(&claim.key(secret), identifier);
        Ok((claim, password))
    }

    /// Checks the signature. Only the issuer's records tell whether it still holds.
    pub fn verify(token: &Token, secret: &Secret) -> Result<Self> {
        let (claim, password) = Self::recognise(&token.identifier, secret)?;
        if !bool::from(password.ct_eq(&token.password)) {
            let why = "the delegation token's password is wrong; was it issued by another cluster?";
            return Err(ErrorKind::InvalidToken.because(why));
        }
        Ok(claim)
    }

    fn key(&self, secret: &Secret) -> Blob {
        secret.key_of_day(DELEGATION_TOKEN_KIND, KeyDay::of(self.issued))
    }
}
