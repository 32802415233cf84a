//! The limits, made small enough to reach.

use std::future::pending;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use futures_util::FutureExt;
use futures_util::future::{join_all, select_all};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::*;
use crate::calls::{GetClusterMetrics, GetGroupsForUser};
use crate::ipc::introduction::introduce;
use crate::ipc::limits::Allowance;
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
    start_with(dispatcher, limits).await
}

async fn start_with<S: Send + Sync + 'static>(dispatcher: Dispatcher<S>, limits: Limits) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let server = Arc::new(Server::new(dispatcher, Arc::new(Secret::new("s")).into(), limits));
    tokio::spawn(server.run(listener, CancellationToken::new()));
    address
}

fn client(address: &str) -> Client {
    Client::new(address, Identity::User("ann".into()))
}

fn daemon(address: &str) -> Client {
    Client::new(address, Identity::Token(Secret::new("s").daemon_token()))
}

async fn echo(client: &Client) -> Result<Vec<String>> {
    client.call::<GetGroupsForUser>("echo".into()).await
}

fn assert_at_limit<T: std::fmt::Debug>(reply: Result<T>, words: &str) {
    let error = reply.unwrap_err();
    assert!(error.kind == ErrorKind::Unavailable && error.message.contains(words), "{error}");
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

#[tokio::test]
async fn a_user_at_its_limit_of_calls_holds_up_no_other_user_master_or_daemon() {
    let share = ShareLimits { calls_in_flight: 3, ..LIMITS.share };
    let address = start(Limits { share, ..LIMITS }).await;
    let (router, ann) = (daemon(&address), Caller::User("ann".into()));
    let connections = [client(&address), client(&address)];
    let direct = connections.iter().map(|it| it.call::<GetClusterMetrics>(()).boxed());
    let relayed = (0..2).map(|_| router.relay::<GetClusterMetrics>(&ann, ()).boxed());
    let (refusal, _, _still_in_flight) = select_all(direct.chain(relayed)).await;
    assert_at_limit(refusal, "the user ann is at its limit of 3 calls");

    let attempt = creel_model::AppId { cluster_timestamp: 1, sequence: 1 }.attempt(1);
    let master = Identity::Token(Secret::new("s").master_token(attempt, Default::default()));
    for other in [master, Identity::User("bob".into())] {
        echo(&Client::new(&address, other)).await.unwrap();
    }
    echo(&router).await.unwrap();
    router.relay::<GetGroupsForUser>(&Caller::Master(attempt), "echo".into()).await.unwrap();
}

#[tokio::test]
async fn users_cannot_take_each_others_connections_or_those_kept_for_daemons() {
    let share = ShareLimits { connections: 1, ..LIMITS.share };
    let address = start(Limits { share, client_connections: 2, ..LIMITS }).await;
    let [ann, ann_again, bob, cy] =
        ["ann", "ann", "bob", "cy"].map(|name| Client::new(&address, Identity::User(name.into())));
    echo(&ann).await.unwrap();
    assert_at_limit(echo(&ann_again).await, "the user ann is at its limit of 1 connections");
    echo(&bob).await.unwrap();
    assert_at_limit(echo(&cy).await, "room for clients is at its limit of 2 connections");
    echo(&daemon(&address)).await.unwrap();
}

#[tokio::test]
async fn one_host_has_only_so_many_handshakes_open() {
    let share = ShareLimits { connections: 1, ..LIMITS.share };
    let address = start(Limits { share, handshake: Duration::MAX, ..LIMITS }).await;
    let _silent = TcpStream::connect(&address).await.unwrap();
    let said = until_closed(TcpStream::connect(&address).await.unwrap()).await;
    assert!(said.contains("the host 127.0.0.1 is at its limit of 1 connections"), "{said}");
}

#[tokio::test]
async fn a_users_large_requests_and_unread_replies_are_limited() {
    let share = ShareLimits { bytes: 100_000, ..LIMITS.share };
    let dispatcher = Dispatcher::new(Arc::new(()))
        .on::<GetGroupsForUser, _>(async |_, _, _| Ok(vec!["x".repeat(200_000)]));
    let ann = client(&start_with(dispatcher, Limits { share, ..LIMITS }).await);
    let too_large = ann.call::<GetGroupsForUser>("x".repeat(100_001)).await;
    assert_at_limit(too_large, "limit of 100000 bytes");

    // On this one thread, both calls are taken up before either reply is written.
    echo(&ann).await.unwrap();
    let (first, second) = tokio::join!(echo(&ann), echo(&ann));
    assert_at_limit(first.and(second), "limit of 100000 bytes");
    echo(&ann).await.unwrap();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn one_user_keeps_at_most_half_of_the_threads_busy() {
    let dispatcher = Dispatcher::new(Arc::new(AtomicUsize::new(0))).on::<GetGroupsForUser, _>(
        async |busy, _, _| {
            tokio::task::yield_now().await;
            let others = busy.fetch_add(1, SeqCst);
            std::thread::sleep(Duration::from_millis(1));
            busy.fetch_sub(1, SeqCst);
            Ok(vec![others.to_string()])
        },
    );
    let address = start_with(dispatcher, LIMITS).await;
    let connections = [client(&address), client(&address)];
    for reply in join_all(connections.iter().cycle().take(100).map(echo)).await {
        assert_eq!(reply.unwrap(), ["0"]);
    }
}

#[tokio::test]
async fn a_connection_keeps_little_memory() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let stream = TcpStream::connect(address).await.unwrap();
    let door = Arc::new(Secret::new("s")).into();
    let server = Arc::new(Server::new(Dispatcher::new(Arc::new(())), door, LIMITS));
    let room = server.find_room(0, address).unwrap();
    let bytes =
        size_of_val(&server.converse_until(CancellationToken::new(), stream, address, room));
    assert!(bytes <= 3 << 10, "{bytes}");
}
