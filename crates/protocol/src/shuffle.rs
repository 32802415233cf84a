//! MapReduce's shuffle on the wire: a job's key, and what goes before each map's output.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use creel_model::{Blob, ErrorKind};
use subtle::ConstantTimeEq;

use crate::Result;
use crate::credentials::{put_count, put_fields, take_token};
use crate::tokens::hmac_sha1;

/// The secret that a job's reducers share with the nodes that ran its maps.
pub struct JobKey(Blob);

impl JobKey {
    /// From the job token that a master gives as service data.
    pub fn decode(service_data: &Blob) -> Result<Self> {
        let token = take_token(&mut service_data.0.clone());
        token.map(|token| Self(token.password)).ok_or_else(|| {
            ErrorKind::Refused.because("the shuffle's service data is not a job token")
        })
    }

    pub fn sign(&self, message: &str) -> String {
        STANDARD.encode(hmac_sha1(&self.0, message.as_bytes()).0)
    }

    pub fn has_signed(&self, message: &str, signature: &str) -> bool {
        self.sign(message).as_bytes().ct_eq(signature.as_bytes()).into()
    }
}

/// Tells a reducer whose bytes follow, and how many.
pub fn shuffle_header(map: &str, stored_length: u64, raw_length: u64, reduce: u32) -> Vec<u8> {
    let mut header = Vec::new();
    put_fields(&mut header, &[map.as_bytes()]);
    for number in [stored_length, raw_length, reduce.into()] {
        put_count(&mut header, number as usize);
    }
    header
}
