//! Protection as seen on the wire, and identities lent through a tunnel.

use std::sync::{Arc, Mutex};

use creel_model::{ErrorKind, Protection};
use creel_protocol::calls::GetGroupsForUser;
use creel_protocol::{Caller, Client, Dispatcher, Door, Identity, Secret, Tunnel, serve};
use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::io::ReaderStream;
use tokio_util::sync::CancellationToken;

use crate::server::{Server, secret};

const WORD: &str = "confidential";

async fn listener() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

/// A client of an echo, whose bytes pass one at a time through `meddle`.
async fn client_through(
    level: Protection,
    mut meddle: impl FnMut(u8) -> u8 + Send + 'static,
) -> Client {
    let ((server, far), (middle, near)) = (listener().await, listener().await);
    let echo =
        Dispatcher::new(Arc::new(())).on::<GetGroupsForUser, _>(async |_, _, it| Ok(vec![it]));
    let door = Door { protection: vec![level], ..Arc::new(secret()).into() };
    tokio::spawn(serve(server, echo, door, CancellationToken::new()));
    tokio::spawn(async move {
        let (from_client, mut to_client) = middle.accept().await?.0.into_split();
        let (mut from_server, mut to_server) = TcpStream::connect(far).await?.into_split();
        tokio::spawn(async move { tokio::io::copy(&mut from_server, &mut to_client).await });
        let mut chunks = ReaderStream::new(from_client);
        while let Some(chunk) = chunks.next().await {
            let chunk: Vec<_> = chunk?.into_iter().map(&mut meddle).collect();
            to_server.write_all(&chunk).await?;
        }
        std::io::Result::Ok(())
    });
    Client::new(near, Identity::Token(secret().daemon_token()))
}

#[tokio::test]
async fn only_privacy_hides_a_call() {
    for level in Protection::ALL {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let record = seen.clone();
        let eavesdrop = move |byte| {
            record.lock().unwrap().push(byte);
            byte
        };
        let (client, text) = (client_through(level, eavesdrop).await, WORD.repeat(6000));
        assert_eq!(client.call::<GetGroupsForUser>(text.clone()).await.unwrap(), [text]);
        let is_legible = String::from_utf8_lossy(&seen.lock().unwrap()).contains(WORD);
        assert_eq!(is_legible, level != Protection::Privacy, "{level:?}");
    }
}

#[tokio::test]
async fn only_authentication_lets_an_altered_call_through() {
    for level in Protection::ALL {
        let mut count = 0;
        let alter = move |byte| {
            count += 1;
            byte ^ u8::from(count == 2000)
        };
        let client = client_through(level, alter).await;
        match client.call::<GetGroupsForUser>("b".repeat(3000)).await {
            Ok(echo) => assert!(level == Protection::Authentication && echo[0].contains('c')),
            Err(error) => assert!(error.message.contains("altered"), "{level:?}: {error}"),
        }
    }
}

#[tokio::test]
async fn a_tunnel_serves_only_who_knows_its_password() {
    let server = Server::start().await;
    let open = |secret: Secret| {
        let identity = Identity::Token(secret.daemon_token());
        Tunnel::open(server.address.clone(), identity, "sesame".into()).unwrap()
    };
    let call = async |tunnel: &Tunnel, name: &str| {
        let client = Client::new(tunnel.address.to_string(), Identity::User(name.into()));
        client.call::<GetGroupsForUser>(String::new()).await
    };
    let (tunnel, mut silent) = (open(secret()), Vec::new());
    for _ in 0..40 {
        silent.push(TcpStream::connect(tunnel.address).await.unwrap());
    }
    assert_eq!(call(&tunnel, "sesame").await.unwrap()[0], format!("{:?}", Caller::Daemon));
    assert_eq!(call(&tunnel, "guess").await.unwrap_err().kind, ErrorKind::Unavailable);
    let refusal = call(&open(Secret::new("another")), "sesame").await.unwrap_err();
    assert_eq!(refusal.kind, ErrorKind::InvalidToken);
}
