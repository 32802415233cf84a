//! The tokens that nodes check, laid out and signed as a stock NodeManager expects.

use creel_model::{
    AttemptId, Blob, ContainerId, ErrorKind, MasterKey, NodeId, Resource, Time, Token, YarnError,
};
use hmac::{Hmac, KeyInit, Mac};
use prost::Message;
use sha1::Sha1;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::Result;
use crate::wire::ids::{AttemptIdProto, ContainerIdProto, NodeIdProto, PriorityProto};
use crate::wire::resource::ResourceProto;
use crate::wire::{Codec, Or, Wire, malformed};

/// What a container token entitles its holder to start.
#[derive(Clone, Debug, PartialEq)]
pub struct ContainerTokenId {
    pub container: ContainerId,
    pub node: NodeId,
    pub user: String,
    pub size: Resource,
    pub expires: Time,
    pub manager_identifier: u64,
    pub priority: i32,
    pub request_id: i64,
    pub created: Time,
    /// Rises with each change of size.
    pub version: u32,
    pub label: Option<String>,
    pub is_master: bool,
    /// Its app may be restarted elsewhere, so it runs only while its node holds a lease.
    pub fenced: bool,
    /// Its app's home is another subcluster. If it is fenced, it needs that one's lease too.
    pub borrowed: bool,
}

/// Lets one attempt talk to one node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeTokenId {
    pub attempt: AttemptId,
    pub node: NodeId,
    pub user: String,
}

mirror! {
    ContainerTokenProto for ContainerTokenId {
        1 => container: ContainerIdProto,
        2 => node: String,
        3 => user: String,
        4 => size: ResourceProto,
        5 => expires: i64,
        7 => manager_identifier: i64,
        8 => priority: PriorityProto,
        9 => created: i64,
        11 => label: String as Or(""),
        12 => is_master: i32 as ContainerType,
        14 => version: i32,
        15 => request_id: i64 = "-1",
        1000 => fenced: bool,
        1001 => borrowed: bool,
    } + |_| {
        6 => key_id: i32 = 0,
    }

    NodeTokenIdProto for NodeTokenId {
        1 => attempt: AttemptIdProto,
        2 => node: NodeIdProto,
        3 => user: String,
    } + |_| {
        4 => key_id: i32 = 0,
    }
}

impl ContainerTokenId {
    pub fn sign(&self, key: &MasterKey) -> Token {
        let identifier = ContainerTokenProto { key_id: key.id, ..Wire::pack(self.clone()) };
        sign(identifier.encode_to_vec(), &key.bytes, "ContainerToken", self.node.to_string())
    }

    /// Checks the signature. The caller checks the expiry, the node and the manager.
    pub fn verify(token: &Token, keys: &[MasterKey]) -> Result<Self> {
        let identifier = ContainerTokenProto::decode(&*token.identifier).map_err(unreadable)?;
        let password = password_by_id(keys, identifier.key_id, &token.identifier)?;
        if !bool::from(password.ct_eq(&token.password)) {
            return Err(ErrorKind::InvalidToken.because("the container token's signature is wrong"));
        }
        identifier.unpack().map_err(unreadable)
    }
}

impl NodeTokenId {
    pub fn sign(&self, key: &MasterKey) -> Token {
        let identifier = NodeTokenIdProto { key_id: key.id, ..Wire::pack(self.clone()) };
        sign(identifier.encode_to_vec(), &key.bytes, "NMToken", self.node.to_string())
    }

    /// What `identifier` claims, and the password that would prove it.
    pub fn recognise(identifier: &[u8], keys: &[MasterKey]) -> Result<(Self, Blob)> {
        let claim = NodeTokenIdProto::decode(identifier).map_err(unreadable)?;
        let password = password_by_id(keys, claim.key_id, identifier)?;
        Ok((claim.unpack().map_err(unreadable)?, password))
    }
}

/// Names a token, password and all, without giving it away.
pub fn fingerprint(token: &Token) -> String {
    let identifier = Sha256::digest(&*token.identifier);
    hex::encode(Sha256::new().chain_update(identifier).chain_update(&*token.password).finalize())
}

pub(crate) fn sign(identifier: Vec<u8>, key: &[u8], kind: &str, service: String) -> Token {
    let password = hmac_sha1(key, &identifier);
    Token { identifier: identifier.into(), password, kind: kind.into(), service }
}

pub(crate) fn hmac_sha1(key: &[u8], message: &[u8]) -> Blob {
    let mac = Hmac::<Sha1>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.chain_update(message).finalize().into_bytes().to_vec().into()
}

pub(crate) fn unreadable(cause: impl std::fmt::Display) -> YarnError {
    ErrorKind::InvalidToken
        .because(format!("the token is not of a kind that is valid here: {cause}"))
}

fn password_by_id(keys: &[MasterKey], id: i32, identifier: &[u8]) -> Result<Blob> {
    let key = keys.iter().find(|key| key.id == id).ok_or_else(|| {
        ErrorKind::InvalidToken.because(format!("the token's key, {id}, is unknown or retired"))
    })?;
    Ok(hmac_sha1(&key.bytes, identifier))
}

impl Wire<NodeId> for String {
    fn pack(node: NodeId) -> String {
        node.to_string()
    }

    fn unpack(self) -> Result<NodeId> {
        self.parse().map_err(malformed)
    }
}

struct ContainerType;

impl ContainerType {
    const MASTER: i32 = 1;
    const TASK: i32 = 2;
}

impl Codec<bool, i32> for ContainerType {
    fn pack(self, is_master: bool) -> i32 {
        if is_master { Self::MASTER } else { Self::TASK }
    }

    fn unpack(self, kind: i32) -> Result<bool> {
        Ok(kind == Self::MASTER)
    }
}
