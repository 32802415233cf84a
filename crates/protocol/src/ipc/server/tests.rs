//! The limits, made small enough to reach.

use std::future::pending;

use tokio::io::AsyncReadExt;

use super::*;
use crate::calls::{GetClusterMetrics, GetGroupsForUser};
use crate::ipc::introduction::introduce;
use crate::{Client, Identity, Secret};

const BRIEF: Duration = Duration::from_millis(20);

/// One method answers after several times [`BRIEF`], and the other never.
async fn start(limits: Limits) -> String {
    let dispatcher = Dispatcher::new(Arc::new(()))
        .on::<GetClusterMetrics, _>(|_, _, ()| pending())
        .on::<GetGroupsForUser, _>(async |_, _, user| {
            sleep(BRIEF * 5).await;
            Ok(vec![user])
        });
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let server = Arc::new(Server { dispatcher, door: Arc::new(Secret::new("s")).into(), limits });
    tokio::spawn(server.run(listener, CancellationToken::new()));
    address
}

fn client(address: &str) -> Client {
    Client::new(address, Identity::User("ann".into()))
}

async fn until_closed(mut stream: impl AsyncRead + Unpin) -> String {
    let mut said = Vec::new();
    timeout(Duration::from_secs(30), stream.read_to_end(&mut said)).await.unwrap().unwrap();
    String::from_utf8_lossy(&said).into()
}

#[tokio::test]
async fn a_silent_peer_is_dropped() {
    let address = start(Limits { handshake: BRIEF, ..LIMITS }).await;
    assert_eq!(until_closed(TcpStream::connect(address).await.unwrap()).await, "");
}

#[tokio::test]
async fn an_idle_connection_is_closed_but_not_one_that_waits_for_a_reply() {
    let address = start(Limits { idle: BRIEF, ..LIMITS }).await;
    let ann = Identity::User("ann".into());
    let stream = introduce(&address, &ann, "any", Default::default()).await.ok().unwrap();
    assert_eq!(until_closed(stream).await, "");

    assert_eq!(client(&address).call::<GetGroupsForUser>("ann".into()).await.unwrap(), ["ann"]);
}

#[tokio::test]
async fn a_connection_over_the_limit_is_told_why() {
    let address = start(Limits { connections: 1, ..LIMITS }).await;
    let first = client(&address);
    first.call::<GetGroupsForUser>("ann".into()).await.unwrap();
    let said = until_closed(TcpStream::connect(&address).await.unwrap()).await;
    assert!(said.contains("StandbyException") && said.contains("limit of 1 connections"), "{said}");
    first.call::<GetGroupsForUser>("ann".into()).await.unwrap();
}

#[tokio::test]
async fn a_call_over_the_limit_is_refused_at_once() {
    let allowance = Allowance { calls_in_flight: 1, ..LIMITS.client };
    let client = client(&start(Limits { client: allowance, ..LIMITS }).await);
    let call = || client.call::<GetClusterMetrics>(());
    let error = tokio::try_join!(call(), call()).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Unavailable);
    assert!(error.message.contains("limit of 1 calls"), "{error}");
}
