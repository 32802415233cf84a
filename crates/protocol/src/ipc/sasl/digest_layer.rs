//! DIGEST-MD5's integrity and privacy (RFC 2831, sections 2.3 and 2.4).
//!
//! A message travels as its text, padding if it is encrypted, ten bytes of signature, and a trailer
//! that counts it. All but the trailer is encrypted, in one chain for each direction.

use cbc::cipher::array::Array;
use cbc::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use des::TdesEde2;
use hmac::{Hmac, KeyInit, Mac};
use md5::{Digest, Md5};
use subtle::ConstantTimeEq;

use super::Side;

const BLOCK: usize = 8;
const SIGNATURE: usize = 10;
const TRAILER: usize = 6;

pub(in crate::ipc) struct DigestLayer {
    sending: Direction<cbc::Encryptor<TdesEde2>>,
    receiving: Direction<cbc::Decryptor<TdesEde2>>,
}

struct Direction<C> {
    signer: Hmac<Md5>,
    cipher: Option<C>,
    count: u32,
}

impl DigestLayer {
    pub(super) fn new(key: &[u8; 16], side: Side, is_private: bool) -> Self {
        let (out, back) = match side {
            Side::Client => ("client-to-server", "server-to-client"),
            Side::Server => ("server-to-client", "client-to-server"),
        };
        Self {
            sending: Direction::new(key, out, is_private),
            receiving: Direction::new(key, back, is_private),
        }
    }

    pub(super) fn wrap(&mut self, message: &[u8]) -> Vec<u8> {
        let (signature, trailer) = self.sending.sign_next(message);
        let padding = match self.sending.cipher {
            Some(_) => BLOCK - (message.len() + SIGNATURE) % BLOCK,
            None => 0,
        };
        let mut token =
            [message, &[padding as u8; BLOCK][..padding], &signature, &trailer].concat();
        if let Some(cipher) = &mut self.sending.cipher {
            // The trailer is shorter than a block, and so is left over.
            cipher.encrypt_blocks(Array::slice_as_chunks_mut(&mut token).0);
        }
        token
    }

    pub(super) fn unwrap(&mut self, token: &[u8]) -> Option<Vec<u8>> {
        let (body, trailer) = token.split_last_chunk::<TRAILER>()?;
        let mut body = body.to_vec();
        if let Some(cipher) = &mut self.receiving.cipher {
            cipher.decrypt_blocks(Array::slice_as_chunks_mut(&mut body).0);
        }
        let signature = body.split_off(body.len().checked_sub(SIGNATURE)?);
        let mut is_padded = true;
        if self.receiving.cipher.is_some() {
            let count = usize::from(*body.last()?).clamp(1, BLOCK.min(body.len()));
            is_padded = body.drain(body.len() - count..).all(|byte| usize::from(byte) == count);
        }
        let (expected, expected_trailer) = self.receiving.sign_next(&body);
        let is_signed = bool::from(signature.ct_eq(&expected));
        (is_signed & is_padded & (*trailer == expected_trailer)).then_some(body)
    }
}

impl<C: KeyIvInit> Direction<C> {
    fn new(key: &[u8; 16], name: &str, is_private: bool) -> Self {
        let derive = |text: String| Md5::digest([key, text.as_bytes()].concat());
        let signing = derive(format!("Digest session key to {name} signing key magic constant"));
        let sealing = derive(format!("Digest H(A1) to {name} sealing key magic constant"));
        let cipher = || C::new_from_slices(&des_keys(sealing.into()), &sealing[BLOCK..]);
        Self {
            signer: Hmac::new_from_slice(&signing).expect("HMAC takes any key"),
            cipher: is_private.then(|| cipher().expect("the sizes are fixed")),
            count: 0,
        }
    }

    fn sign_next(&mut self, message: &[u8]) -> (Vec<u8>, [u8; TRAILER]) {
        let count @ [a, b, c, d] = self.count.to_be_bytes();
        self.count = self.count.wrapping_add(1);
        let signature = self.signer.clone().chain_update(count).chain_update(message).finalize();
        (signature.into_bytes()[..SIGNATURE].into(), [0, 1, a, b, c, d])
    }
}

/// Spreads the first 112 bits over 16 bytes, whose lowest bits DES ignores.
fn des_keys(key: [u8; 16]) -> [u8; 16] {
    let bits = u128::from_be_bytes(key);
    std::array::from_fn(|index| (bits << (7 * index)).to_be_bytes()[0] & 0xfe)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn ends(is_private: bool) -> [DigestLayer; 2] {
        [Side::Client, Side::Server].map(|side| DigestLayer::new(&[7; 16], side, is_private))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn messages_arrive_once_and_in_one_direction(
            messages in vec(vec(any::<u8>(), 0..40), 1..4), is_private: bool,
        ) {
            let ([mut client, mut server], mut token) = (ends(is_private), Vec::new());
            for message in messages {
                token = client.wrap(&message);
                prop_assert_eq!(server.unwrap(&token), Some(message));
            }
            prop_assert_eq!(server.unwrap(&token), None);
            prop_assert_eq!(client.unwrap(&token), None);
        }

        #[test]
        fn an_altered_or_cut_message_is_refused(
            message in vec(any::<u8>(), 0..40), place: Index, flip in 1..=u8::MAX, is_private: bool,
        ) {
            let [mut client, mut server] = ends(is_private);
            let mut token = client.wrap(&message);
            let place = place.index(token.len());
            prop_assert_eq!(ends(is_private)[1].unwrap(&token[place + 1..]), None);
            token[place] ^= flip;
            prop_assert_eq!(server.unwrap(&token), None);
        }
    }
}
