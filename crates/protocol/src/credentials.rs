//! Hadoop's credentials format: the tokens and secrets that a container is given.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::{Buf, Bytes};
use creel_model::{Blob, ErrorKind, Token};
use prost::Message;

use crate::Result;
use crate::wire::{TokenProto, Wire};

const MAGIC: &[u8] = b"HDTS";
const WRITABLE_FORMAT: u8 = 0;
const PROTOBUF_FORMAT: u8 = 1;
/// In Hadoop's variable-length numbers, a first byte below this counts the bytes that follow.
const LONG_FORM: i8 = -112;

message! {
    CredentialsProto {
        1 => tokens: Vec<EntryProto>,
        2 => secrets: Vec<EntryProto>,
    }

    EntryProto {
        1 => alias: Bytes,
        2 => token: TokenProto,
        3 => secret: Bytes,
    }
}

/// Tokens and secrets, each under an alias.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Credentials {
    tokens: BTreeMap<Bytes, Token>,
    secrets: BTreeMap<Bytes, Blob>,
}

impl Credentials {
    /// Empty input is the empty set.
    pub fn decode(input: &[u8]) -> Result<Self> {
        let refuse = |fault: &str| ErrorKind::Refused.because(format!("the credentials {fault}"));
        let credentials = match input.strip_prefix(MAGIC) {
            None if input.is_empty() => Some(Self::default()),
            None => return Err(refuse("are not in Hadoop's token storage format")),
            Some([]) => None,
            Some([WRITABLE_FORMAT, rest @ ..]) => Self::from_writable(Bytes::copy_from_slice(rest)),
            Some([PROTOBUF_FORMAT, rest @ ..]) => Self::from_protobuf(rest),
            Some([version, ..]) => {
                return Err(refuse(&format!("are in an unknown format, {version}")));
            }
        };
        credentials.ok_or_else(|| refuse("are cut short or damaged"))
    }

    /// Replaces any token that has the same alias.
    pub fn add_token(&mut self, alias: &str, token: Token) {
        self.tokens.insert(Bytes::copy_from_slice(alias.as_bytes()), token);
    }

    /// As [`add_token`](Self::add_token), from the bytes that Hadoop writes for one token.
    pub fn add_written_token(&mut self, alias: &str, written: &Blob) -> Result<()> {
        let refusal =
            || ErrorKind::Refused.because(format!("the token {alias:?} is cut short or damaged"));
        self.add_token(alias, take_token(&mut written.0.clone()).ok_or_else(refusal)?);
        Ok(())
    }

    pub fn add_secret(&mut self, alias: &str, secret: Blob) {
        self.secrets.insert(Bytes::copy_from_slice(alias.as_bytes()), secret);
    }

    pub fn tokens(&self) -> impl Iterator<Item = &Token> {
        self.tokens.values()
    }

    pub fn token_of_kind(&self, kind: &str) -> Option<&Token> {
        self.tokens().find(|token| token.kind == kind)
    }

    /// Writes the format that every version of Hadoop reads.
    pub fn encode(&self) -> Blob {
        let mut out = [MAGIC, &[WRITABLE_FORMAT]].concat();
        put_count(&mut out, self.tokens.len());
        for (alias, Token { identifier, password, kind, service }) in &self.tokens {
            put_fields(
                &mut out,
                &[alias, identifier, password, kind.as_bytes(), service.as_bytes()],
            );
        }
        put_count(&mut out, self.secrets.len());
        for (alias, secret) in &self.secrets {
            put_fields(&mut out, &[alias, secret]);
        }
        out.into()
    }

    fn from_writable(mut input: Bytes) -> Option<Self> {
        let input = &mut input;
        let mut credentials = Self::default();
        for _ in 0..take_count(input)? {
            credentials.tokens.insert(take_field(input)?, take_token(input)?);
        }
        for _ in 0..take_count(input)? {
            credentials.secrets.insert(take_field(input)?, take_field(input)?.into());
        }
        Some(credentials)
    }

    fn from_protobuf(input: &[u8]) -> Option<Self> {
        let CredentialsProto { tokens, secrets } = Message::decode_length_delimited(input).ok()?;
        let tokens =
            tokens.into_iter().map(|entry| Some((entry.alias, entry.token.unpack().ok()?)));
        let secrets = secrets.into_iter().map(|entry| (entry.alias, entry.secret.into()));
        Some(Self { tokens: tokens.collect::<Option<_>>()?, secrets: secrets.collect() })
    }
}

/// As in the headers of Hadoop's REST APIs.
pub fn token_to_text(Token { identifier, password, kind, service }: &Token) -> String {
    let mut written = Vec::new();
    put_fields(&mut written, &[identifier, password, kind.as_bytes(), service.as_bytes()]);
    URL_SAFE_NO_PAD.encode(written)
}

pub fn token_from_text(text: &str) -> Option<Token> {
    take_token(&mut URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok()?.into())
}

pub(crate) fn put_count(out: &mut Vec<u8>, count: usize) {
    let bytes = count.to_be_bytes();
    let significant = &bytes[count.leading_zeros() as usize / 8..];
    match i8::try_from(count) {
        Ok(small) => out.push(small.cast_unsigned()),
        Err(_) => {
            out.push((LONG_FORM - significant.len() as i8).cast_unsigned());
            out.extend(significant);
        }
    }
}

pub(crate) fn put_fields(out: &mut Vec<u8>, fields: &[&[u8]]) {
    for field in fields {
        put_count(out, field.len());
        out.extend(*field);
    }
}

pub(crate) fn take_token(input: &mut Bytes) -> Option<Token> {
    Some(Token {
        identifier: take_field(input)?.into(),
        password: take_field(input)?.into(),
        kind: String::from_utf8(take_field(input)?.into()).ok()?,
        service: String::from_utf8(take_field(input)?.into()).ok()?,
    })
}

fn take_count(input: &mut Bytes) -> Option<usize> {
    match input.try_get_i8().ok()? {
        small @ 0.. => small.try_into().ok(),
        first @ -120..LONG_FORM => {
            input.try_get_uint((LONG_FORM - first) as usize).ok()?.try_into().ok()
        }
        _negative => None,
    }
}

fn take_field(input: &mut Bytes) -> Option<Bytes> {
    let length = take_count(input)?;
    (length <= input.len()).then(|| input.split_to(length))
}
