//! Tokens and credentials. The hex strings were written by Hadoop 3.5's own classes.

use creel_model::{ErrorKind, MasterKey, Resource, Time, Token};
use creel_protocol::{
    Authenticator, Caller, ContainerTokenId, Credentials, Identity, NodeTokenId, Secret,
};
use proptest::prelude::*;
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::example::Example;
use crate::{ATTEMPT, seeded};

fn key() -> MasterKey {
    MasterKey { id: 7, bytes: "12345678".into() }
}

fn bytes(hex: &str) -> Vec<u8> {
    hex::decode(hex).unwrap()
}

#[test]
fn a_stock_container_token_is_verified() {
    let identifier = bytes(
        "0a0c12080a04080310111002180512076e313a383034311a03616e6e222b08800810021a140a096d656d6f7279\
         2d6d621080081a024d6920001a0e0a0676636f72657310021a00200028a8463007382a4202081448c03e5a0060\
         02680170007806",
    );
    let password = bytes("8e0c2456e591c5b600ee68295756d088a60c2def");
    let token =
        Token { identifier: identifier.into(), password: password.into(), ..Token::default() };
    let expected = ContainerTokenId {
        container: ATTEMPT.container(0, 5),
        node: "n1:8041".parse().unwrap(),
        user: "ann".into(),
        size: Resource::new(1024, 2),
        expires: Time(9000),
        manager_identifier: 42,
        priority: 20,
        request_id: 6,
        created: Time(8000),
        version: 0,
        label: None,
        is_master: false,
        fenced: false,
        borrowed: false,
    };
    assert_eq!(ContainerTokenId::verify(&token, &[key()]), Ok(expected));
}

#[test]
fn a_node_token_is_the_one_that_hadoop_would_sign() {
    let token =
        NodeTokenId { attempt: ATTEMPT, node: "n1:8041".parse().unwrap(), user: "ann".into() }
            .sign(&key());
    assert_eq!(*token.identifier, bytes("0a080a0408031011100212070a026e3110e93e1a03616e6e2007"));
    assert_eq!(*token.password, bytes("5b9b375941c66e60c10ed67495ed73462351d796"));
}

#[test]
fn a_masters_token_from_before_keys_rolled_still_holds() {
    let identifier = bytes("0a080a040803101110021001");
    let (caller, password) = Secret::new("s").recognise(&identifier).unwrap();
    assert_eq!(
        (caller, hex::encode(&*password)),
        (Caller::Master(ATTEMPT), "606b90761e541b2a23ab452fc894cb34f554e534".into())
    );
    assert_eq!(Secret::check_age(&identifier, Time(1 << 41)), Ok(()));
}

#[test]
fn nothing_that_holds_a_secret_prints_it() {
    let (secret, mut credentials) = (Secret::new("12345678"), Credentials::default());
    let token = Token { password: "12345678".into(), ..Token::default() };
    credentials.add_token("a", token.clone());
    credentials.add_secret("b", "12345678".into());
    let shown = format!("{secret:?} {:?} {credentials:?} {:?}", key(), Identity::Token(token));
    assert!(!shown.contains("12345678") && !shown.contains("49, 50"), "{shown}");
}

#[test]
fn credentials_read_in_both_of_hadoops_formats_and_keep_their_secrets() {
    let writable = bytes("4844545300010161026964027077014b01730101620178");
    let protobuf = bytes("48445453011d0a130a0161120e0a026964120270771a014b22017312060a01621a0178");
    for stored in [&writable, &protobuf] {
        let credentials = Credentials::decode(stored).unwrap();
        assert_eq!(*credentials.token_of_kind("K").unwrap().password, *b"pw");
        assert_eq!(*credentials.encode(), writable);
    }
    assert_eq!(*Credentials::decode(b"").unwrap().encode(), *b"HDTS\0\0\0");
    assert!(Credentials::decode(b"HDTS\x02").unwrap_err().message.contains("unknown format"));
}

#[test]
fn long_lengths_are_hadoops_numbers_and_not_protobufs() {
    let mut credentials = Credentials::default();
    credentials.add_token(&"a".repeat(200), Token::default());
    assert!(credentials.encode().starts_with(b"HDTS\0\x01\x8f\xc8aaa"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_container_token_holds_only_unaltered_and_under_its_key(seed: u64, place: prop::sample::Index, flip in 1u8..) {
        let (id, key): (ContainerTokenId, MasterKey) = Example::example(&mut StdRng::seed_from_u64(seed));
        let token = id.sign(&key);
        let stranger = [MasterKey { bytes: "other".into(), ..key.clone() }];
        let keys = [key];
        prop_assert_eq!(ContainerTokenId::verify(&token, &keys)?, id);

        let mut identifier = token.identifier.to_vec();
        *place.get_mut(&mut identifier) ^= flip;
        let altered = Token { identifier: identifier.into(), ..token.clone() };
        for (token, keys) in [(&altered, &keys[..]), (&token, &stranger), (&token, &[])] {
            prop_assert_eq!(ContainerTokenId::verify(token, keys).unwrap_err().kind, ErrorKind::InvalidToken);
        }
    }

    #[test]
    fn credentials_read_back_whole_or_not_at_all(alias: String, length in 0..70_000usize, cut: prop::sample::Index) {
        let mut credentials = Credentials::default();
        credentials.add_token(&alias, Token { identifier: vec![7; length].into(), ..Token::default() });
        let stored = credentials.encode();
        prop_assert_eq!(Credentials::decode(&stored)?, credentials);
        prop_assert!(Credentials::decode(&stored[..=cut.index(stored.len() - 1)]).is_err());
    }

    #[test]
    fn any_credentials_that_are_read_can_be_written(format in 0..2u8, rest in prop::collection::vec(prop_oneof![0..3u8, any::<u8>()], 0..30)) {
        if let Ok(credentials) = Credentials::decode(&[b"HDTS", &[format][..], &rest].concat()) {
            prop_assert_eq!(Credentials::decode(&credentials.encode())?, credentials);
        }
    }
}
