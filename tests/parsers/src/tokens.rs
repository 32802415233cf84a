//! Every kind of token's identifier, and the files that hold tokens.

use creel_model::{AppId, Blob, MasterKey, Resource, Time, Token};
use creel_protocol::{
    Authenticator, ContainerTokenId, Credentials, DelegationId, JobKey, NodeTokenId, Secret,
};

fn key() -> MasterKey {
    MasterKey { id: 1, bytes: "key".into() }
}

pub fn check(input: &[u8]) {
    let (secret, keys, bytes) = (Secret::new("secret"), [key()], Blob::from(input.to_vec()));
    let forged =
        Token { identifier: bytes.clone(), password: vec![0; 20].into(), ..Token::default() };
    assert!(ContainerTokenId::verify(&forged, &keys).is_err());
    assert!(DelegationId::verify(&forged, &secret).is_err());
    let _ = (secret.recognise(input), Secret::check_age(input, Time(0)), JobKey::decode(&bytes));

    if let Ok((id, _)) = NodeTokenId::recognise(input, &keys) {
        let again = NodeTokenId::recognise(&id.sign(&key()).identifier, &keys);
        assert_eq!(again.map(|(id, _)| id), Ok(id));
    }
    if let Ok((id, _)) = DelegationId::recognise(input, &secret) {
        let token = id.sign(&secret);
        assert!(secret.recognise(&token.identifier).is_err(), "it passes for a master's token");
        assert_eq!(DelegationId::verify(&token, &secret), Ok(id));
    }
    let mut credentials = Credentials::decode(input).unwrap_or_default();
    let _ = credentials.add_written_token("alias", &bytes);
    assert_eq!(Credentials::decode(&credentials.encode()), Ok(credentials));
}

pub fn examples() -> Vec<Vec<u8>> {
    let (secret, attempt) =
        (Secret::new("secret"), AppId { cluster_timestamp: 1, sequence: 2 }.attempt(1));
    let node = NodeTokenId { attempt, node: "n1:8041".parse().expect("an id"), user: "ann".into() };
    let container = ContainerTokenId {
        container: attempt.container(0, 1),
        node: node.node.clone(),
        user: "ann".into(),
        size: Resource::new(1024, 1),
        expires: Time(9),
        manager_identifier: 1,
        priority: 0,
        request_id: 0,
        created: Time(1),
        version: 0,
        label: None,
        is_master: false,
        fenced: false,
        borrowed: false,
    };
    let delegation = DelegationId {
        owner: "ann".into(),
        renewer: Some("yarn".into()),
        real_user: None,
        issued: Time(1),
        last_expiry: Time(9),
        sequence: 1,
    };
    let mut credentials = Credentials::default();
    credentials.add_token("alias", secret.daemon_token());
    credentials.add_secret("shuffle", "secret".into());
    let tokens = [
        container.sign(&key()),
        node.sign(&key()),
        delegation.sign(&secret),
        secret.master_token(attempt, Time(0)),
        secret.daemon_token(),
    ];
    let in_protobuf =
        b"HDTS\x01\x15\x0a\x13\x0a\x01a\x12\x0e\x0a\x02id\x12\x02pw\x1a\x01K\x22\x01s";
    let files = [credentials.encode().to_vec(), in_protobuf.into()];
    tokens.iter().map(|token| token.identifier.to_vec()).chain(files).collect()
}
